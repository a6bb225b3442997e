"""What a row says that a model answered, whichever shape the row has."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os.path import commonprefix
from typing import Any, Literal

from harness.core.errors import HarnessError
from harness.core.records import storable
from harness.core.rows import Row
from harness.endpoints.dialect import FINISHES
from harness.importing import columns
from harness.importing.conversations import (
    Turn,
    content_text,
    is_conversation,
    listed,
    templated_turns,
    turns,
)
from harness.runs.records import Finish, Style
from harness.sampling.reasoning import holds_reasoning, without_reasoning

Side = Literal["chosen", "rejected"]
SIDES: tuple[Side, ...] = ("chosen", "rejected")

_FINISHES: dict[str, Finish] = {
    **FINISHES,
    **dict.fromkeys(["filtered", "safety", "recitation", "refusal"], "filtered"),
    "max_output_tokens": "length",
}
_FAILED = ("error", "abort")
_LIST_OF_MESSAGES = re.compile(r"""\[\s*\{\s*["'](role|from|content|value)["']""")


@dataclass(frozen=True, slots=True)
class Said:
    """One answer without its reasoning, and what its row says of it."""

    where: str
    text: str
    prompt: str | None = None
    prompt_id: str | None = None
    system_prompt: str | None = None
    finish: Finish | None = None
    model: str | None = None
    style: Style | None = None
    sample: str | None = None
    """The row's own name for it, which is only checked for repeats."""
    place: tuple[int, ...] = ()
    """Its order among its prompt's answers, in a file whose lines come in any order."""
    tokens: int | None = None
    served_by: str | None = None
    side: Side | None = None
    earlier: bool = False
    """Whether the conversation has a later answer."""
    reasoned: bool = False
    failure: str | None = None
    """Why the request gave no answer. It is then no answer at all, not an empty one."""


def said_in(row: Row) -> list[Said]:
    """Every answer in the row, and at least one: a row that has none is an error."""
    cells = row.cells
    reason = _first(cells, columns.FINISHES)
    blank = Said(
        row.where,
        "",
        prompt_id=_name(cells.get("prompt_id")),
        model=_model(cells),
        sample=_name(cells.get("sample")),
        place=tuple(cells["place"]) if isinstance(cells.get("place"), list) else (),
    )
    if str(reason).strip().lower() in _FAILED:
        return [replace(blank, failure=str(cells.get("error") or reason))]
    found = list(_answers(row, blank))
    if not found:
        raise HarnessError(f"{row.where} has no turn of the assistant's. Remove the row.")
    reasons = reason if isinstance(reason, list) else [reason] * len(found)
    if len(reasons) != len(found):
        raise HarnessError(f"{row.where} has {len(found)} answers, but {len(reasons)} endings.")
    return [_finished(*pair) for pair in zip(found, reasons, strict=True)]


def _finished(said: Said, reason: Any) -> Said:
    ending = str(reason).strip().lower()
    return replace(
        said,
        text=storable(without_reasoning(said.text)),
        finish=_FINISHES.get(ending),
        reasoned=holds_reasoning(said.text),
        failure=ending if ending in _FAILED else None,
    )


def _answers(row: Row, blank: Said) -> Iterator[Said]:
    cells, asked = row.cells, _asked(row)
    column = _answer_column(row, asked)
    if column in SIDES:
        yield from _preferences(row, blank, asked)
        return
    cell = _cell(cells, column)
    if column in columns.CONVERSATIONS:
        yield from _spoken(blank, [], turns(cell, row.where))
    elif column == "text" and isinstance(cell, str) and (found := _templated(blank, asked, cell)):
        yield from found
    else:
        # TRL's unpaired preferences.
        label = str(cells.get("label")).lower() if column == "completion" else None
        blank = replace(blank, side=SIDES[label == "false"] if label in ("true", "false") else None)
        is_one = not isinstance(cell, list) or (cell and isinstance(cell[0], dict))
        for place, each in enumerate([cell] if is_one else cell):
            numbered = replace(blank, sample=None) if place else blank
            yield from _spoken(numbered, asked, _answer_turns(each, row, column))


def _templated(blank: Said, asked: list[Turn], text: str) -> list[Said]:
    """The answers in a text that is a whole conversation.

    A base model's answer can look like one, so it must hold any prompt that the row gives.
    """
    found = list(_spoken(blank, [], templated_turns(text) or []))
    if asked:
        return found if any(asked[-1].text.strip() in (s.prompt or "") for s in found) else []
    return [] if blank.prompt_id else found


def _answer_column(row: Row, asked: list[Turn]) -> str:
    cells = row.cells
    others = [name for name in columns.ANSWERS if cells.get(name) is not None]
    if not cells.keys().isdisjoint(SIDES) and _first(cells, SIDES) is not None:
        others = ["chosen"]
    elif not others:
        others = [name for name in columns.CONVERSATIONS if cells.get(name) is not None][:1]
    text = cells.get("text")
    # Beside the parts of a row, `text` is often all of them in a template.
    is_whole = isinstance(text, str) and others and asked and asked[-1].text[:100] in text
    if text is not None and not is_whole:
        return "text"
    if is_whole and not any(_holds(str(text), _cell(cells, name)) for name in others):
        return "text"
    if len(others) > 1:
        raise HarnessError(
            f"{row.where} has both {others[0]!r} and {others[1]!r}. {columns.COLUMN_REMEDY}"
        )
    if column := next(
        (name for name in (*others, "text", *columns.ANSWERS) if name in cells), None
    ):
        return column
    if others:
        return others[0]
    raise HarnessError(
        f"{row.where} has no `text`. Its columns are {columns.column_list(row)}. "
        + columns.COLUMN_REMEDY
    )


def _holds(text: str, cell: Any) -> bool:
    if is_conversation(cell):
        last = turns(cell, "")[-1]
        cell = last.text if last.speaker == "assistant" else None
    return isinstance(cell, str) and cell.strip() in text


def _asked(row: Row) -> list[Turn]:
    """The turns before the answer."""
    cells = row.cells
    system = _first(cells, ("system_prompt", "system"))
    opening = [Turn("system", system)] if isinstance(system, str) else []
    for name in (*columns.PROMPTS, *columns.CONVERSATIONS):
        cell = _cell(cells, name)
        if is_conversation(cell):
            found = turns(cell, row.where)
            while name in columns.CONVERSATIONS and found and found[-1].speaker == "assistant":
                found.pop()
            return opening + found
        if name in columns.PROMPTS and isinstance(cell, str | int) and str(cell).strip():
            extra = cells.get("input") if name == "instruction" else None
            return [*opening, Turn("user", f"{cell}\n\n{extra}" if extra else str(cell))]
    return []


def _preferences(row: Row, blank: Said, asked: list[Turn]) -> Iterator[Said]:
    """What both sides start with is the prompt, where the row doesn't give that apart."""
    cells = [_cell(row.cells, side) for side in SIDES]
    sides = [_answer_turns(cell, row, side) for cell, side in zip(cells, SIDES, strict=True)]
    if not asked and all(isinstance(cell, str) for cell in cells):
        chosen, rejected = map(templated_turns, cells)
        if chosen and rejected:
            sides = [chosen, rejected]
        else:
            # The prompt ends with a sentence, as both answers may open with the same words.
            shared = re.match(r".*[.?!:\n]\s", commonprefix(cells), re.DOTALL)  # noqa: RUF071
            cut = shared.end() if shared else 0
            asked = [Turn("user", cells[0][:cut])] if cut else []
            sides = [[Turn("assistant", cell[cut:])] for cell in cells]
    pairs = enumerate(zip(sides[0][:-1], sides[1][:-1], strict=False))
    start = next((n for n, (a, b) in pairs if a != b), min(map(len, sides)) - 1)
    for side, spoken in zip(SIDES, sides, strict=True):
        yield from _spoken(replace(blank, side=side), [*asked, *spoken[:start]], spoken[start:])


def _answer_turns(cell: Any, row: Row, column: str) -> list[Turn]:
    if is_conversation(cell):
        return turns(cell, row.where)
    parts = cell if isinstance(cell, list) else ()
    is_content = all(isinstance(part, dict) and "type" in part for part in parts)
    text = content_text(cell) if is_content else None
    if text is None or (column in columns.LISTS and cell is row.cells[column]):
        wanted = "list of strings" if column in columns.LISTS else "string"
        raise HarnessError(
            f'{row.where} has no {wanted} under `{column}`. An empty answer is ""; '
            "remove the line if its request failed."
        )
    return [Turn("assistant", text)]


def _spoken(blank: Said, before: list[Turn], spoken: list[Turn]) -> Iterator[Said]:
    """The assistant's turns among `spoken`, each with the question that it follows."""
    heard: dict[str, str] = {turn.speaker: storable(turn.text) for turn in before}
    left = sum(turn.speaker == "assistant" for turn in spoken)
    for turn in spoken:
        if turn.speaker != "assistant":
            heard[turn.speaker] = storable(turn.text)
            continue
        left -= 1
        yield replace(
            blank,
            text=turn.text,
            prompt=heard.get("user"),
            system_prompt=heard.get("system"),
            earlier=left > 0,
        )


def _cell(cells: dict[str, Any], column: str) -> Any:
    """A list in a CSV file is a string."""
    cell = cells.get(column)
    if not isinstance(cell, str):
        return cell
    spelt = column in columns.LISTS or (column != "text" and _LIST_OF_MESSAGES.match(cell))
    return listed(cell) if spelt else cell


def _first(cells: dict[str, Any], names: Iterable[str]) -> Any:
    return next((cells[name] for name in names if cells.get(name) not in (None, "")), None)


def _name(cell: Any) -> str | None:
    return storable(str(cell).strip()) or None if isinstance(cell, str | int | float) else None


def _model(cells: dict[str, Any]) -> str | None:
    model = _name(_first(cells, columns.MODELS))
    versions = [(name, _name(cells.get(name))) for name in columns.VERSIONS if name in cells]
    tags = [f"{name}-{tag}" if tag.isdigit() else tag for name, tag in versions if tag]
    return "@".join(filter(None, [model, *tags])) or None
