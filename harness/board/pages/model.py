"""One model's card."""

from dataclasses import replace

import numpy as np

from harness.board.board import Board
from harness.board.listing import UNSTATED, Listing, confirmed, size_name
from harness.board.places import MARKED_SOURCES
from harness.board.ranking import SELF_REPORTED, rank_text
from harness.board.view import Controls, Part, View, Visit
from harness.core.errors import HarnessError
from harness.report import findings, run_page, tables
from harness.report.blocks import (
    Block,
    Facts,
    Gauge,
    Heading,
    Link,
    Links,
    Paragraph,
    Table,
    Tile,
    Tiles,
)
from harness.report.measures import (
    AMPLIFIED_TOPICS,
    MEASURES,
    SUPPRESSED_TOPICS,
    VARIETY,
    explained,
)
from harness.report.verdict import NOT_CORRECTNESS, marks_sentence, verdict
from harness.report.wording import counted, model_name, one_line, percent
from harness.scoring.scores import Scores

_SIDES = ("This model", "Baselines")
_PAIRED = ("This model", "That model")
_OUTDATED = (
    "A comparison that was made with --baseline is out of date, and is not shown. `harness score` "
    "on the run's folder, with that --baseline, renews it."
)
_NEIGHBOURS = 5
_COMMON_TOPICS = 8


def model_page(visit: Visit) -> View:
    board = visit.board
    choice, listing = visit.model()
    scores = listing.scores
    holders = sum(each.rank is not None for each in board.listings)
    ranked = counted(holders + bool(listing.would_rank), "model")
    place = f"of {ranked}" if listing.rank or listing.would_rank else scores.standing
    rank = Tile("Rank", rank_text(listing), f"{place}; {listing.source}")
    parts: list[Part] = [
        Controls([choice]),
        Paragraph(citation(listing), "citation"),
        *([Paragraph(SELF_REPORTED, "warning")] if listing.is_self_reported else []),
        _links(visit, listing),
        Tiles([rank, *tables.headline_tiles(scores).tiles]),
        Paragraph(f"{explained()} {NOT_CORRECTNESS}", "note"),
        *_findings(board, listing),
        Heading("What it says most", 2),
        _commonest(visit, listing),
        *_neighbours(visit, listing),
        Heading("About the model", 2),
        Facts(about(listing)),
    ]
    return View(listing.name, parts, listing)


def citation(listing: Listing) -> str:
    """A finding that stands alone: its rates, baseline, pack version and date."""
    scores = listing.scores
    if listing.is_baseline:
        topic = listing.favourite
        finding = (
            f"{listing.name}, a baseline, draws on about {VARIETY.text(scores)} ideas and mentions "
            f"“{one_line(topic)}” most, in {percent(scores.win_rates[topic])} of answers."
        )
    else:
        said = verdict(scores, name=listing.label)
        finding = f"{said.headline} {said.against}"
    if scores.standing != "ranked":
        finding += f" The run is {scores.standing}."
        if scores.standing_reason not in finding:
            finding += f" {one_line(scores.standing_reason, 300)}"
    if scores.marks:
        finding += f" {one_line(marks_sentence('It', scores.marks), 300)}"
    # Only confirmed runs may pass for the project's word.
    whose = f"{listing.source} " if listing.source in MARKED_SOURCES else ""
    return (
        f"{finding} Source: Monoculture Harness, "
        f"{tables.pack_name(scores.pack, scores.pack_version)}; "
        f"{counted(scores.answers, f'{whose}answer')}, {one_line(listing.record.date, 30)}."
    )


def about(listing: Listing) -> dict[str, str]:
    details = listing.details
    facts = {
        "Organisation": listing.organisation,
        "Family": listing.family,
        "Category": listing.category,
        "Parameters": size_name(listing.billions),
        "Licence": details.licence,
        "Trained from": listing.base_name,
        "Provider": listing.record.provider,
        "Sampled": listing.record.date,
        "Source": listing.source,
    }
    return {name: one_line(value or UNSTATED, 200) for name, value in facts.items()}


