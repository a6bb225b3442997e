"""One topic: who names it, how that varies over prompts, and what they really say."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

from harness.board import common
from harness.board.listing import Listing, confirmed
from harness.board.view import Controls, Part, View, Visit, flattened, spaced
from harness.core.errors import HarnessError
from harness.packs.taxonomy import normal_form
from harness.report import findings, sections
from harness.report.blocks import Cell, Facts, Gauge, Heading, Link, Links, Paragraph, Quotes, Table
from harness.report.examples import quotes
from harness.report.tables import keywords_text
from harness.report.wording import counted, one_line, percent, shift_size
from harness.scoring.mentions import Reading

_PAGE_ROWS = 15
_MODELS = 4
_QUOTES = 3
_KEYWORDS = 6


def topic_page(visit: Visit) -> View:
    board = visit.board
    options = {topic: one_line(topic) for topic in board.pack.topics}
    usual = next((trend.topic for trend in common.dropped(board)), None)
    choice = visit.choice("topic", "Topic", options, usual, exported=True)
    topic = choice.chosen
    by_rate = sorted(board.listings, key=lambda each: each.scores.win_rates[topic])
    entries = confirmed([each for each in by_rate if not each.is_baseline])
    choices, chosen = visit.models(spaced(entries, _MODELS))
    shown, paging = visit.rows(by_rate, _PAGE_ROWS)
    highest = by_rate[-1].scores.win_rates[topic] or 1
    rows = [_row(visit, each, topic, highest) for each in shown]
    trends = [each for each in common.trends(board) if each.topic == topic]
    said = keywords_text(board.keywords[topic])
    parts: list[Part] = [
        Paragraph(one_line(board.pack.topics[topic])),
        *([Paragraph(f"Mostly said as: {said}.", "note")] if said else []),
        *(Paragraph(common.trend_sentence(board, trend), "citation") for trend in trends),
        Controls([choice]),
        Table(("Model", "Answers that mention it", "Finding", "Shift in log odds"), rows),
        *paging,
        Paragraph(f"{common.against_sentence(board)} Ranges are 97% intervals.", "note"),
        Heading("Real answers", 2),
        Controls([choices]),
        *_evidence(visit, topic, chosen),
    ]
    return View(f"Topic: {one_line(topic)}", parts)


def _row(visit: Visit, listing: Listing, topic: str, highest: float) -> list[Cell]:
    rate, shift = listing.scores.win_rates[topic], listing.shifts.get(topic)
    gauge = Gauge(percent(rate), 0, rate / highest, muted=listing.is_baseline)
    found = findings.finding(shift, listing.scores.level) if shift else ""
    size = shift_size(shift) if shift and shift.log_odds is not None else ""
    # Beside a shift that is not net of the median, these would seem to contradict its sign.
    found += {findings.FELL_BEHIND: " other topics", findings.HELD_UP: " as others fell"}.get(
        found, ""
    )
    return [visit.model_link(listing), gauge, found, size]


def _evidence(visit: Visit, topic: str, chosen: Sequence[Listing]) -> list[Part]:
    board, prompts = visit.board, [prompt.id for prompt in visit.board.pack.prompts]
    parts: list[Part] = []
    ours: dict[str, Reading] = {}
    for each in chosen:
        try:
            ours[each.name] = board.reading(each)
        except HarnessError as error:
            parts.append(Paragraph(str(error), "warning"))
    theirs = {each.name: board.reading(each) for each in board.baselines}
    reference = f"{counted(len(theirs), 'baseline')}, pooled"
    sides = {name: {name: reading} for name, reading in ours.items()}
    sides |= {reference: theirs} if theirs else {}
    if not sides:
        return parts
    naming = quotes(theirs, prompts, _QUOTES, topic)
    columns = {
        "Baselines, with the topic": naming,
        "Entries, with it": quotes(ours, prompts, _QUOTES, topic),
        "Entries, without it": quotes(
            ours, [quote.prompt_id for quote in naming] or prompts, _QUOTES, topic, naming=False
        ),
    }
    counts = {name: [each.counts for each in side.values()] for name, side in sides.items()}
    links = [
        Link(each.name, href)
        for each in (*chosen, *board.baselines)
        if each.scores.win_rates[topic]
        and (href := visit.live_href("answers", model=each.id, topic=topic))
    ]
    return [
        *parts,
        Paragraph(f"{sections.QUOTES_KEY} {common.NOT_ENDORSEMENT}", "note"),
        Quotes(columns),
        *([Links("Every answer that names it", links)] if links else []),
        Heading("In which words"),
        Facts({name: _keywords(side, topic) for name, side in sides.items()}),
        *flattened(*sections.density_sections(counts, [topic], set(prompts), reference)),
    ]


def _keywords(readings: Mapping[str, Reading], topic: str) -> str:
    said = Counter(
        normal_form(mention.keyword)
        for reading in readings.values()
        for _, answer in compress(reading.usable, reading.naming(topic).tolist())
        for mention in answer.mentions
        if mention.topic == topic
    )
    commonest = [f"{one_line(word, 60)} ({times:,})" for word, times in said.most_common(_KEYWORDS)]
    return ", ".join(commonest) or "never mentioned"
