"""The CSV tables: numbers in full, and text that no spreadsheet takes for a formula."""

import csv
import io
from collections.abc import Iterable
from functools import cache

from harness.analysis.counts import TopicCounts
from harness.analysis.shifts import Shift
from harness.core.csv_rows import guarded
from harness.core.errors import printable
from harness.scoring.mentions import Reading

CellValue = str | float | int | bool | None
CsvRow = dict[str, CellValue]


def csv_text(rows: Iterable[CsvRow]) -> str:
    """What is undefined is left empty. All text is quoted, so a semicolon starts no new cell."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    inert = cache(lambda text: guarded(printable(text)))  # A few names fill most cells.
    for row in rows:
        if not file.tell():
            file.write(",".join(row) + "\n")
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in row.values()])
    return file.getvalue()


def shift_rows(shifts: Iterable[Shift], **leading: str) -> list[CsvRow]:
    return [
        {
            **leading,
            **shift.model_dump(exclude={"relative"}),
            "relative": shift.relative.value,
            "relative_low": shift.relative.low,
            "relative_high": shift.relative.high,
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
        {"model": name, "prompt": prompt_id, "spread": spread.value}
        for prompt_id, spread in zip(prompt_ids, reading.spreads(prompt_ids), strict=True)
    ]
