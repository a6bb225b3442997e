"""One pack's models, ranked."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from harness.analysis.arrays import Floats
from harness.analysis.topics import similarity_matrix
from harness.board.listing import Candidate, Listing, confirmed
from harness.board.loading import ListingLoader
from harness.board.places import MARKED_SOURCES, listings_of
from harness.core.errors import HarnessError
from harness.report.folders import against_name
from harness.report.wording import one_line
from harness.scoring.measures import own_measures
from harness.scoring.mentions import Reading
from harness.scoring.score import Scored, score_reading
from harness.scoring.scores import Scores

# A run's answers and keywords take some 20 MB.
_READINGS_KEPT = 8
_PAIRS_KEPT = 2
_KEYWORDS_A_TOPIC = 3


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
        self.listings = listings_of(candidates)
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
            and (listing.source in MARKED_SOURCES or not each.is_self_reported)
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
        """Only a model's scores against its base are cached, or visitors could fill the disk."""
        score = self.against_base if second is self.base_of(first) else self._paired_scores
        return Scored(score(first, second), self.reading(first), (self.reading(second),), self.pack)

    def _paired_scores(self, first: Listing, second: Listing) -> Scores:
        ours, theirs = self.reading(first), self.reading(second)
        measures = own_measures(first.scores, ours)
        return score_reading(ours, (theirs,), self.pack, paired=True, measures=measures).scores
