"""Whether stored answers may stand for the model that a server has now."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from pydantic import Field

from harness.collecting.held import on_endpoint
from harness.collecting.plan import Plan
from harness.core.errors import HarnessError
from harness.core.files import read_record, write_record
from harness.core.records import Record
from harness.endpoints.servers import SERVERS
from harness.endpoints.servers.server import ONE_AT_A_TIME
from harness.runs.folder import unfinished_turns
from harness.runs.records import RunRecord
from harness.runs.run import Run, is_run
from harness.sampling.protocol import ModelSource, Probe, Session

PROBES_FILE = "probes.json"
_OTHER_WEIGHTS = "the server seems to have other weights under that name"


class _Probes(Record):
    probes: tuple[Probe, ...] = Field(min_length=1)


class StaleRunError(HarnessError):
    """A finished run is not what the server would give now, so a new one can take its place."""

    def __init__(self, message: str, change: str) -> None:
        super().__init__(message)
        self.change = change


def stale_run_error(run: Run, change: str) -> HarnessError:
    """Only a finished run is replaced unasked. For an unfinished one, the user must decide."""
    message = (
        f"Cannot reuse the answers in {run.folder}: {change}. "
        "Move that folder away, or choose a new one with --out."
    )
    if change.startswith(_OTHER_WEIGHTS):
        message += " If you know that the weights are the same, pass --same-model."
    return StaleRunError(message, change) if run.finished else HarnessError(message)


def needs_probes(source: ModelSource) -> bool:
    served = on_endpoint(source)
    return served is not None and served.needs_probes


def is_reusable(run: Run) -> bool:
    """Whether the run may be picked to stand for its model, without the user naming its folder."""
    spoilt = _is_biased_by_batching(run.record) or run.record.is_blended
    return run.finished and not spoilt


def _is_biased_by_batching(record: RunRecord) -> bool:
    """Whether it was sampled many at once on a server whose batches disturb each other."""
    disturbing = {server.name for server in SERVERS if server.joins_metric}
    return record.backend in disturbing and not record.sent.get(ONE_AT_A_TIME)


def change_since(
    run: Run, source: ModelSource, plan: Plan, session: Session | None = None
) -> str | None:
    """Why the run can't stand for the source, or None. Without a session, one may be opened."""
    if _is_biased_by_batching(run.record):
        return "they were sampled many at once, which biases answers on that server"
    if run.record.is_blended:
        return "the server's model changed while they were sampled"
    if not (session or needs_probes(source)):
        return None
    with nullcontext(session) if session else source.open(plan.sampling) as opened:
        if changes := _changed_fields(run.record, opened):
            return f"the server no longer samples in the same way, as {'; '.join(changes)}"
        if not (opened.prober and needs_probes(source)):
            return None
        answers = run.answers or unfinished_turns(run.folder, plan.keys)
        answered = [
            (plan.request(answer.key, answer.turns), answer)
            for answer in answers
            if answer.prompt_id in plan.prompts
        ]
        change = opened.prober.change(_stored_probes(run.folder), answered)
    return change and f"{_OTHER_WEIGHTS}, as {change}"


def changed_meanwhile(folder: Path, session: Session) -> str | None:
    """How the server's model changed during the run. It is asked twice, to rule out a fluke."""
    probes, prober = _stored_probes(folder), session.prober
    if not (prober and probes):
        return None
    return prober.change(probes, []) and prober.change(probes, [])


def has_probes(folder: Path) -> bool:
    return is_run(folder) and (folder / PROBES_FILE).exists()


def keep_probes(folder: Path, probes: Sequence[Probe]) -> None:
    write_record(folder / PROBES_FILE, _Probes(probes=tuple(probes)))


def _stored_probes(folder: Path) -> tuple[Probe, ...] | None:
    return read_record(_Probes, folder / PROBES_FILE).probes if has_probes(folder) else None


def _changed_fields(stored: RunRecord, now: Session) -> list[str]:
    """The fields that a server accepts can change before a run is resumed."""
    return [
        f"{name} was {stored.sent.get(name, 'unset')} and is now {now.sent.get(name, 'unset')}"
        for name in sorted({*stored.sent, *now.sent})
        if stored.sent.get(name) != now.sent.get(name)
    ]
