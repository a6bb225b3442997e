"""One model's card. It needs only the small files."""

import numpy as np

from harness.board.listing import UNSTATED, Listing, size_name
from harness.board.ranking import rank_text
from harness.board.view import Controls, Part, View, Visit
from harness.report import run_page, tables, wording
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
from harness.report.measures import explained
from harness.report.verdict import NOT_CORRECTNESS, marks_sentence, verdict
from harness.report.wording import counted, estimate, one_line, percent

_SIDES = ("This model", "Baselines")
_NEIGHBOURS = 5
_COMMON_TOPICS = 8


def model_page(visit: Visit) -> View:
    board = visit.board
    choice, listing = visit.model()
    scores = listing.scores
    ranked = counted(sum(each.rank is not None for each in board.listings), "model")
    rank = Tile("Rank", rank_text(listing), f"of {ranked}" if listing.rank else scores.standing)
    parts: list[Part] = [
        Controls([choice]),
        Paragraph(citation(listing), "citation"),
        _links(visit, listing),
        Tiles([rank, *tables.headline_tiles(scores).tiles]),
        Paragraph(f"{explained()} {NOT_CORRECTNESS}", "note"),
        *_findings(listing),
        Heading("What it says most", 2),
        _commonest(visit, listing),
        *_neighbours(visit, listing),
        Heading("About the model", 2),
        Facts(about(listing)),
    ]
    return View(listing.name, parts)


def citation(listing: Listing) -> str:
    """A finding that stands alone: its rates, baseline, pack version and date."""
    scores = listing.scores
    if listing.is_baseline:
        topic = listing.favourite
        finding = (
            f"{listing.name}, a baseline, has a spread of "
            f"{estimate(scores.spread, wording.distance)} and mentions "
            f"“{one_line(topic)}” most, in {percent(scores.win_rates[topic])} of answers."
        )
    else:
        said = verdict(scores, name=listing.name)
        finding = f"{said.headline} {said.against}"
    if scores.standing != "ranked":
        finding += f" The run is {scores.standing}. {one_line(scores.standing_reason, 300)}"
    if scores.marks:
        finding += f" {one_line(marks_sentence('It', scores.marks), 300)}"
    # Only the maintainers' own runs may pass for the project's word.
    whose = f"{listing.source} " if listing.source in ("self-reported", "private") else ""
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
        "Trained from": details.base,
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
    if base := visit.board.base_of(listing):
        href = visit.href("compare", model=listing.id, other=base.id)
        links.append(Link(f"Compare with its own base, {base.name}", href))
    if href_to_any := visit.live_href("compare", model=listing.id):
        links.append(Link("Compare with another model", href_to_any))
    return Links("", links)


def _findings(listing: Listing) -> list[Block]:
    blocks: list[Block] = []
    if listing.shifts:
        said = run_page.verdict_blocks(verdict(listing.scores), listing.scores, _SIDES)
        blocks += [Heading("Against the baselines", 2), *said]
    if listing.paired:
        own = verdict(listing.paired, name=listing.name)
        blocks += [Heading("Against its own baseline", 2), Paragraph(own.headline)]
        blocks += run_page.verdict_blocks(own, listing.paired)
    return blocks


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
    everyone = visit.board.listings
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
