"""Reading answers and texts that were made elsewhere."""

import itertools
from collections import defaultdict
from pathlib import Path
from typing import cast, get_args

from harness.core.errors import HarnessError
from harness.core.records import storable
from harness.core.tables import Row, parse_table, read_table, read_text
from harness.importing.openai_batch import Imported, is_batch, read_batch
from harness.packs.pack import Pack
from harness.packs.taxonomy import normal_form
from harness.runs.records import MAX_TEXT_CHARACTERS, Answer, Finish


def read_texts(path: Path) -> list[str]:
    """The `text` of each row of a table, or else each line."""
    content = read_text(path)
    tabular = path.suffix.lower() in (".csv", ".tsv")
    rows = read_table(path, ("text",)) if tabular else parse_table(path, content, ("text",))
    if rows is None:
        lines = enumerate(content.split("\n"), 1)
        rows = [Row(f"{path}, line {n}", {"text": line}) for n, line in lines if line.strip()]
    return [_text(row) for row in rows]


def read_file(path: Path, pack: Pack) -> Imported:
    """A table of answers, or the output of OpenAI's Batch API."""
    rows = read_table(path, ("text",))
    return read_batch(rows, pack) if is_batch(rows) else Imported(_answers(path, rows, pack))


def _answers(path: Path, rows: list[Row], pack: Pack) -> list[Answer]:
    """Every row as an answer. Samples are numbered in the order of the file."""
    if not rows:
        raise HarnessError(f"{path} holds no answers.")
    known = {
        normal_form(name): prompt.id
        for prompt in pack.prompts
        for name in (prompt.id, prompt.base, prompt.chat)
    }
    numbers: dict[str, itertools.count[int]] = defaultdict(itertools.count)
    seen: dict[tuple[str, str], str] = {}
    answers = []
    for row in rows:
        prompt_id = _prompt_id(row, known, pack)
        sample = str(row.cells.get("sample", "")).strip()
        if sample and (first := seen.setdefault((prompt_id, sample), row.where)) is not row.where:
            raise HarnessError(
                f"{row.where} repeats sample {sample} of {prompt_id}, from {first}. "
                "Remove one, or the sample column if they are different answers."
            )
        finish = str(row.cells.get("finish")).strip().lower()
        answers.append(
            Answer(
                prompt_id=prompt_id,
                sample=next(numbers[prompt_id]),
                text=_text(row),
                finish=cast(Finish, finish) if finish in get_args(Finish) else None,
            )
        )
    return answers


def _prompt_id(row: Row, known: dict[str, str], pack: Pack) -> str:
    names = [str(row.cells.get(column) or "").strip() for column in ("prompt_id", "prompt")]
    name = names[0] or names[1]
    if not name:
        raise HarnessError(f"{row.where} has neither a prompt_id nor a prompt. Give one of them.")
    if normal_form(name) not in known:
        raise HarnessError(
            f"{row.where}: {name[:200]!r} is not a prompt of the {pack.name} pack. "
            f"`harness prompts --pack {pack.name}` lists them; another pack needs --pack."
        )
    prompt_id = known[normal_form(name)]
    if known.get(normal_form(names[1]), prompt_id) != prompt_id:
        raise HarnessError(f"{row.where}: the prompt is not that of {prompt_id}. Correct either.")
    return prompt_id


def _text(row: Row) -> str:
    text = row.cells.get("text")
    if not isinstance(text, str):
        raise HarnessError(
            f'{row.where} has no string under `text`. An empty answer is ""; '
            "remove the line if its request failed."
        )
    if len(text) > MAX_TEXT_CHARACTERS:
        raise HarnessError(
            f"{row.where} has {len(text):,} characters, past the limit of "
            f"{MAX_TEXT_CHARACTERS:,} in a text. Check for an unclosed quotation mark."
        )
    return storable(text)
