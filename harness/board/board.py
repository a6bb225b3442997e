"""One pack's models, ranked."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path

import numpy as np

from harness.analysis.arrays import Floats
from harness.analysis.ranks import RankRange, rank_ranges
from harness.analysis.topics import similarity_matrix
from harness.board.listing import Candidate, Listing
from harness.board.loading import Loader
from harness.core.errors import HarnessError
from harness.report.labels import run_labels
from harness.report.wording import one_line
from harness.runs.run import Run, short_name
from harness.scoring.mentions import Reading
from harness.scoring.score import Scored, score_reading

# A run's answers and keywords take some 20 MB.
_READINGS_KEPT = 8
_PAIRS_KEPT = 2


@dataclass(frozen=True, slots=True)
class LeftOut:
    name: str
    reason: str

    @classmethod
    def because(cls, folder: Path, error: Exception) -> "LeftOut":
        return cls(one_line(folder.name, 80), public_message(folder, error))

    def __str__(self) -> str:
        return f"Left out {self.name}: {self.reason}"


def public_message(folder: Path, error: Exception) -> str:
    """The error, without the folders of the machine that serves the board."""
    return one_line(str(error).replace(str(folder), folder.name), 400)


class Board:
    def __init__(
        self, loader: Loader, candidates: Sequence[Candidate], left_out: Sequence[LeftOut]
    ) -> None:
        self.pack = loader.pack
        self.left_out = left_out
        self.listings = _ranked(candidates)
        """The most varied first, then the collapsed, and last the unranked."""
        self.by_id = {listing.id: listing for listing in self.listings}
        self.baselines = [listing for listing in self.listings if listing.is_baseline]
        self.entries = [listing for listing in self.listings if not listing.is_baseline]
        # A model goes by its baseline, or else by the best ranked of its plain runs.
        usual = [*self.baselines, *sorted(self.entries, key=lambda e: bool(e.record.cot_hash))]
        self._by_model = {each.record.model: each for each in reversed(usual)}
        self._loader = loader
        self.reading: Callable[[Listing], Reading] = lru_cache(_READINGS_KEPT)(self._reading)
        self.paired: Callable[[Listing, Listing], Scored] = lru_cache(_PAIRS_KEPT)(self._paired)

    @cached_property
    def judged(self) -> list[Listing]:
        """The entries that a claim about models in general may rest on."""
        return [each for each in self.entries if each.scores.standing == "ranked" and each.shifts]

    @cached_property
    def baseline_rates(self) -> dict[str, float]:
        rates = self._rates(self.baselines)
        means = np.mean(rates, axis=0).tolist() if rates else [0.0] * len(self.pack.topics)
        return dict(zip(self.pack.topics, means, strict=True))

    def similarity(self, rows: Sequence[Listing], columns: Sequence[Listing]) -> Floats:
        """NaN for a model with itself, and for one that names no topic."""
        places = ([self._places[each.id] for each in side] for side in (rows, columns))
        return self._similarity[np.ix_(*places)]

    def base_of(self, listing: Listing) -> Listing | None:
        """The model that it was trained from, if that is listed."""
        base = self._by_model.get(listing.details.base or "")
        return None if base is listing else base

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
        return score_reading(self.reading(first), (self.reading(second),), self.pack, paired=True)


def _ranked(candidates: Sequence[Candidate]) -> list[Listing]:
    ranked = [each for each in candidates if each.scores.standing == "ranked"]
    ranges = rank_ranges([each.scores.variety for each in ranked])
    ranks = dict(zip(ranked, ranges, strict=True))
    standings = Counter(each.scores.standing for each in candidates)
    last = RankRange(len(ranked) + 1, len(ranked) + 1, len(ranked) + standings["collapsed"])
    ranks |= {each: last for each in candidates if each.scores.standing == "collapsed"}
    names = run_labels([Run(each.folder, each.record, ()) for each in candidates])
    listings = [
        Listing(**vars(each), id=id_, name=name, rank=ranks.get(each))
        for each, id_, name in zip(candidates, _ids(candidates), names, strict=True)
    ]
    return sorted(listings, key=lambda each: (each.rank is None, each.rank or (), each.name))


def _ids(candidates: Sequence[Candidate]) -> list[str]:
    """Folder names. The earlier of two keeps its own, so a private run never moves a link."""
    ids: dict[str, None] = {}
    for each in candidates:
        name = short_name(each.folder.name)
        choices = (f"{name}-{number}" if number > 1 else name for number in count(1))
        ids[next(choice for choice in choices if choice not in ids)] = None
    return list(ids)
