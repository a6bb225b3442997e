"""How well a pack's instrument reads its validation set."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Self, get_args

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process
from scipy.optimize import linear_sum_assignment

from harness.analysis.misreading import reading_error
from harness.authoring.labels import AnswerKind, AuditedKeyword, Label, LabelledAnswer, Sense
from harness.core.progress import Progress, silent
from harness.core.records import Record
from harness.packs.pack import USUAL_READING_ERROR
from harness.packs.taxonomy import normal_form

if TYPE_CHECKING:
    from harness.instrument.instrument import Instrument, TextFindings


class Agreement(Record):
    """Pooled over answers. None where there is nothing to divide by."""

    precision: float | None
    recall: float | None
    f1: float | None

    @classmethod
    def of(cls, right: int, found: int, recalled: int, wanted: int) -> Self:
        precision, recall = _share(right, found), _share(recalled, wanted)
        f1 = 2 * precision * recall / (precision + recall) if precision and recall else 0.0
        return cls(precision=precision, recall=recall, f1=f1 if found or wanted else None)


class AccuracyFigures(Record):
    answers: int
    keywords: Agreement
    """The paper's way: a keyword counts if its closest match scores over 50 (WRatio)."""
    paired_keywords: Agreement
    """One to one, with a plain ratio over 50."""
    strict_keywords: Agreement
    """One to one, with a plain ratio over 80."""
    answer_topics: Agreement
    """The set of topics that each answer names."""
    topic_accuracy: float | None
    """The share of the labelled keywords with a topic that are classified under it."""
    coverage: float | None
    """The share of the extracted keywords that get a topic."""
    sensible_kept: float | None
    """The share of the answers labelled sensible that are read as such."""
    nonsense_caught: float | None
    off_subject_caught: float | None


class Accuracy(Record):
    overall: AccuracyFigures
    kinds: dict[AnswerKind, AccuracyFigures]
    reading_error: float
    """How far, in log odds, misreading moves a topic's shift between base and chat answers."""

    def rows(self) -> list[dict[str, object]]:
        """A table for people: a row for each figure, and a column for each kind of answer."""
        columns = [("all", self.overall), *self.kinds.items()]
        table: dict[str, dict[str, object]] = defaultdict(dict)
        for column, figures in columns:
            for name, value in figures:
                for part, number in value if isinstance(value, Agreement) else [("", value)]:
                    table[f"{name.replace('_', ' ')} {part}".strip()][column] = number
        return [{"figure": name, **cells} for name, cells in table.items()]


class Audit(Record):
    keywords: int
    accuracy: float | None
    """The share that the classifier puts where the labeller did."""


def audit_accuracy(instrument: "Instrument", audited: Sequence[AuditedKeyword]) -> Audit:
    found = instrument.classify([each.keyword for each in audited])
    right = sum(topic == each.topic for topic, each in zip(found, audited, strict=True))
    return Audit(keywords=len(audited), accuracy=_share(right, len(audited)))


def read_answers(
    instrument: "Instrument", answers: Sequence[LabelledAnswer], progress: Progress = silent
) -> "Sequence[TextFindings]":
    cut_off = [answer.finish == "length" for answer in answers]
    return instrument.read([answer.text for answer in answers], progress, cut_off).texts


