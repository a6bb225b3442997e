"""The CSV tables: numbers in full, and text that no spreadsheet takes for a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import cache

from harness.analysis.counts import TopicCounts
from harness.analysis.shifts import Shift
from harness.core.csv_rows import guarded
from harness.core.errors import printable
from harness.scoring.mentions import Reading

CellValue = str | float | int | bool | None
CsvRow = dict[str, CellValue]

SPREAD_COLUMNS = ("model", "prompt", "spread")
_RELATIVE = {"relative": "value", "relative_low": "low", "relative_high": "high"}


def csv_text(rows: Iterable[CsvRow], columns: Sequence[str] = ()) -> str:
    """What is undefined is left empty. All text is quoted, so a semicolon starts no new cell.

    `columns` are the header of a table that has no rows.
    """
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    inert = cache(lambda text: guarded(printable(text)))  # A few names fill most cells.
    for row in rows:
        if not file.tell():
            file.write(",".join(row) + "\n")
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in row.values()])
    return file.getvalue() or ",".join(columns) + "\n"


def shift_columns(kind: type[Shift], *leading: str) -> list[str]:
    return [*leading, *(name for name in kind.model_fields if name not in _RELATIVE), *_RELATIVE]


def shift_rows(shifts: Iterable[Shift], **leading: str) -> list[CsvRow]:
    return [
        {
            **leading,
            **shift.model_dump(exclude={"relative"}),
            **{column: getattr(shift.relative, part) for column, part in _RELATIVE.items()},
        }
        for shift in shifts
    ]


def count_rows(counts: TopicCounts) -> list[CsvRow]:
    """In the columns that `harness study --counts` reads."""
    return [
        {
            "model": counts.model,
            "family": counts.family,
            "category": counts.category,
            "prompt": prompt,
            "topic": topic,
            "mentions": mentions,
            "samples": samples,
            "win_rate": mentions / samples if samples else None,
            "style": counts.style,
            "reading_error": counts.reading_error,
        }
        for prompt, row, samples in zip(
            counts.prompts, counts.mentions.tolist(), counts.samples.tolist(), strict=True
        )
        for topic, mentions in zip(counts.topics, row, strict=True)
    ]


def spread_rows(name: str, reading: Reading, prompt_ids: tuple[str, ...]) -> list[CsvRow]:
    return [
        dict(zip(SPREAD_COLUMNS, (name, prompt_id, spread.value), strict=True))
        for prompt_id, spread in zip(prompt_ids, reading.spreads(prompt_ids), strict=True)
    ]
