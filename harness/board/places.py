"""Giving each run on a board its rank, its label and its id."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from harness.analysis.intervals import Interval
from harness.analysis.ranks import RankRange, rank_ranges
from harness.board.listing import Candidate, Listing
from harness.report.labels import run_labels
from harness.runs.run import Run, short_name
from harness.scoring.standing import Standing

MARKED_SOURCES = ("private", "self-reported")


def places(
    runs: Sequence[tuple[Candidate, Standing, Interval]],
) -> Iterator[tuple[RankRange | None, RankRange | None]]:
    """For each run, its rank and, if it is self-reported, the rank that it would have."""
    holders = [(standing, figure) for run, standing, figure in runs if not run.is_self_reported]
    ranks = iter(_ranks(holders))
    for run, standing, figure in runs:
        if run.is_self_reported:
            yield None, _ranks([*holders, (standing, figure)])[-1]
        else:
            yield next(ranks), None


def by_rank(listing: Listing) -> tuple[object, ...]:
    rank = listing.rank or listing.would_rank
    variety = listing.scores.variety.value or 0
    return not rank, listing.is_self_reported, rank or (), -variety, listing.name


def _ranks(runs: Sequence[tuple[Standing, Interval]]) -> list[RankRange | None]:
    """The ranked by their figure, then the collapsed in one last place. The rest have none."""
    ranked = [figure for standing, figure in runs if standing == "ranked"]
    ranges = iter(rank_ranges(ranked))
    collapsed = sum(standing == "collapsed" for standing, _ in runs)
    last = RankRange(len(ranked) + 1, len(ranked) + 1, len(ranked) + collapsed)
    return [
        next(ranges) if standing == "ranked" else last if standing == "collapsed" else None
        for standing, _ in runs
    ]


def listings_of(candidates: Sequence[Candidate]) -> list[Listing]:
    ranks = places([(each, each.scores.standing, each.scores.variety) for each in candidates])
    labels = _labels(candidates)
    listings = [
        Listing(**vars(each), id=id_, label=labels[each], rank=rank, would_rank=would_rank)
        for each, id_, (rank, would_rank) in zip(candidates, _ids(candidates), ranks, strict=True)
    ]
    return sorted(listings, key=by_rank)


def _labels(candidates: Sequence[Candidate]) -> dict[Candidate, str]:
    """As a part of the name, "private" or "self-reported" goes wherever the name does."""
    groups = defaultdict(list)
    for each in candidates:
        groups[f", {each.source}" if each.source in MARKED_SOURCES else ""].append(each)
    labels: dict[Candidate, str] = {}
    for mark, group in groups.items():
        names = run_labels([Run(each.folder, each.record, ()) for each in group])
        labels |= {each: name + mark for each, name in zip(group, names, strict=True)}
    return labels


def _ids(candidates: Sequence[Candidate]) -> list[str]:
    """Folder names. The earlier of two keeps its own, so a private run never moves a link."""
    ids: dict[str, None] = {}
    for each in candidates:
        name = short_name(each.folder.name)
        choices = (f"{name}-{number}" if number > 1 else name for number in count(1))
        ids[next(choice for choice in choices if choice not in ids)] = None
    return list(ids)
