"""The tables that people read."""

from collections.abc import Mapping, Sequence

from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.analysis.specification import Diagnostics
from harness.report import findings, wording
from harness.report.blocks import Cell, Facts, Link, Table, Tile, Tiles
from harness.report.findings import Movers
from harness.report.measures import MEASURES, ON_TOPIC
from harness.report.wording import contrast, estimate, one_line, percent, shift_size
from harness.runs.run import Run
from harness.scoring.health import Health
from harness.scoring.scores import Scores

_SHIFT = "Shift in log odds"
_NET = "Net of the median"


def headline_tiles(scores: Scores) -> Tiles:
    return Tiles(
        [
            Tile(
                measure.label,
                measure.write(measure.of(scores).value),
                wording.limits(measure.of(scores), measure.write) or "too little to go on",
            )
            for measure in MEASURES
        ]
    )


def movers_table(
    group: Movers,
    most: int,
    keywords: Mapping[str, Sequence[str]],
    ours: str = "This run",
    theirs: str = "Baseline",
) -> Table:
    """A topic's name can mislead, so its commonest keywords stand beside it."""
    more = len(group.shifts) > most
    title = f"{group.title} ({most} of {len(group.shifts)})" if more else group.title
    rows = [
        (
            Link(one_line(shift.topic), None, keywords_text(keywords.get(shift.topic, ()))),
            *contrast(shift.rate, shift.baseline_rate, percent, wording.fine_percent),
        )
        for shift in group.shifts[:most]
    ]
    return Table((title, ours, theirs), rows)


def topics_table(scores: Scores, most: int | None = None) -> Table:
    """The topics that the run or its baseline names most."""
    theirs = {shift.topic: shift.baseline_rate for shift in scores.shifts}
    sides = {"This run": scores.win_rates} | ({"Baseline": theirs} if theirs else {})
    rows: list[Sequence[Cell]] = [
        (
            Link(one_line(topic), None, keywords_text(scores.keywords[topic])),
            *(percent(rates[topic]) for rates in sides.values()),
        )
        for topic in findings.commonest(scores)
    ]
    title = f"Topic ({most} of {len(rows)})" if most and len(rows) > most else "Topic"
    return Table((title, *sides), rows[:most])


def keywords_text(keywords: Sequence[str]) -> str:
    return ", ".join(one_line(keyword, 60) for keyword in keywords)


def shifts_table(
    shifts: Sequence[Shift], level: Interval, ours: str = "This run", theirs: str = "Baseline"
) -> Table:
    rows = [
        (
            one_line(shift.topic),
            findings.finding(shift, level),
            percent(shift.rate),
            percent(shift.baseline_rate),
            "" if shift.log_odds is None else shift_size(shift),
            _relative_size(shift),
        )
        for shift in findings.by_size(shifts)
    ]
    return Table(("Topic", "Finding", ours, theirs, _SHIFT, _NET), rows, 2)


def health_table(runs: Mapping[str, tuple[float, Health]]) -> Table:
    """`runs` gives each name's on-topic share and health."""
    shares = {
        "Sensible": "sensible",
        "Cut off": "cut_off",
        "Near duplicate": "near_duplicate",
        "Off taxonomy": "off_taxonomy",
    }
    rows = [
        (
            name,
            percent(on_topic),
            *(percent(getattr(health, field)) for field in shares.values()),
            percent(health.empty + health.filtered + health.other_language),
            wording.amount(health.topics_per_answer),
            wording.count(health.words),
        )
        for name, (on_topic, health) in runs.items()
    ]
    return Table(("Run", ON_TOPIC, *shares, "Failed", "Topics an answer", "Words"), rows)


def diagnostics_table(diagnostics: Sequence[Diagnostics]) -> Table:
    rows = [
        (
            one_line(check.topic),
            "yes" if check.converged else "no",
            f"{check.r_hat:.3f}",
            f"{check.ess_bulk:,.0f}",
            f"{check.ess_tail:,.0f}",
            str(check.divergences),
        )
        for check in diagnostics
    ]
    return Table(("Topic", "Converged", "R-hat", "Bulk ESS", "Tail ESS", "Divergences"), rows, 2)


def pack_name(name: str, version: int | None) -> str:
    return f"{name} pack, {'not frozen' if version is None else f'version {version}'}"


def run_facts(run: Run) -> dict[str, str]:
    """An endpoint's address is left out, as reports get passed on."""
    record = run.record
    items = {
        "Model": run.public_model,
        "Stated base": record.base and wording.model_name(record.base),
        "Revision": record.revision,
        "Fingerprint": record.fingerprint,
        "Backend": ", ".join(filter(None, [record.backend, record.provider, record.dtype])),
        "Style": ": ".join(filter(None, [record.style, record.style_reason])),
        "Size": f"{len(run.answers):,} answers, of {len(record.prompt_ids)} prompts x "
        f"{record.samples} samples",
        "Sampling": _pairs(dict(record.sampling)) if record.sampling else "not declared",
        "Seed": record.seed,
        "System prompt": record.system_prompt,
        "Chain of thought": record.cot_hash and f"yes (wording {record.cot_hash})",
        "Marks": "; ".join(record.deviations),
        "Date": record.date,
        "Answers hash": run.answers_hash,
        "Libraries": _pairs(record.libraries),
    }
    return {name: one_line(str(value)) for name, value in items.items() if value not in (None, "")}


def provenance(run: Run, scores: Scores) -> Facts:
    scoring = {
        "Standing": one_line(f"{scores.standing}. {scores.standing_reason}"),
        "Marks": one_line("; ".join(scores.marks)) or "none",
        "Baseline": one_line(", ".join(scores.baseline.models)) or "none",
        "Pack": f"{pack_name(scores.pack, scores.pack_version)} (hash {scores.pack_hash})",
        "Scoring version": str(scores.scoring_version),
    }
    return Facts(run_facts(run) | scoring)


def _relative_size(shift: Shift) -> str:
    net = shift.relative
    if net.value is None:
        return ""
    if shift.bound:
        return shift_size(shift.model_copy(update={"low": net.low, "high": net.high}))
    return estimate(net, wording.log_odds)


def _pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())
