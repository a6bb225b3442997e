"""Answers and texts that were made elsewhere, whatever they were asked."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.collecting.plan import MAX_ANSWERS
from harness.core.errors import HarnessError, suggestion
from harness.core.files import MAX_FILE_BYTES
from harness.core.rows import Row
from harness.importing.columns import Columns
from harness.importing.openai_batch import batch_said, is_batch
from harness.importing.shapes import Said, said_in
from harness.importing.sources import Data, DataSource
from harness.runs.records import MAX_TEXT_CHARACTERS

# Beside its text, a stored answer takes about this many bytes.
_BYTES_A_LINE = 100
_MOST_MODELS_NAMED = 8


@dataclass(frozen=True)
class ModelAnswers:
    """One model's answers, each with a `prompt` or a `prompt_id`."""

    answers: tuple[Said, ...]
    model: str | None
    marks: tuple[str, ...]
    """What a reader of the scores should know of how they came about."""
    path: Path | None


def read_row(row: Row, columns: Columns, token_limit: int | None = None) -> list[Said]:
    """Every answer in one row of any shape."""
    if is_batch(row) and "text" not in columns.named:
        return batch_said(row, token_limit)
    return said_in(columns.applied_to(row))


def read_texts(data: Data, columns: Mapping[str, str] | None = None) -> list[Said]:
    """Every answer in the data, or else each line of a file."""
    source = DataSource(data, Columns(columns or {}), plain=True)
    texts = []
    for said in _within_limits(source, _all_said(source)):
        if said.failure:
            raise HarnessError(f"{_failure(said)}, so it has no text. Remove it.")
        texts.append(said)
    return texts


def read_answers(
    data: Data,
    *,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    token_limit: int | None = None,
) -> ModelAnswers:
    """One model's answers to any prompts. Where the data name several, `model` chooses.

    A failed request is left out and marked, never kept as an empty answer. `token_limit` is where
    a batch's answers are cut, as an endpoint's would be.
    """
    source = DataSource(data, Columns(columns or {}))
    models: dict[str | None, None] = {}

    def is_chosen(said: Said) -> bool:
        return said.model == model or bool(said.failure and not said.model)

    def of_one_model() -> Iterator[Said]:
        for said in _all_said(source, token_limit):
            if not said.failure:
                models.setdefault(said.model)
            # Until the chosen model turns up, `model` may be a new name for the only one.
            if model is None or is_chosen(said) or (model not in models and len(models) <= 1):
                yield said

    found = list(_within_limits(source, of_one_model()))
    if model is not None and model in models:
        found = list(filter(is_chosen, found))
    elif len(models) > 1:
        raise _mixed(source, [name or "(unnamed)" for name in models], model)
    answers = sorted((s for s in found if not (s.failure or s.earlier)), key=lambda s: s.place)
    # A request that failed may have been sent again.
    done = {(said.prompt_id, said.sample) for said in answers if said.place and said.sample}
    failed = [s for s in found if s.failure and (s.prompt_id, s.sample) not in done]
    if not answers:
        raise HarnessError(
            f"Every request failed ({_failure(failed[0])}). Send them again."
            if failed
            else f"{source.name} holds no answers."
        )
    for said in answers:
        _check_answer(said)
    marks = _marks(answers, failed, sum(said.earlier for said in found))
    return ModelAnswers(tuple(answers), model or next(iter(models)), tuple(marks), source.path)


def _all_said(source: DataSource, token_limit: int | None = None) -> Iterator[Said]:
    for row in source.rows():
        yield from read_row(row, source.columns, token_limit)


def _within_limits(source: DataSource, found: Iterable[Said]) -> Iterator[Said]:
    size = 0
    for count, said in enumerate(found, 1):
        if len(said.text) > MAX_TEXT_CHARACTERS:
            raise HarnessError(
                f"{said.where} has {len(said.text):,} characters, past the limit of "
                f"{MAX_TEXT_CHARACTERS:,} in a text. Check for an unclosed quotation mark."
            )
        size += len(said.text.encode()) + _BYTES_A_LINE
        if count > MAX_ANSWERS or size > MAX_FILE_BYTES:
            raise HarnessError(
                f"{source.name} holds more than the limit of {MAX_ANSWERS:,} answers or "
                f"{MAX_FILE_BYTES >> 20} MB of them. Take a sample, or count a training set's "
                "topics with `harness trace`."
            )
        yield said


def _mixed(source: DataSource, names: list[str], asked: str | None) -> HarnessError:
    shown = ", ".join(repr(name[:100]) for name in names[:_MOST_MODELS_NAMED])
    more = " and others" * (len(names) > _MOST_MODELS_NAMED)
    missing = f" None is {asked!r}.{suggestion(asked, names)}" if asked else ""
    return HarnessError(
        f"{source.name} mixes the answers of {shown}{more}.{missing} "
        "Choose one with --model, or give each model a file of its own."
    )


def _check_answer(said: Said) -> None:
    if said.side:
        raise HarnessError(
            f"{said.where} is preference data, whose answers are not one model's. Name the column "
            "to read, as in --column text=chosen, or compare the two sides with `harness trace`."
        )
    if not (said.prompt or said.prompt_id):
        raise HarnessError(
            f"{said.where} has neither a prompt_id nor a prompt. "
            "Give one of them, or name its column with --column prompt=NAME."
        )


def _failure(said: Said) -> str:
    """Marks are published with a run, so this names no folder."""
    return f"{said.where.rpartition(', ')[2]}: {str(said.failure)[:200].rstrip('.')}"


def _marks(answers: list[Said], failed: list[Said], earlier: int) -> Iterator[str]:
    if failed:
        yield f"{len(failed):,} of the requests failed, and are left out ({_failure(failed[0])})."
    if reasoned := sum(said.reasoned for said in answers):
        yield f"The model reasoned before {reasoned:,} of its answers. Reasoning is not scored."
    if earlier:
        yield f"Each conversation's last answer is scored, and not the {earlier:,} before those."
