"""One model on the board."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from harness.analysis.intervals import UNDEFINED, Interval
from harness.analysis.ranks import RankRange
from harness.analysis.shifts import Shift
from harness.entries.entry import Details
from harness.entries.ledger import Proof
from harness.report import findings
from harness.report.labels import in_sentence
from harness.report.measures import Measure
from harness.report.wording import one_line
from harness.runs.records import FILE_BACKEND, RunRecord
from harness.runs.run import model_family, model_owner, short_name
from harness.scoring.scores import Scores
from harness.scoring.standing import Standing

ListingKind = Literal["baseline", "entry", "private"]
ListingSource = Literal["baseline", "private"] | Proof

UNSTATED = "not stated"
# 1_6b may be 1.6B or version 1 at 6B, and 1M is a length of context, so neither is read.
_NAMED_SIZE = re.compile(r"(?i)(?:-|(?<!\d)_)(?!\dm)(\d{1,4}(?:\.\d+)?)([mb])(?![a-z\d])")


@dataclass(frozen=True, slots=True)
class Kin:
    """Models' names as they were stated. They may be paths, so they are matched and never shown."""

    model: str
    base: str | None = None
    against: tuple[str, ...] = ()
    """A private run's folders of reports, one for each run that was given as --baseline."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """What the small files of a baseline, an entry or a private run say."""

    folder: Path
    source: ListingSource
    """An entry's comes from the ledger, and never from its own files."""
    record: RunRecord
    details: Details
    scores: Scores
    kin: Kin
    paired: tuple[Scores, ...] = ()
    """A private run's stored scores against each run that was given as --baseline."""
    outdated: bool = False
    """Whether it also holds such scores that no longer fit its answers, or are stale."""

    @property
    def kind(self) -> ListingKind:
        return self.source if self.source in ("baseline", "private") else "entry"

    @property
    def is_baseline(self) -> bool:
        return self.source == "baseline"

    @property
    def is_self_reported(self) -> bool:
        """Such an entry holds no rank, and no statement about the board rests on it."""
        return self.source == "self-reported"


@dataclass(frozen=True, eq=False, kw_only=True)
class Listing(Candidate):
    id: str
    """Unique on its board, and safe in a link."""
    label: str
    """The model's name, and after commas what sets this run apart, such as being private."""
    rank: RankRange | None
    """None if unranked or self-reported. Collapsed models share the last place."""
    would_rank: RankRange | None
    """The rank that a self-reported entry would hold if it alone were confirmed."""

    @property
    def name(self) -> str:
        return in_sentence(self.label)

    @property
    def standing(self) -> Standing:
        return self.scores.standing

    @property
    def standing_reason(self) -> str:
        return self.scores.standing_reason

    @property
    def marks(self) -> tuple[str, ...]:
        return self.scores.marks

    @property
    def failed(self) -> int:
        return self.scores.failed

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """What one model's runs on different packs have in common."""
        record = self.record
        # An imported run's fingerprint is of its answers, so it differs from pack to pack.
        weights = None if record.backend == FILE_BACKEND else record.fingerprint
        way = record.style, record.provider, record.system_prompt, bool(record.cot_hash)
        return self.kind, self.kin.model, record.revision, weights, *way

    @property
    def base_name(self) -> str | None:
        return (
            self.details.base or self.record.base or (self.kin.base and short_name(self.kin.base))
        )

    @cached_property
    def category(self) -> str:
        return _label(self.details.category or self.record.category)

    @cached_property
    def family(self) -> str:
        return _label(self.details.family or model_family(self.record.model))

    @cached_property
    def organisation(self) -> str:
        return _label(self.details.organisation or model_owner(self.record.model) or "")

    @cached_property
    def billions(self) -> float | None:
        """As stated, or else as the model's name gives it."""
        named = _NAMED_SIZE.search(short_name(self.record.model))
        evident = float(named[1]) / (1000 if named[2] in "mM" else 1) if named else None
        return self.details.billions or evident

    @property
    def favourite(self) -> str:
        """The topic that it names most."""
        return max(self.scores.win_rates, key=self.scores.win_rates.__getitem__)

    def figure(self, measure: Measure) -> Interval:
        """A ratio is only ever to the fixed baselines, so that a column holds one measure."""
        is_fixed = self.scores.baseline.kind == "fixed"
        return measure.of(self.scores) if is_fixed or not measure.compares else UNDEFINED

    @cached_property
    def shifts(self) -> dict[str, Shift]:
        """Against the fixed baselines. A baseline has none, being part of its own reference."""
        if self.is_baseline or self.scores.baseline.kind != "fixed" or not self.scores.on_topic:
            return {}
        return {shift.topic: shift for shift in self.scores.shifts}

    @cached_property
    def suppressed(self) -> list[str] | None:
        """The surest first."""
        if not self.shifts:
            return None
        return [shift.topic for shift in findings.suppressed(self.scores.shifts)]


def confirmed(listings: Sequence[Listing]) -> Sequence[Listing]:
    """Those that aren't self-reported, or all of them where that would leave none."""
    return [each for each in listings if not each.is_self_reported] or listings


def size_name(billions: float | None) -> str:
    if billions is None:
        return UNSTATED
    return f"{round(billions * 1000, 1):g}M" if billions < 1 else f"{round(billions, 2):,g}B"


def _label(text: str) -> str:
    return one_line(text, 40) or UNSTATED
