"""One pack's models, ranked."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path

import numpy as np

from harness.analysis.arrays import Floats
from harness.analysis.intervals import Interval
from harness.analysis.ranks import RankRange, rank_ranges
from harness.analysis.topics import similarity_matrix
from harness.board.listing import Candidate, Listing, confirmed
from harness.board.loading import ListingLoader
from harness.core.errors import HarnessError
from harness.report.folders import against_name
from harness.report.labels import run_labels
from harness.report.wording import one_line
from harness.runs.run import Run, short_name
from harness.scoring.measures import own_measures
from harness.scoring.mentions import Reading
from harness.scoring.score import Scored, score_reading
from harness.scoring.scores import Scores
from harness.scoring.standing import Standing

# A run's answers and keywords take some 20 MB.
_READINGS_KEPT = 8
_PAIRS_KEPT = 2
_KEYWORDS_A_TOPIC = 3
_MARKED_SOURCES = ("private", "self-reported")


@dataclass(frozen=True, slots=True)
class LeftOut:
    name: str
    reason: str

    @classmethod
    def because(cls, folder: Path, error: Exception, pack: str | None = None) -> "LeftOut":
        name = one_line(folder.name, 80)
        return cls(f"{name} ({pack})" if pack else name, public_message(folder, error))

    def __str__(self) -> str:
        return f"Left out {self.name}: {self.reason}"


def public_message(folder: Path, error: Exception) -> str:
    """The error, without the folders of the machine that serves the board."""
    return one_line(str(error).replace(str(folder), folder.name), 400)


class Board:
    def __init__(
        self, loader: ListingLoader, candidates: Sequence[Candidate], left_out: Sequence[LeftOut]
    ) -> None:
        self.pack = loader.pack
        self.left_out = left_out
        self.listings = _ranked(candidates)
        """The most varied first, then the collapsed, the self-reported and the unranked."""
        self.by_id = {listing.id: listing for listing in self.listings}
        self.baselines = [listing for listing in self.listings if listing.is_baseline]
        self.entries = [listing for listing in self.listings if not listing.is_baseline]
        self._loader = loader
        self.reading: Callable[[Listing], Reading] = lru_cache(_READINGS_KEPT)(self._reading)
        self.paired: Callable[[Listing, Listing], Scored] = lru_cache(_PAIRS_KEPT)(self._paired)

    @cached_property
    def judged(self) -> list[Listing]:
        """The entries that a claim about models in general may rest on."""
        return [
            each for each in self.entries if each.rank and each.standing == "ranked" and each.shifts
        ]

    @cached_property
    def by_identity(self) -> dict[object, Listing]:
        """Each model's one run: the earliest that can be ranked, and so never the luckiest."""
        runs = sorted(
            self.listings,
            key=lambda e: (e.is_self_reported, not (e.rank or e.would_rank), e.record.date, e.id),
        )
        return {each.identity: each for each in reversed(runs)}

    @cached_property
    def baseline_rates(self) -> dict[str, float]:
        rates = self._rates(self.baselines)
        means = np.mean(rates, axis=0).tolist() if rates else [0.0] * len(self.pack.topics)
        return dict(zip(self.pack.topics, means, strict=True))

    @cached_property
    def keywords(self) -> dict[str, list[str]]:
        """For each topic, the keywords that most models have among their commonest."""
        found = {}
        for topic in self.pack.topics:
            votes: Counter[str] = Counter()
            for each in confirmed(self.listings):
                said = each.scores.keywords.get(topic, ())[:_KEYWORDS_A_TOPIC]
                votes.update({word: _KEYWORDS_A_TOPIC - at for at, word in enumerate(said)})
            found[topic] = [word for word, _ in votes.most_common(_KEYWORDS_A_TOPIC)]
        return found

    def similarity(self, rows: Sequence[Listing], columns: Sequence[Listing]) -> Floats:
        """NaN for a model with itself, and for one that names no topic."""
        places = ([self._places[each.id] for each in side] for side in (rows, columns))
        return self._similarity[np.ix_(*places)]

    def base_of(self, listing: Listing) -> Listing | None:
        """Its stated base's plain run on the same prompts: a baseline, or else the largest."""
        runs = [
            each
            for each in self._plain_runs.get(listing.kin.base or "", ())
            if each is not listing
            and set(each.record.prompt_ids) >= set(listing.record.prompt_ids)
            # A stranger's entry must not become the measure of a confirmed one.
            and (listing.source in _MARKED_SOURCES or not each.is_self_reported)
        ]
        return max(
            runs,
            key=lambda e: (e.is_baseline, not e.is_self_reported, e.scores.answers),
            default=None,
        )

    def reference_of(self, listing: Listing) -> Listing | None:
        """What it is compared with unasked: its base, or else what its owner compared it with."""
        given = (
            each
            for name in listing.kin.against
            for each in self.listings
            if name == against_name(each.kin.model, each.scores.answers_hash)
            and each is not listing
        )
        return self.base_of(listing) or next(given, None)

    def against_base(self, listing: Listing, base: Listing) -> Scores:
        runs = [(each.record, each.scores.answers_hash) for each in (listing, base)]
        return self._loader.remembered(runs, lambda: self._paired_scores(listing, base))

    @cached_property
    def _plain_runs(self) -> dict[str, list[Listing]]:
        runs: dict[str, list[Listing]] = {}
        for each in self.listings:
            record = each.record
            on_protocol = record.sampling in (None, self.pack.settings.protocol.sampling)
            if on_protocol and record.system_prompt is None and not record.cot_hash:
                runs.setdefault(each.kin.model, []).append(each)
        return runs

    def scored(self, listing: Listing) -> Scored:
        baselines = self._loader.baseline_readings
        return Scored(listing.scores, self.reading(listing), baselines, self.pack)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {id_: place for place, id_ in enumerate(self.by_id)}

    @cached_property
    def _similarity(self) -> Floats:
        matrix = similarity_matrix(np.array(self._rates(self.listings)))
        np.fill_diagonal(matrix, np.nan)
        return matrix

    def _rates(self, listings: Sequence[Listing]) -> list[list[float]]:
        return [[each.scores.win_rates[topic] for topic in self.pack.topics] for each in listings]

    def _reading(self, listing: Listing) -> Reading:
        try:
            return self._loader.answers(listing)
        except HarnessError as error:
            reason = public_message(listing.folder, error)
            raise HarnessError(f"The answers of {listing.name} can't be shown. {reason}") from error

    def _paired(self, first: Listing, second: Listing) -> Scored:
        """Only pairs with a base go to the disk, as visitors could fill it with all the others."""
        score = self.against_base if second is self.base_of(first) else self._paired_scores
        return Scored(score(first, second), self.reading(first), (self.reading(second),), self.pack)

    def _paired_scores(self, first: Listing, second: Listing) -> Scores:
        ours, theirs = self.reading(first), self.reading(second)
        measures = own_measures(first.scores, ours)
        return score_reading(ours, (theirs,), self.pack, paired=True, measures=measures).scores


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


def _ranked(candidates: Sequence[Candidate]) -> list[Listing]:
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
        groups[f", {each.source}" if each.source in _MARKED_SOURCES else ""].append(each)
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
