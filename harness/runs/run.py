"""A stored run: reading it, and writing a compact copy."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from harness.core.errors import HarnessError
from harness.core.files import (
    MAX_FILE_BYTES,
    Content,
    parse_record,
    read_bounded,
    read_record,
)
from harness.core.records import content_hash
from harness.runs.privacy import private_parts, redacted
from harness.runs.records import FILE_BACKEND, FORMAT_VERSION, Answer, AnswerKey, RunRecord

RECORD_FILE = "run.json"
ANSWERS_FILE = "answers.jsonl"
COMPRESSED_ANSWERS_FILE = "answers.jsonl.gz"
_PATH_START = re.compile(r"[/\\]|~[^/\s]*/|\.\.?[/\\]|[A-Za-z]:[/\\]")


@dataclass(frozen=True)
class Run:
    """A run's record and its answers, ordered by prompt and sample."""

    folder: Path
    record: RunRecord
    answers: tuple[Answer, ...] = field(repr=False)

    @cached_property
    def answers_hash(self) -> str:
        return content_hash([(*answer.key, answer.text) for answer in self.answers])

    @cached_property
    def endings_hash(self) -> str:
        """How an answer ended bears on how it is read, and is no part of `answers_hash`."""
        return content_hash([answer.finish for answer in self.answers])

    @property
    def public_model(self) -> str:
        """The name for anything that may be passed on. Only run.json holds a checkpoint's path."""
        return public_name(self.record.model)

    @property
    def planned(self) -> int:
        return len(self.record.prompt_ids) * self.record.samples

    @property
    def finished(self) -> bool:
        return len(self.answers) == self.planned

    @property
    def cut_short(self) -> bool:
        """Whether sampling stopped early. An imported run has no planned size, so it never did."""
        return not self.finished and self.record.backend != FILE_BACKEND


class _Versioned(BaseModel):
    format_version: int


def public_name(model: str) -> str:
    """A path without its parents, and any other name as it is."""
    return last_part(model) if _PATH_START.match(model) else model


def last_part(model: str) -> str:
    """A hub id without its owner, or a path without its parents. "Llama w/ DPO" is neither."""
    if _PATH_START.match(model) or re.fullmatch(r"[\w.,:=+@-]+([/\\][\w.,:=+@-]+)+[/\\]?", model):
        return re.split(r"[/\\]", model.rstrip("/\\"))[-1] or model
    return model


def short_name(model: str) -> str:
    """A model's name, made safe as a folder name."""
    return re.sub(r"[^\w.-]+", "-", last_part(model)).strip(".-")[:80] or "model"


def model_family(model: str) -> str:
    """A model's name up to its size or variant: SmolLM2 for SmolLM2-135M-Instruct."""
    suffix = r"[-_]((\d+x)?\d+(\.\d+)?[mb]|instruct|chat|base|it|pt|medium|large|xl)([-_].*)?$"
    return re.sub(suffix, "", short_name(model), flags=re.IGNORECASE)


def is_run(folder: Path) -> bool:
    return (folder / RECORD_FILE).is_file()


def load_record(folder: Path) -> RunRecord:
    if not is_run(folder):
        inside = min((path.parent for path in folder.glob(f"*/{RECORD_FILE}")), default=None)
        raise HarnessError(
            f"{folder} is not a run: it has no {RECORD_FILE}. Name a folder that `harness eval` or "
            f"`harness score` wrote{f', such as {inside}' if inside else ''}."
        )
    version = read_record(_Versioned, folder / RECORD_FILE).format_version
    if version > FORMAT_VERSION:
        raise HarnessError(
            f"{folder} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade monoculture-harness."
        )
    return read_record(RunRecord, folder / RECORD_FILE)


def load_run(folder: Path) -> Run:
    """Read a run, a baseline or an entry, finished or not."""
    return gather_run(folder, load_record(folder), _stored_answers(folder))