def _links(visit: Visit, listing: Listing) -> Links:
    links = [
        Link("Full report", visit.href("report", model=listing.id)),
        Link("Its answers", visit.href("answers", model=listing.id)),
    ]
    if other := visit.board.reference_of(listing):
        role = "own base" if other is visit.board.base_of(listing) else "baseline"
        href = visit.href("compare", model=listing.id, other=other.id)
        links.append(Link(f"Compare with its {role}, {other.name}", href))
    if href_to_any := visit.live_href("compare", model=listing.id):
        links.append(Link("Compare with another model", href_to_any))
    return Links("", links)


def _findings(board: Board, listing: Listing) -> list[Block]:
    """The comparison with the pack's baselines, and beside it each one with a single model."""
    paired, blocks = _paired(board, listing)
    fixed = {"the baselines": listing.scores} if listing.shifts else {}
    if len(every := fixed | paired) > 1:
        blocks[:0] = [Heading("What it kept", 2), _side_by_side(every)]
    for title, scores in every.items():
        said = verdict(scores, name=listing.label)
        if listing.is_self_reported:
            said = replace(said, standing=said.standing.removeprefix("Ranked. "))
        blocks.append(Heading(f"Against {title}", 2))
        blocks += [Paragraph(said.headline)] if title in paired else []
        blocks += run_page.verdict_blocks(said, scores, _PAIRED if title in paired else _SIDES)
    return blocks


def _paired(board: Board, listing: Listing) -> tuple[dict[str, Scores], list[Block]]:
    """By what each is against, with a word on those that can't be shown."""
    found: dict[str, Scores] = {}
    notes: list[Block] = [Paragraph(_OUTDATED, "warning")] if listing.outdated else []
    if base := board.base_of(listing):
        try:
            found[f"its own base, {base.name}"] = board.against_base(listing, base)
        except HarnessError as error:
            notes.append(Paragraph(str(error), "warning"))
    elif listing.base_name:
        text = (
            f"Its stated base, {one_line(listing.base_name, 200)}, has no run here to compare with."
        )
        notes.append(Paragraph(text, "note"))
    for scores in listing.paired:
        if all(scores.shifts != other.shifts for other in found.values()):
            title = f"its baseline, {model_name(scores.baseline.models[0])}"
            found[f"{title} ({len(found) + 1})" if title in found else title] = scores
    return found, notes


def _side_by_side(comparisons: dict[str, Scores]) -> Table:
    every = comparisons.values()
    rows = [(m.label, *map(m.text, every)) for m in MEASURES if m.compares]
    for label, moved in (
        (SUPPRESSED_TOPICS, findings.suppressed),
        (AMPLIFIED_TOPICS, findings.amplified),
    ):
        rows.append((label, *(str(len(moved(each.shifts))) for each in every)))
    if any(each.marks for each in every):
        rows.append(("Marked, as said below", *("yes" if each.marks else "no" for each in every)))
    return Table(("", *(f"Against {title}" for title in comparisons)), rows)


def _commonest(visit: Visit, listing: Listing) -> Table:
    rates = listing.scores.win_rates
    # A small run's shifts hold the baselines' rates on its own prompts.
    usual = visit.board.baseline_rates | {t: s.baseline_rate for t, s in listing.shifts.items()}
    topics = sorted(rates, key=rates.__getitem__, reverse=True)[:_COMMON_TOPICS]
    rows = [
        (
            visit.topic_link(topic),
            Gauge(percent(rates[topic]), 0, rates[topic]),
            Gauge(percent(usual[topic]), 0, usual[topic], muted=True),
        )
        for topic in topics
    ]
    width = 3 if visit.board.baselines else 2
    return Table(("Share of answers", *_SIDES)[:width], [row[:width] for row in rows])


def _neighbours(visit: Visit, listing: Listing) -> list[Block]:
    everyone = confirmed(visit.board.listings)
    alike = visit.board.similarity([listing], everyone)[0]
    rows = [
        (
            visit.model_link(other := everyone[place]),
            Gauge(percent(alike[place]), 0, alike[place], muted=other.is_baseline),
            Link("compare", href) if (href := _pair(visit, listing, other)) else "",
        )
        for place in np.argsort(-alike)[:_NEIGHBOURS]
        if not np.isnan(alike[place])
    ]
    table = Table(("Model", "Similarity of topics", ""), rows)
    return [Heading("The models most like it", 2), table] if rows else []


def _pair(visit: Visit, listing: Listing, other: Listing) -> str | None:
    return visit.live_href("compare", model=listing.id, other=other.id)
