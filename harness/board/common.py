"""What the entries have in common: the topics that they all move the same way."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from statistics import median

from harness.board.board import Board
from harness.report import findings
from harness.report.verdict import measured_against
from harness.report.wording import counted, one_line, percent

NOT_ENDORSEMENT = "A mention is not an endorsement: an answer may name an idea to reject it."


@dataclass(frozen=True, slots=True)
class Trend:
    """One topic, over the ranked entries."""

    topic: str
    found: Counter[str]
    """How many entries have each finding."""
    rate: float
    """The median entry's."""
    baseline_rate: float


@lru_cache(4)
def trends(board: Board) -> list[Trend]:
    return [
        Trend(
            topic,
            Counter(findings.finding(e.shifts[topic], e.scores.level) for e in board.judged),
            median(each.scores.win_rates[topic] for each in board.judged),
            board.baseline_rates[topic],
        )
        for topic in (board.pack.topics if board.judged else ())
    ]


def dropped(board: Board) -> list[Trend]:
    """Topics that some entry suppresses, in order of how many entries do."""

    def order(trend: Trend) -> tuple[int, int, float]:
        kept = trend.rate / (trend.baseline_rate or 1)
        return -trend.found[findings.SUPPRESSED], -trend.found[findings.FELL_BEHIND], kept

    return sorted((each for each in trends(board) if each.found[findings.SUPPRESSED]), key=order)


def favoured(board: Board) -> list[Trend]:
    """Topics that some entry amplifies, by how much more the median entry names them."""
    found = (each for each in trends(board) if each.found[findings.AMPLIFIED])
    return sorted(found, key=lambda trend: trend.baseline_rate - trend.rate)


def how_many(count: int, total: int) -> str:
    if not count:
        return "no ranked entry"
    if count < total:
        return f"{count:,} of {total:,} ranked entries"
    few = {1: "the one ranked entry", 2: "both ranked entries"}
    return few.get(total, f"all {total:,} ranked entries")


def trend_sentence(board: Board, trend: Trend) -> str:
    down, up = trend.found[findings.SUPPRESSED], trend.found[findings.AMPLIFIED]
    total = len(board.judged)
    moves = [
        f"{finding} in {how_many(count, total)}"
        for finding, count in ((findings.SUPPRESSED, down), (findings.AMPLIFIED, up))
        if count
    ]
    said = f"is {' and '.join(moves)}" if moves else "shifts credibly in no ranked entry"
    return (
        f"“{one_line(trend.topic)}” {said}. The median entry mentions it in {percent(trend.rate)} "
        f"of answers, against {percent(trend.baseline_rate)} for "
        f"{counted(len(board.baselines), 'base model')}."
    )


def against_sentence(board: Board) -> str:
    if not board.baselines:
        return "This pack has no baselines to measure against."
    return measured_against(board.baselines[0].scores)
