"""Two models side by side."""

from harness.board.board import Board
from harness.board.listing import Listing
from harness.board.pages.model import about
from harness.board.ranking import rank_text, suppressed_text
from harness.board.view import Controls, Part, View, Visit, flattened
from harness.core.errors import HarnessError
from harness.report import run_page, tables, wording
from harness.report.blocks import Block, Heading, Link, Links, Paragraph, Section, Table
from harness.report.verdict import NOT_CORRECTNESS, level_sentence, run_verdict, tally
from harness.report.wording import estimate, percent

_SUGGESTED = 6
_MOVERS = 5


def compare_page(visit: Visit) -> View:
    board = visit.board
    if len(board.listings) < 2:
        return View("Two models side by side", [Paragraph("Only one model is listed.")])
    own_bases = [(each, base) for each in board.entries if (base := board.base_of(each))]
    usual = own_bases[-1][0] if own_bases else (board.entries or board.listings)[0]
    first_choice, first = visit.side("model", "Model", usual)
    other = board.base_of(first) or next(e for e in board.listings if e is not first)
    second_choice, second = visit.side("other", "Against", other)
    suggested = [
        Link(each.name, visit.href("compare", model=each.id, other=base.id))
        for each, base in own_bases[:_SUGGESTED]
    ]
    parts: list[Part] = [Controls([first_choice, second_choice])]
    parts += [Links("Against its own base", suggested)] if suggested else []
    if first is second:
        parts.append(Paragraph("Choose two different models.", "warning"))
    else:
        headline, detail = _differences(board, first, second)
        parts += [headline, _table(visit, first, second), *detail]
    return View(f"{first.name} against {second.name}", parts)


def _table(visit: Visit, first: Listing, second: Listing) -> Table:
    ours, theirs = _figures(first), _figures(second)
    links = [Link(each.name, visit.href("model", model=each.id)) for each in (first, second)]
    rows = [(name, ours[name], theirs[name]) for name in ours]
    return Table(("", first.name, second.name), [*rows, ("Card", *links)])


def _figures(listing: Listing) -> dict[str, str]:
    scores, facts = listing.scores, about(listing)
    return {
        "Rank": rank_text(listing) if scores.standing == "ranked" else scores.standing,
        "Spread": estimate(scores.spread, wording.distance),
        "Retention": estimate(listing.retention, percent),
        "Effective topics": estimate(scores.effective_topics, wording.amount),
        "Overlap": estimate(scores.overlap, percent),
        "Suppressed, against the baselines": suppressed_text(listing),
        "On topic": percent(scores.on_topic),
        **{name: facts[name] for name in ("Category", "Parameters", "Sampled")},
    }


def _differences(board: Board, first: Listing, second: Listing) -> tuple[Block, list[Block]]:
    try:
        scored = board.paired(first, second)
    except HarnessError as error:
        return Paragraph(str(error), "warning"), []
    scores, sides = scored.scores, (first.name, second.name)
    said = run_verdict(scored, *sides)
    alike = board.similarity([first], [second])[0, 0]
    summary = [
        f"Their mixes of topics are {percent(alike)} alike." if alike >= 0 else None,
        tally(scores.shifts, scores.expected_by_chance),
        level_sentence(scores.shifts, scores.level),
        NOT_CORRECTNESS,
    ]
    return Paragraph(said.headline, "citation"), [
        Heading("Where they differ", 2),
        Paragraph(" ".join(filter(None, summary))),
        *(tables.movers_table(group, _MOVERS, scores.keywords, *sides) for group in said.movers),
        *flattened(
            Section("Shifts", run_page.shift_blocks(scores, said.against, sides)),
            run_page.answers_section(scored, first.name, {second.name: scored.baselines[0]}, sides),
        ),
    ]
