"""What the columns of outside data are called."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.core.errors import HarnessError, suggestion
from harness.core.rows import Row, column_name

COLUMN_REMEDY = "Name the column of answers with --column text=NAME."

LISTS = ("texts", "responses", "completions", "outputs", "answers", "generations")
"""Columns with several answers in a cell."""
ANSWERS = ("completion", "response", "output", "generation", *LISTS)
"""Not `answer`, which in most test sets is the right answer and not the model's."""
CONVERSATIONS = ("messages", "conversations", "conversation")
PROMPTS = ("prompt", "instruction", "question", "query", "input")
FINISHES = ("finish", "finish_reason", "stop_reason", "done_reason")
MODELS = ("model", "model_name", "model_id", "generator")
VERSIONS = ("checkpoint", "revision", "step")
"""These tell apart models of one name."""

_SOURCES_OF_TEXT = ("text", *ANSWERS, *CONVERSATIONS, "chosen", "rejected")
_ROLES = ("text", "prompt", "prompt_id", "messages", "chosen", "rejected", "model", "finish")


@dataclass(frozen=True)
class Columns:
    """The user's own names: for each role, a column, or a path into one such as `reply.text`."""

    named: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for role in self.named:
            if role not in _ROLES:
                raise HarnessError(
                    f"A column can't be named for {role!r}.{suggestion(role, _ROLES)} "
                    f"Write ROLE=NAME, where ROLE is one of {', '.join(_ROLES)}."
                )

    @property
    def headers(self) -> list[tuple[str]]:
        """A CSV file's header has one of these."""
        own = [
            (column_name(name),) for role, name in self.named.items() if role in _SOURCES_OF_TEXT
        ]
        return own or [(name,) for name in _SOURCES_OF_TEXT]

    def applied_to(self, row: Row) -> Row:
        """The row under our names. Once the answers are named, no other column stands for them."""
        if not self.named:
            return row
        replaced = (
            set() if self.named.keys().isdisjoint(_SOURCES_OF_TEXT) else set(_SOURCES_OF_TEXT)
        )
        if "text" in self.named:
            replaced -= set(CONVERSATIONS)  # They may still hold the prompt.
        if "model" in self.named:
            replaced |= set(VERSIONS)
        replaced |= set(map(column_name, self.named.values()))
        kept = {name: cell for name, cell in row.cells.items() if name not in replaced}
        return Row(row.where, kept | {role: _cell(row, name) for role, name in self.named.items()})


def _cell(row: Row, name: str) -> Any:
    if column_name(name) in row.cells:
        return row.cells[column_name(name)]
    first, *steps = name.split(".")
    try:
        cell = row.cells[column_name(first)]
        for step in steps:
            cell = cell[int(step) if isinstance(cell, list) else step]
    except (LookupError, TypeError, ValueError) as error:
        raise HarnessError(
            f"{row.where} has no {name!r}. Its columns are {column_list(row)}."
        ) from error
    return cell


def column_list(row: Row) -> str:
    return ", ".join(name[:40] for name in list(row.cells)[:20]) or "none"