def gather_run(folder: Path, record: RunRecord, found: Iterable[tuple[str, Answer]]) -> Run:
    """The run of these answers, each given with the place where it was found."""
    prompt_ids = set(record.prompt_ids)
    answers: dict[AnswerKey, Answer] = {}
    for where, answer in found:
        name = f"sample {answer.sample} of prompt {answer.prompt_id!r}"
        if answer.key in answers:
            raise HarnessError(f"{where} repeats {name}. Remove one of the two lines.")
        if answer.prompt_id not in prompt_ids or answer.sample >= record.samples:
            raise HarnessError(f"{where} holds {name}, which {RECORD_FILE} doesn't plan.")
        answers[answer.key] = answer
    return Run(folder, record, tuple(answers[key] for key in sorted(answers)))


def answer_line(answer: Answer) -> bytes:
    return answer.model_dump_json(exclude_defaults=True).encode() + b"\n"


def is_public_name(model: str) -> bool:
    """Whether it is a plain name or `org/name`, and so is no path or address."""
    plain = re.fullmatch(r"(\w[\w.-]*/)?[^/\\]+", model.replace("/ ", " ").replace(" w/", " "))
    return bool(plain) and not any(private_parts(model))


def publishable(run: Run) -> Run:
    """The run without the keys, folders and server addresses of the machine that made it."""
    record = run.record
    # A relative path looks like a hub id, but only a hub's model has a revision.
    keeps_name = is_public_name(record.model) and (
        record.revision or not Path(record.model).exists()
    )
    public = record.model_dump(mode="json") | {
        "model": record.model if keeps_name else short_name(record.model),
        "endpoint": None,
        "base": record.base if is_public_name(record.base or "") else None,
        "sent": {name: value for name, value in record.sent.items() if name != "model"},
    }
    builds = {build: redacted(build) for build in {answer.served_by for answer in run.answers}}
    answers = [a.model_copy(update={"served_by": builds[a.served_by]}) for a in run.answers]
    return Run(run.folder, RunRecord.model_validate(redacted(public)), tuple(answers))


def compressed_files(run: Run) -> dict[str, Content]:
    """The form that baselines and entries take. Equal runs give equal bytes."""
    answers = b"".join(map(answer_line, run.answers))
    return {COMPRESSED_ANSWERS_FILE: answers, RECORD_FILE: run.record}


def whole_lines(path: Path) -> Iterator[bytes]:
    """A file of answers without what a killed writer left of the last one.

    Only a line has a limit, so that no run can outgrow it. A file that inflates is limited whole.
    """
    with io.BytesIO(read_bounded(path)) if path.suffix == ".gz" else path.open("rb") as file:
        while line := file.readline(MAX_FILE_BYTES):
            if len(line) == MAX_FILE_BYTES:
                raise HarnessError(f"{path} has a line past the limit of {len(line) >> 20} MB.")
            if line.endswith(b"\n"):
                yield line
            elif _is_answer(line):
                yield line + b"\n"


def _is_answer(line: bytes) -> bool:
    try:
        Answer.model_validate_json(line)
    except ValueError:
        return False
    return True


def _stored_answers(folder: Path) -> Iterable[tuple[str, Answer]]:
    for path in (folder / COMPRESSED_ANSWERS_FILE, folder / ANSWERS_FILE):
        yield from answers_in(path)


def answers_in(path: Path) -> Iterable[tuple[str, Answer]]:
    try:
        yield from parse_answers(path, whole_lines(path) if path.exists() else ())
    except OSError as error:
        raise HarnessError(f"Cannot read {path}: {error.strerror}.") from error


def parse_answers(path: Path, lines: Iterable[bytes]) -> Iterable[tuple[str, Answer]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            where = f"{path}, line {number}"
            yield where, parse_record(Answer, line, where)


def model_owner(model: str) -> str | None:
    """The first half of a hub id."""
    found = re.fullmatch(r"(\w[\w.-]{0,199})/[^/]+", model)
    return found[1] if found else None
