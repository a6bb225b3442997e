"""Writing a run: one process at a time, append-only, and safe to kill at any moment."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from harness.core.errors import HarnessError
from harness.core.files import naming, read_bounded, write_atomically, write_record, write_together
from harness.core.records import content_hash
from harness.runs.records import Answer, RunRecord, Setup
from harness.runs.run import (
    ANSWERS_FILE,
    RECORD_FILE,
    Run,
    answer_line,
    is_run,
    load_record,
    load_run,
    short_name,
    without_torn_line,
)

LOCK_FILE = "run.lock"
DEFAULT_ROOT = Path("runs")


def default_folder(setup: Setup, root: Path = DEFAULT_ROOT) -> Path:
    # Both names can come from someone else's run.json.
    pack, model = short_name(setup.pack), short_name(setup.model)
    return root / pack / f"{model}-{content_hash(setup.identity())[:8]}"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder against other processes. The system frees it if this one dies."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / LOCK_FILE, blocking=False))
        except Timeout as error:
            raise HarnessError(
                f"Another process is working in {folder}. "
                "Wait for it to end, or choose another folder with --out."
            ) from error
        except OSError as error:
            raise HarnessError(
                f"Cannot write to {folder}: {error.strerror}. Choose another folder with --out."
            ) from error
        yield


def check_resumable(folder: Path, wanted: Setup) -> None:
    """Refuse a folder that holds other answers than `wanted` would give."""
    if not is_run(folder):
        if (folder / ANSWERS_FILE).exists():
            raise HarnessError(
                f"{folder} has an {ANSWERS_FILE} but no {RECORD_FILE} to say how it was made. "
                "Choose another folder with --out."
            )
        return
    differences = list(_differences(load_record(folder).identity(), wanted.identity()))
    if differences:
        raise HarnessError(
            f"Cannot resume {folder}: {'; '.join(differences)}. "
            "Use the same model and settings as before, or choose a new folder with --out."
        )


def append_answers(folder: Path, record: RunRecord, answers: Iterable[Answer]) -> Iterator[Answer]:
    """Store each answer in a locked folder before passing it on.

    The record is written with the first answer, so a failed start leaves nothing to resume.
    """
    path = folder / ANSWERS_FILE
    if path.exists():
        stored = read_bounded(path)
        if (whole := without_torn_line(stored)) != stored:
            write_atomically(path, whole)
    for answer in answers:
        if not is_run(folder):
            write_record(folder / RECORD_FILE, record)
        with naming(path), path.open("ab") as file:
            file.write(answer_line(answer))
        yield answer


def copy_run(run: Run, folder: Path) -> Run:
    """Put a run's answers in a locked folder, which may hold some of them already.

    All go at once, as a part of a file's answers could pass for a smaller file.
    """
    check_resumable(folder, run.record)
    stored = set(load_run(folder).answers) if is_run(folder) else set()
    new = [answer for answer in run.answers if answer not in stored]
    if {answer.key for answer in new} & {answer.key for answer in stored}:
        raise HarnessError(f"{folder} holds other answers. Choose a new folder with --out.")
    if new:
        path = folder / ANSWERS_FILE
        earlier = without_torn_line(read_bounded(path)) if path.exists() else b""
        record = [] if is_run(folder) else [(RECORD_FILE, run.record)]
        write_together(folder, [*record, (ANSWERS_FILE, earlier + b"".join(map(answer_line, new)))])
    return load_run(folder)


def state_base(run: Run, base: str | None) -> Run:
    """Record what the model of a run in a locked folder was trained from."""
    if base in (None, run.record.base):
        return run
    record = run.record.model_copy(update={"base": base})
    write_record(run.folder / RECORD_FILE, record)
    return replace(run, record=record)


def _differences(saved: dict[str, Any], wanted: dict[str, Any]) -> Iterator[str]:
    for field, value in wanted.items():
        before = saved[field]
        if before == value:
            continue
        if isinstance(before, dict) and isinstance(value, dict):
            yield from _differences(before, value)
        elif field == "prompt_ids":
            yield f"it has other prompts ({len(before)} of them, against {len(value)})"
        elif field == "fingerprint":
            yield f"the weights or the file changed (fingerprint {before}, now {value})"
        else:
            yield f"its {field} is {before!r}, not {value!r}"