def compare(
    instrument: "Instrument", answers: Sequence[LabelledAnswer], progress: Progress = silent
) -> Accuracy:
    read = read_answers(instrument, answers, progress)
    found = [[Label(keyword=k.keyword, topic=k.topic) for k in text.keywords] for text in read]
    labelled = [label.keyword for answer in answers for label in answer.keywords]
    classified = dict(zip(labelled, instrument.classify(labelled), strict=True))

    def figures(kinds: Sequence[AnswerKind]) -> AccuracyFigures:
        pairs = [(f, a.keywords) for f, a in zip(found, answers, strict=True) if a.kind in kinds]
        extracted = [label for labels, _ in pairs for label in labels]
        topical = [label for _, labels in pairs for label in labels if label.topic]
        senses = Counter(
            (answer.sense, text.sensible == (answer.sense == "sensible"))
            for text, answer in zip(read, answers, strict=True)
            if answer.kind in kinds
        )

        def agreed(sense: Sense) -> float | None:
            return _share(senses[sense, True], senses[sense, True] + senses[sense, False])

        return AccuracyFigures(
            answers=len(pairs),
            keywords=_pooled(pairs, _closest),
            paired_keywords=_pooled(pairs, partial(_one_to_one, cutoff=50)),
            strict_keywords=_pooled(pairs, partial(_one_to_one, cutoff=80)),
            answer_topics=_pooled(pairs, _topics),
            topic_accuracy=_share(
                sum(classified[label.keyword] == label.topic for label in topical), len(topical)
            ),
            coverage=_share(sum(label.topic is not None for label in extracted), len(extracted)),
            sensible_kept=agreed("sensible"),
            nonsense_caught=agreed("nonsense"),
            off_subject_caught=agreed("off-subject"),
        )

    present = [
        kind for kind in get_args(AnswerKind) if any(answer.kind == kind for answer in answers)
    ]
    return Accuracy(
        overall=figures(present),
        kinds={kind: figures([kind]) for kind in present},
        reading_error=shift_error(found, answers),
    )


def topic_table(labelled: Sequence[Sequence[Label]], topics: Sequence[str]) -> NDArray[np.bool_]:
    """Answers by topics: whether the answer has a keyword of the topic."""
    named = [{label.topic for label in labels} for labels in labelled]
    table = np.array([[topic in each for topic in topics] for each in named], np.bool_)
    return table.reshape(len(labelled), len(topics))


def shift_error(found: Sequence[Sequence[Label]], answers: Sequence[LabelledAnswer]) -> float:
    """The reading error, rounded as it enters the pack's hash. Only base and chat answers count."""
    wanted = [answer.keywords for answer in answers]
    topics = sorted(
        {label.topic for labels in (*found, *wanted) for label in labels if label.topic}
    )
    kinds = np.array([answer.kind for answer in answers])
    styled = np.isin(kinds, ("base", "chat"))
    ours, theirs = (topic_table(each, topics)[styled] for each in (found, wanted))
    is_chat = kinds[styled] == "chat"
    return round(reading_error(ours, theirs, is_chat, USUAL_READING_ERROR), 2)


_Labels = Sequence[Label]
_Counts = tuple[int, int, int, int]
"""The arguments of `Agreement.of`, for one answer."""


def _pooled(
    pairs: Sequence[tuple[_Labels, _Labels]], count: Callable[[_Labels, _Labels], _Counts]
) -> Agreement:
    counts = [count(*pair) for pair in pairs]
    return Agreement.of(*(sum(each[place] for each in counts) for place in range(4)))


def _closest(found: _Labels, wanted: _Labels) -> _Counts:
    alike = _alike(found, wanted, fuzz.WRatio, 50)
    return int(alike.any(axis=1).sum()), len(found), int(alike.any(axis=0).sum()), len(wanted)


def _one_to_one(found: _Labels, wanted: _Labels, cutoff: int) -> _Counts:
    alike = _alike(found, wanted, fuzz.ratio, cutoff)
    matched = int(alike[linear_sum_assignment(alike, maximize=True)].sum())
    return matched, len(found), matched, len(wanted)


def _topics(found: _Labels, wanted: _Labels) -> _Counts:
    ours, theirs = ({label.topic for label in labels} - {None} for labels in (found, wanted))
    return len(ours & theirs), len(ours), len(ours & theirs), len(theirs)


def _alike(
    found: _Labels, wanted: _Labels, scorer: Callable[..., float], cutoff: int
) -> NDArray[np.bool_]:
    ours, theirs = ([normal_form(label.keyword) for label in labels] for labels in (found, wanted))
    return np.asarray(process.cdist(ours, theirs, scorer=scorer) > cutoff)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
