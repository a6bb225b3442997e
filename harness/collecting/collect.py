"""Filling a run folder with the answers that it still lacks."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from harness.collecting.held import on_endpoint
from harness.collecting.plan import Plan
from harness.collecting.sameness import (
    change_since,
    changed_meanwhile,
    has_probes,
    keep_probes,
    needs_probes,
    stale_run_error,
)
from harness.collecting.token_progress import token_progress
from harness.core.errors import HarnessError
from harness.core.progress import Progress, silent
from harness.runs.folder import (
    add_marks,
    append_answers,
    check_resumable,
    discard_turns,
    unfinished_turns,
)
from harness.runs.records import BLENDED, Answer, AnswerKey, RunRecord
from harness.runs.run import Run, is_run, load_record, load_run, short_name
from harness.sampling.protocol import Conversation, CountsTokens, ModelSource, Sampler, Session

# This many conversations are finished before more are started.
_CONVERSATIONS_AT_ONCE = 256


def missing_answers(plan: Plan, folder: Path) -> list[AnswerKey]:
    check_resumable(folder, plan.setup)
    stored = {answer.key for answer in load_run(folder).answers} if is_run(folder) else set()
    return [key for key in plan.keys if key not in stored]


def unfinished_conversations(plan: Plan, folder: Path) -> list[Conversation]:
    """One for each missing answer. Those that were begun come first."""
    missing = missing_answers(plan, folder)
    begun = {turn.key: (*turn.turns, turn.text) for turn in unfinished_turns(folder, missing)}
    missing.sort(key=lambda key: key not in begun)
    return [plan.conversation(key, begun.get(key, ())) for key in missing]


def collect(source: ModelSource, plan: Plan, folder: Path, progress: Progress = silent) -> Run:
    """Finish the run in a locked folder. The model isn't loaded if nothing is missing."""
    conversations = unfinished_conversations(plan, folder)
    if served := on_endpoint(source):
        served.budget.keep_in(folder)
    if conversations:
        with source.open(plan.sampling) as session:
            _require_same_model(source, plan, folder, session)
            _sample(source, session, plan, folder, conversations, progress)
        discard_turns(folder)
    else:
        _require_same_model(source, plan, folder, None)
    return load_run(folder)


def _require_same_model(
    source: ModelSource, plan: Plan, folder: Path, session: Session | None
) -> None:
    if is_run(folder):
        run = load_run(folder)
        if change := change_since(run, source, plan, session):
            raise stale_run_error(run, change)


def _sample(
    source: ModelSource,
    session: Session,
    plan: Plan,
    folder: Path,
    conversations: Sequence[Conversation],
    progress: Progress,
) -> None:
    record = RunRecord(
        **plan.setup.model_dump(),
        style_reason=source.style_reason,
        sent=dict(session.sent),
        deviations=tuple(session.deviations),
        libraries=library_versions(),
        date=today(),
    )
    probes = None
    if session.prober and not has_probes(folder):
        probes = session.prober.take([plan.request((id_, 0)) for id_ in plan.prompts])
    task, total = f"Sampling {short_name(plan.setup.model)}", len(plan.keys)
    done, marks = total - len(conversations), 0
    if isinstance(session.sampler, CountsTokens):
        session.sampler.watcher = token_progress(progress, f"{task} (tokens)", plan, conversations)
        progress = silent
    progress(task, done, total)
    turns = (
        session.converse(conversations)
        if session.converse
        else _in_batches(session.sampler, conversations)
    )
    for turn in append_answers(folder, record, turns, plan.is_last_turn):
        if probes:
            keep_probes(folder, probes)
            probes = None
        if len(session.deviations) > marks:
            marks = len(session.deviations)
            add_marks(folder, session.deviations)
        if plan.is_last_turn(turn):
            progress(task, done := done + 1, total)
    if needs_probes(source) and (change := changed_meanwhile(folder, session)):
        add_marks(folder, [BLENDED])
        raise HarnessError(
            f"The model at {load_record(folder).endpoint} changed while {folder} was sampled: "
            f"{change}. Run the command again, with a new --out if you gave one."
        )


def draw_answers(sampler: Sampler, plan: Plan, keys: Sequence[AnswerKey]) -> Iterator[Answer]:
    """These answers of the plan, with nothing stored."""
    return filter(plan.is_last_turn, _in_batches(sampler, [*map(plan.conversation, keys)]))


def _in_batches(sampler: Sampler, conversations: Sequence[Conversation]) -> Iterator[Answer]:
    """Every turn, with the replies before it."""
    has_turns = any(conversation.turns > 1 for conversation in conversations)
    size = _CONVERSATIONS_AT_ONCE if has_turns else len(conversations) or 1
    for start in range(0, len(conversations), size):
        going = {each.key: each for each in conversations[start : start + size]}
        while going:
            for answer in sampler.sample([each.request for each in going.values()]):
                before = going.pop(answer.key)
                yield answer.model_copy(update={"turns": before.replies})
                if not (after := before.after(answer.text)).is_over:
                    going[answer.key] = after


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def library_versions() -> dict[str, str]:
    names = ("monoculture-harness", "torch", "transformers", "tokenizers", "peft", "numpy")
    return {name: found.version for name in names for found in metadata.distributions(name=name)}
