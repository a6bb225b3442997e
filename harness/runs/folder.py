"""Writing a run: one process at a time, append-only, and safe to kill at any moment."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from harness.core.errors import HarnessError
from harness.core.files import naming, write_record, write_together
from harness.core.records import content_hash
from harness.runs.records import Answer, AnswerKey, RunRecord, Setup
from harness.runs.run import (
    ANSWERS_FILE,
    RECORD_FILE,
    Run,
    answer_line,
    answers_in,
    is_run,
    load_record,
    load_run,
    short_name,
    whole_lines,
)

LOCK_FILE = "run.lock"
TURNS_FILE = "turns.jsonl"
DEFAULT_ROOT = Path("runs")


class FolderBusyError(HarnessError):
    """Another process holds the folder."""


def default_folder(setup: Setup, root: Path = DEFAULT_ROOT) -> Path:
    # Both names can come from someone else's run.json.
    pack, model = short_name(setup.pack), short_name(setup.model)
    return root / pack / f"{model}-{content_hash(setup.identity())[:8]}"


def latest_folder(setup: Setup) -> Path:
    """The default folder, or the last of those that followed it as a server's weights changed."""
    first = default_folder(setup)
    numbers = [path.name.rpartition("-")[2] for path in first.parent.glob(f"{first.name}-*")]
    last = max((int(number) for number in numbers if number.isdecimal()), default=None)
    return first.with_name(f"{first.name}-{last}") if last else first


def folder_after(folder: Path, setup: Setup) -> Path:
    first = default_folder(setup)
    number = int(folder.name.removeprefix(first.name).lstrip("-") or 1)
    return first.with_name(f"{first.name}-{number + 1}")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder against other processes. The system frees it if this one dies."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / LOCK_FILE, blocking=False))
        except Timeout as error:
            raise FolderBusyError(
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


def append_answers(
    folder: Path,
    record: RunRecord,
    replies: Iterable[Answer],
    is_last_turn: Callable[[Answer], bool] = lambda _: True,
) -> Iterator[Answer]:
    """Store each reply in a locked folder before passing it on. Earlier turns are kept apart.

    The record is written with the first reply, so a failed start leaves nothing to resume.
    """
    if not is_run(folder):
        discard_turns(folder)
    for name in (ANSWERS_FILE, TURNS_FILE):
        _mend_last_line(folder / name)
    for reply in replies:
        if not is_run(folder):
            write_record(folder / RECORD_FILE, record)
        path = folder / (ANSWERS_FILE if is_last_turn(reply) else TURNS_FILE)
        with naming(path), path.open("ab") as file:
            file.write(answer_line(reply))
        yield reply


def unfinished_turns(folder: Path, keys: Iterable[AnswerKey]) -> list[Answer]:
    """The latest stored turn of each of these conversations that was begun."""
    wanted = set(keys) if is_run(folder) else set()
    turns = (turn for _, turn in answers_in(folder / TURNS_FILE))
    return list({turn.key: turn for turn in turns if turn.key in wanted}.values())


def discard_turns(folder: Path) -> None:
    """For a finished run, whose answers hold their own turns."""
    (folder / TURNS_FILE).unlink(missing_ok=True)


def add_marks(folder: Path, marks: Iterable[str]) -> None:
    """Record in a locked folder what has come to light since the run began."""
    record = load_record(folder)
    if (every := tuple(dict.fromkeys([*record.deviations, *marks]))) != record.deviations:
        write_record(folder / RECORD_FILE, record.model_copy(update={"deviations": every}))


def _mend_last_line(path: Path) -> None:
    """Cut off a torn line, or end a whole one that lacks its newline."""
    if path.exists() and (size := sum(map(len, whole_lines(path)))) != path.stat().st_size:
        with naming(path), path.open("ab") as file:
            if size > file.tell():
                file.write(b"\n")
            else:
                file.truncate(size)


def copy_run(run: Run, folder: Path) -> Run:
    """Put a run's answers in a locked folder, which may hold some of them already.

    They are written all at once, as a partial copy of an imported run would look complete.
    """
    check_resumable(folder, run.record)
    stored = set(load_run(folder).answers) if is_run(folder) else set()
    new = [answer for answer in run.answers if answer not in stored]
    if {answer.key for answer in new} & {answer.key for answer in stored}:
        raise HarnessError(f"{folder} holds other answers. Choose a new folder with --out.")
    if new:
        path = folder / ANSWERS_FILE
        earlier = b"".join(whole_lines(path) if path.exists() else ())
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
