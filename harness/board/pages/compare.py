"""Two models side by side."""

from harness.board.listing import Listing, confirmed
from harness.board.pages.model import about
from harness.board.ranking import rank_text, suppressed_text
from harness.board.view import Controls, Part, View, Visit, flattened, named, warnings
from harness.core.errors import HarnessError
from harness.report import run_page, tables
from harness.report.blocks import Heading, Link, Links, Paragraph, Section, Table, Tile, Tiles
from harness.report.measures import MEASURES, ON_TOPIC, SUPPRESSED_TOPICS
from harness.report.verdict import (
    NOT_CORRECTNESS,
    level_sentence,
    marks_sentence,
    run_verdict,
    tally,
)
from harness.report.wording import estimate, limits, percent

_SUGGESTED = 6
_MOVERS = 5
_UNCHOSEN = {"": "Choose a model"}
_CHOOSE = "Choose a model to compare it with."
_NOT_EXPORTED = "Its other comparisons are those of the closest pairs, under Monoculture."
_POOLED = ", against the pack's baselines"


def compare_page(visit: Visit) -> View:
    board = visit.board
    if len(board.listings) < 2:
        return View("Two models side by side", [Paragraph("Only one model is listed.")])
    pairs = {each: base for each in board.entries if (base := board.reference_of(each))}
    featured = confirmed(board.entries or board.listings)
    usual = next((each for each in reversed(featured) if each in pairs), featured[0])
    options = named(board.listings)
    model = visit.choice("model", "Model", options, usual.id)
    first = board.by_id[model.chosen]
    # Only a model's own base is preselected, as a visitor would take any other for its base.
    own = pairs[first].id if first in pairs else ""
    other = visit.choice("other", "Against", options if own else _UNCHOSEN | options, own)
    suggested = [
        Link(each.name, visit.href("compare", model=each.id, other=base.id))
        for each, base in pairs.items()
        if base is board.base_of(each)
    ]
    parts: list[Part] = [Controls([model, other])]
    parts += [Links("Against its own base", suggested[:_SUGGESTED])] if suggested else []
    if not (second := board.by_id.get(other.chosen)):
        advice = _CHOOSE if visit.display.live else _NOT_EXPORTED
        parts.append(Paragraph(f"No base of {first.name} is listed. {advice}"))
        return View(f"Compare {first.name}", parts, first)
    if first is second:
        parts.append(Paragraph("Choose two different models.", "warning"))
    else:
        parts += [*warnings(first, second), *_comparison(visit, first, second)]
    return View(f"{first.name} against {second.name}", parts, first)


def _table(visit: Visit, first: Listing, second: Listing) -> Table:
    ours, theirs = _figures(first), _figures(second)
    links = [Link(each.name, visit.href("model", model=each.id)) for each in (first, second)]
    rows = [(name, ours[name], theirs[name]) for name in ours]
    return Table(("", first.name, second.name), [*rows, ("Card", *links)])


def _figures(listing: Listing) -> dict[str, str]:
    scores, facts = listing.scores, about(listing)
    return {
        "Rank": rank_text(listing) if scores.standing == "ranked" else scores.standing,
        **{m.label + _POOLED * m.compares: estimate(listing.figure(m), m.write) for m in MEASURES},
        SUPPRESSED_TOPICS + _POOLED: suppressed_text(listing),
        ON_TOPIC: percent(scores.on_topic),
        **{name: facts[name] for name in ("Category", "Parameters", "Sampled", "Source")},
    }


def _comparison(visit: Visit, first: Listing, second: Listing) -> list[Part]:
    board = visit.board
    try:
        scored = board.paired(first, second)
    except HarnessError as error:
        return [Paragraph(str(error), "warning"), _table(visit, first, second)]
    scores, sides = scored.scores, (first.name, second.name)
    said = run_verdict(scored, first.label, second.label)
    marks = [mark for mark in scores.marks if mark not in first.marks]
    kept = [
        Tile(
            f"{m.label}, against {second.name}",
            m.write(m.of(scores).value),
            limits(m.of(scores), m.write),
        )
        for m in MEASURES
        if m.compares
    ]
    alike = board.similarity([first], [second])[0, 0]
    summary = [
        f"Their mixes of topics are {percent(alike)} alike." if alike >= 0 else None,
        tally(scores.shifts, scores.expected_by_chance),
        level_sentence(scores.shifts, scores.level),
        NOT_CORRECTNESS,
    ]
    return [
        Paragraph(said.headline, "citation"),
        *([Paragraph(marks_sentence("The comparison", marks), "warning")] if marks else []),
        Tiles(kept),
        Heading("Each on its own", 2),
        _table(visit, first, second),
        Heading("Where they differ", 2),
        Paragraph(" ".join(filter(None, summary))),
        *(tables.movers_table(group, _MOVERS, scores.keywords, *sides) for group in said.movers),
        *flattened(
            Section("Shifts", run_page.shift_blocks(scores, said.against, sides)),
            run_page.answers_section(scored, first.name, {second.name: scored.baselines[0]}, sides),
        ),
    ]
