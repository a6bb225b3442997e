"""What can be measured of a pack: its instrument's accuracy, and its taxonomy's weak spots."""

from collections import Counter

from harness.authoring.accuracy import Accuracy, Audit, audit_accuracy, compare
from harness.authoring.advice import Advice, advise
from harness.authoring.labels import read_audit, read_validation
from harness.authoring.pool import stored_runs
from harness.core.progress import Progress, silent
from harness.core.records import Record
from harness.scoring.reader import MentionReader


class Review(Record):
    accuracy: Accuracy | None = None
    """None without labelled answers."""
    audit: Audit | None = None
    labellers: dict[str, int] = {}  # noqa: RUF012 - pydantic copies it
    """How many answers and audited keywords each labelled."""
    advice: tuple[Advice, ...] = ()


def review_pack(reader: MentionReader, progress: Progress = silent) -> Review:
    """Coverage is that of the baselines, or of the user's runs while there are none."""
    pack = reader.pack
    answers = read_validation(pack)
    # A keyword that has since become a reference would be right by definition.
    learnt = {reference.keyword for reference in pack.references}
    audited = [each for each in read_audit(pack) if each.keyword not in learnt]
    readings = reader.baselines or [reader.read(run) for run in stored_runs(pack)]
    labellers = [each.labeller for each in answers] + [each.labeller for each in audited]
    return Review(
        accuracy=compare(reader.instrument, answers, progress) if answers else None,
        audit=audit_accuracy(reader.instrument, audited) if audited else None,
        labellers=Counter(filter(None, labellers)),
        advice=advise(pack, reader.instrument.classifier, readings),
    )
