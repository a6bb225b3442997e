"""Filling a run folder with the answers that it still lacks."""

import logging
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from harness.collecting.plan import Plan
from harness.core.errors import HarnessError
from harness.core.progress import Progress, silent
from harness.runs.folder import append_answers, check_resumable
from harness.runs.records import Answer, AnswerKey, RunRecord
from harness.runs.run import Run, is_run, load_record, load_run, short_name
from harness.sampling.protocol import Sampler, Source

log = logging.getLogger(__name__)

# Conversations are stored only when whole, so this many bounds what a crash can waste.
_CONVERSATIONS_AT_ONCE = 256


def missing_answers(plan: Plan, folder: Path) -> list[AnswerKey]:
    check_resumable(folder, plan.setup)
    stored = {answer.key for answer in load_run(folder).answers} if is_run(folder) else set()
    return [key for key in plan.keys if key not in stored]


def collect(source: Source, plan: Plan, folder: Path, progress: Progress = silent) -> Run:
    """Finish the run in a locked folder. The model isn't loaded if nothing is missing."""
    missing, total = missing_answers(plan, folder), len(plan.keys)
    if plan.setup.endpoint and len(missing) < total:
        log.warning(
            "Reusing %d answers from %s. If the server has other weights under the same name "
            "since then, pass a new --out.",
            total - len(missing),
            load_record(folder).date,
        )
    if missing:
        task = f"Sampling {short_name(plan.setup.model)}"
        with source.open(plan.sampling) as session:
            record = RunRecord(
                **plan.setup.model_dump(),
                style_reason=source.style_reason,
                sent=dict(session.sent),
                deviations=session.deviations,
                libraries=library_versions(),
                date=today(),
            )
            if is_run(folder):
                _check_same_terms(folder, load_record(folder), record)
            progress(task, total - len(missing), total)
            stored = append_answers(folder, record, draw_answers(session.sampler, plan, missing))
            for done, _ in enumerate(stored, total - len(missing) + 1):
                progress(task, done, total)
    return load_run(folder)


def _check_same_terms(folder: Path, stored: RunRecord, now: RunRecord) -> None:
    """What a server accepts can change between two sittings."""
    changes = [
        f"{name} was {stored.sent.get(name, 'unset')} and is now {now.sent.get(name, 'unset')}"
        for name in sorted(stored.sent | now.sent)
        if stored.sent.get(name) != now.sent.get(name)
    ] or sorted(set(stored.deviations) ^ set(now.deviations))
    if changes:
        raise HarnessError(
            f"Cannot resume {folder}, as the server no longer samples in the same way: "
            f"{'; '.join(changes).rstrip('.')}. Restore that, or choose a new folder with --out."
        )


def draw_answers(sampler: Sampler, plan: Plan, keys: Sequence[AnswerKey]) -> Iterator[Answer]:
    """Take each answer through its turns; without a chain of thought there is just one."""
    size = _CONVERSATIONS_AT_ONCE if plan.setup.cot_hash else len(keys)
    for start in range(0, len(keys), size):
        replies: dict[AnswerKey, tuple[str, ...]] = dict.fromkeys(keys[start : start + size], ())
        while replies:
            for answer in sampler.sample([plan.request(*pair) for pair in replies.items()]):
                earlier = replies.pop(answer.key)
                if len(earlier) + 1 == len(plan.turns(answer.prompt_id)):
                    yield answer.model_copy(update={"turns": earlier})
                else:
                    replies[answer.key] = (*earlier, answer.text)


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def library_versions() -> dict[str, str]:
    names = ("monoculture-harness", "torch", "transformers", "tokenizers", "peft", "numpy")
    return {name: found.version for name in names for found in metadata.distributions(name=name)}
