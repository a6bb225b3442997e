"""What each measure is called, what it means and how it is written. Every view reads this table."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.analysis.intervals import Interval
from harness.report import wording
from harness.report.wording import Format
from harness.scoring.measures import Kept, Measures


@dataclass(frozen=True, slots=True)
class Measure:
    key: str
    """Its field in scores.json."""
    label: str
    meaning: str
    """Follows the label and "is"."""
    write: Format
    ranking: bool = False
    """Whether a table of many runs has room for it."""

    @property
    def compares(self) -> bool:
        """Whether it depends on the baseline."""
        return self.key in Kept.model_fields

    @property
    def definition(self) -> str:
        return f"{self.meaning[0].upper()}{self.meaning[1:]}."

    def of(self, scores: Measures | Kept) -> Interval:
        found: Interval = getattr(scores, self.key)
        return found

    def text(self, scores: Measures | Kept) -> str:
        return wording.estimate(self.of(scores), self.write)


VARIETY = Measure(
    "variety",
    "Variety",
    "how many ideas a model draws on, beyond those that it lists every time",
    wording.amount,
    ranking=True,
)
VARIETY_KEPT = Measure(
    "variety_kept",
    "Variety kept",
    "variety as a share of the baseline's",
    wording.percent,
    ranking=True,
)
MEASURES = (
    VARIETY,
    VARIETY_KEPT,
    Measure(
        "spread",
        "Spread",
        "how far apart in meaning the keywords are that one prompt draws out",
        wording.distance,
    ),
    Measure("retention", "Retention", "spread as a share of the baseline's", wording.percent),
    Measure(
        "effective_topics",
        "Effective topics",
        "the number of equally common topics that would be as varied",
        wording.amount,
    ),
    Measure(
        "overlap",
        "Overlap",
        "the share of topics that two answers to one prompt have in common",
        wording.percent,
    ),
)
RANKING_MEASURES = tuple(measure for measure in MEASURES if measure.ranking)
# The labels of figures that have no interval.
ON_TOPIC = "On topic"
SUPPRESSED_TOPICS = "Suppressed topics"
AMPLIFIED_TOPICS = "Amplified topics"


def explained(measures: Iterable[Measure] = MEASURES) -> str:
    meanings = [f"{measure.label} is {measure.meaning}." for measure in measures]
    return " ".join([*meanings, "Ranges are 97% intervals."])
