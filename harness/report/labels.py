"""Names that tell runs apart."""

from collections import Counter
from collections.abc import Callable, Sequence

from harness.report.wording import LONGEST_NAME, told_apart
from harness.runs.run import Run, last_part, model_owner, short_name

# What may set apart two runs of one name, the most telling first.
_DETAILS: tuple[Callable[[Run], str], ...] = (
    lambda run: (run.record.revision and model_owner(run.record.model)) or "",
    lambda run: "" if run.record.system_prompt is None else "system prompt",
    lambda run: f"temperature {run.record.sampling.temperature}" if run.record.sampling else "",
    lambda run: f"top-p {run.record.sampling.top_p}" if run.record.sampling else "",
    lambda run: (run.record.revision or "")[:8],
    lambda run: run.record.style or "",
    lambda run: "" if run.record.seed is None else f"seed {run.record.seed}",
    # Entries and runs are kept in folders that start with their model's name.
    lambda run: run.folder.name.removeprefix(short_name(run.record.model)).lstrip("-_. "),
)


def run_labels(runs: Sequence[Run]) -> list[str]:
    """Each model's name, with what differs where two runs share one. No two are the same.

    Chain of thought is always named, as such a run is ranked with the plain ones.
    """
    names = told_apart([last_part(run.record.model) for run in runs], LONGEST_NAME)
    labels = [
        name + ", chain of thought" * bool(run.record.cot_hash)
        for name, run in zip(names, runs, strict=True)
    ]
    for detail in _DETAILS:
        details = told_apart(list(map(detail, runs)), 32)
        variants = Counter(label for label, _ in set(zip(labels, details, strict=True)))
        labels = [
            f"{label}, {said}" if said and variants[label] > 1 else label
            for label, said in zip(labels, details, strict=True)
        ]
    uses = Counter(labels)
    return [
        f"{number}. {label}" if uses[label] > 1 else label for number, label in enumerate(labels, 1)
    ]


def in_sentence(label: str) -> str:
    name, _, details = label.partition(", ")
    return f"{name} ({details})" if details else name
