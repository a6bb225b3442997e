"""What a comparison and a study share: common prompts, and a folder of results."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import write_together
from harness.core.records import Record
from harness.report.wording import model_name
from harness.runs.folder import locked
from harness.runs.run import Run, is_run
from harness.scoring.mentions import Reading


def shared_prompts(runs: Sequence[Run]) -> tuple[str, ...]:
    shared = {answer.prompt_id for answer in runs[0].answers}
    for run in runs:
        if not run.answers:
            raise HarnessError(f"{run.folder} has no answers yet. Run its `harness eval` again.")
        shared &= {answer.prompt_id for answer in run.answers}
        if not shared:
            raise HarnessError(
                f"{model_name(run.record.model)} ({run.folder}) has answers to none of the prompts "
                "that the runs before it share. Sample them all on the same prompts."
            )
    return tuple(sorted(shared))


def on_prompts(reading: Reading, prompt_ids: tuple[str, ...]) -> Reading:
    """The reading of the smaller run that asked only these. An unfinished run stays unfinished."""
    dropped = set(reading.prompt_ids) - set(prompt_ids)
    if not dropped:
        return reading
    run, mentions = reading.run, reading.mentions
    planned = tuple(id_ for id_ in run.record.prompt_ids if id_ not in dropped)
    smaller = replace(
        run,
        record=run.record.model_copy(update={"prompt_ids": planned}),
        answers=tuple(answer for answer in run.answers if answer.prompt_id not in dropped),
    )
    read = tuple(answer for answer in mentions.answers if answer.prompt_id not in dropped)
    return replace(reading, run=smaller, mentions=mentions.model_copy(update={"answers": read}))


@contextmanager
def results_folder(folder: Path) -> Iterator[None]:
    """Hold a folder for a report, which must not replace a run's own."""
    if is_run(folder):
        raise HarnessError(
            f"{folder} is a run, whose report would be overwritten. Choose another with --out."
        )
    with locked(folder):
        yield


def seen_from(folder: Path, run: Path) -> Path:
    """Reports get passed on, so they hold no absolute path where a relative one exists."""
    try:
        return Path(os.path.relpath(run.resolve(), folder.resolve()))
    except ValueError:  # Windows has no relative path between two drives.
        return run.resolve()


def write_report(folder: Path, name: str, record: Record, files: dict[str, str]) -> None:
    write_together(folder, [*files.items(), (name, record)])
