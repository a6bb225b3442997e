"""The map of shifts: every topic in every model."""

from collections.abc import Iterator
from statistics import fmean

from harness.analysis.shifts import Shift
from harness.board import common
from harness.board.filters import filtered
from harness.board.listing import Listing, confirmed
from harness.board.view import Controls, Part, View, Visit
from harness.report import findings
from harness.report.blocks import Heatmap, Link, Links, Paragraph, Shade
from harness.report.wording import one_line, percent, shift_size

_TITLE = "Which topics does each model drop?"
_PAGE_COLUMNS = 20
_DARKEST = 3.0  # In log odds.
_MEASURES = {"shift": "Shift", "net": "Shift net of the model's median"}
_SIGNS = {
    "shift": "▼ and ▲ mark a credible shift: its 97% interval excludes zero.",
    "net": "Models that name more topics an answer lift them all, so each model's median shift is "
    "taken off. ▼ and ▲ mark a credible difference from that median.",
}


def topics_page(visit: Visit) -> View:
    board = visit.board
    entries = [each for each in board.entries if each.shifts]
    if not entries:
        links = Links("Topics", [visit.topic_link(topic) for topic in board.pack.topics])
        return View(_TITLE, [Paragraph("No entry has been measured against baselines yet."), links])
    controls, passed = filtered(visit, entries)
    measure = visit.choice("measure", "Colour by", _MEASURES, exported=True)
    net = measure.chosen == "net"
    shown, paging = visit.paged(passed, _PAGE_COLUMNS)

    pool = confirmed(passed or entries)
    means = {t: fmean(_value(each.shifts[t], net) for each in pool) for t in board.pack.topics}

    def shades(topic: str) -> Iterator[Shade]:
        yield Shade(0, sign=percent(board.baseline_rates[topic]))
        if paging:
            rate = percent(fmean(each.shifts[topic].rate for each in pool))
            yield Shade(_depth(means[topic]), sign=rate)
        yield from (_shade(visit, each, each.shifts[topic], net) for each in shown)

    rows = [(visit.topic_link(t), list(shades(t))) for t in sorted(means, key=means.__getitem__)]
    summaries = ["Baselines", f"Mean of {len(pool):,}"] if paging else ["Baselines"]
    columns = [*(Link(name, None) for name in summaries), *map(visit.model_link, shown)]
    key = Shade(-1, "mentioned less"), Shade(1, "mentioned more")
    parts: list[Part] = [
        Paragraph(
            "Colour is a topic's shift from the baselines, and figures are the share of answers "
            f"that mention it. {_SIGNS[measure.chosen]} Choose a topic to read answers."
        ),
        Controls([*controls, measure]),
        *paging,
        Heatmap(columns, rows, key) if shown else Paragraph("No model matches.", "warning"),
        Paragraph(
            f"{common.against_sentence(board)} Colour is fullest at ±{_DARKEST:.0f} in log odds. "
            "Chance alone would mark about 3% of the cells.",
            "note",
        ),
    ]
    return View(_TITLE, parts)


def _value(shift: Shift, net: bool) -> float:
    return (shift.relative.value if net else shift.log_odds) or 0


def _depth(log_odds: float) -> float:
    return max(-1, min(1, log_odds / _DARKEST))


def _shade(visit: Visit, listing: Listing, shift: Shift, net: bool) -> Shade:
    value = _value(shift, net)
    credible = shift.relative.excludes_zero if net else shift.credible
    hint = (
        f"{listing.name}, {one_line(shift.topic)}: {percent(shift.rate)} of answers, against "
        f"{percent(shift.baseline_rate)}; {findings.finding(shift, listing.scores.level)}"
    )
    return Shade(
        _depth(value),
        percent(shift.rate),
        ("▼ " if value < 0 else "▲ ") if credible else "",
        hint if shift.log_odds is None else f"{hint}, {shift_size(shift)} in log odds",
        visit.live_href("topic", topic=shift.topic, models=listing.id),
    )
