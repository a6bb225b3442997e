"""Reading topic counts that were made elsewhere."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harness.analysis.counts import TopicCounts
from harness.analysis.shifts import REFERENCE_CATEGORY
from harness.core.errors import HarnessError
from harness.core.rows import Row
from harness.core.tables import read_table
from harness.packs.taxonomy import normal_form
from harness.studies.suite import spelling

_NAMES = ("model", "family", "category", "prompt", "topic")
_COLUMNS = (*_NAMES, "mentions", "samples")


@dataclass
class _Tally:
    """One model's rows."""

    family: str
    style: str | None
    reading_error: float
    samples: dict[str, int] = field(default_factory=dict)
    mentions: dict[tuple[str, str], int] = field(default_factory=dict)


def read_counts(path: Path) -> list[TopicCounts]:
    """One record for each model. A model that is listed in two categories counts as two."""
    rows = read_table(path, _COLUMNS)
    if not rows:
        raise HarnessError(f"{path} holds no counts. Give a row for each model, prompt and topic.")
    # Names that differ only in how they were typed are one, and keep their first spelling.
    spelt: dict[str, dict[str, str]] = defaultdict(dict)
    spelt["category"][REFERENCE_CATEGORY] = REFERENCE_CATEGORY
    tallies: dict[tuple[str, str], _Tally] = {}
    for row in rows:
        model, family, category, prompt, topic = (_name(row, c, spelt[c]) for c in _NAMES)
        if (model, category) not in tallies:
            style = normal_form(str(row.cells.get("style") or "")) or None
            tallies[model, category] = _Tally(family, style, _reading_error(row))
        tally = tallies[model, category]
        if tally.family != family:
            raise HarnessError(
                f"{row.where} puts {model} in the family {family!r}, but an earlier line puts it "
                f"in {tally.family!r}. Keep one."
            )
        _add(tally, row, prompt, topic)
    topics = tuple(sorted(spelt["topic"].values()))
    models = [model for model, _ in tallies]
    return [
        _counts(
            path,
            f"{model} ({category})" if models.count(model) > 1 else model,
            category,
            tally,
            topics,
        )
        for (model, category), tally in tallies.items()
    ]


def _name(row: Row, column: str, spelt: dict[str, str]) -> str:
    cell = row.cells.get(column)
    name = " ".join(unicodedata.normalize("NFC", "" if cell is None else str(cell)).split())
    if not name:
        raise HarnessError(f"{row.where} has no {column}. Fill it in, or remove the line.")
    return spelt.setdefault(spelling(name) if column == "category" else normal_form(name), name)


def _whole(row: Row, column: str) -> int:
    """50.0 and 5e+01 are fifty, but 1.000 and 1,000 could each be one or a thousand."""
    text = str(row.cells.get(column, "")).strip()
    if found := re.fullmatch(r"\+?(\d{1,9})([.,]0{1,2})?", text):
        return int(found[1])
    if re.fullmatch(r"\d(\.\d+)?[eE]\+?0?[0-8]", text) and float(text).is_integer():
        return int(float(text))
    raise HarnessError(
        f"{row.where} has {text[:40]!r} under {column}. "
        "Write a count of answers: a whole number, with no thousands separator."
    )


def _reading_error(row: Row) -> float:
    text = str(row.cells.get("reading_error") or 0).strip() or "0"
    if not re.fullmatch(r"\d([.,]\d+)?([eE](-\d+|\+0+))?", text):
        raise HarnessError(
            f"{row.where} has {text[:40]!r} under reading_error. "
            "Write a number of log odds such as 0.1, or leave it empty."
        )
    return float(text.replace(",", "."))


def _add(tally: _Tally, row: Row, prompt: str, topic: str) -> None:
    mentions, samples = _whole(row, "mentions"), _whole(row, "samples")
    if mentions > samples:
        raise HarnessError(
            f"{row.where} has {mentions} mentions in {samples} samples. "
            "Count the answers that mention the topic, not the keywords."
        )
    if (prompt, topic) in tally.mentions:
        raise HarnessError(
            f"{row.where} repeats {topic!r} for this model and prompt. Remove one of the lines."
        )
    if tally.samples.setdefault(prompt, samples) != samples:
        raise HarnessError(
            f"{row.where} has {samples} samples, but an earlier line for this model and prompt has "
            f"{tally.samples[prompt]}. All topics are counted in the same answers, so correct one."
        )
    tally.mentions[prompt, topic] = mentions


def _counts(
    path: Path, model: str, category: str, tally: _Tally, topics: tuple[str, ...]
) -> TopicCounts:
    prompts = tuple(tally.samples)
    try:
        mentions = [[tally.mentions[prompt, topic] for topic in topics] for prompt in prompts]
    except KeyError as error:
        # Taking a missing line for zero would show a mistyped topic as a suppressed one.
        prompt, topic = error.args[0]
        raise HarnessError(
            f"{path} has no line for {model}, prompt {prompt!r} and topic {topic!r}. "
            "Give every topic a line, with 0 mentions where there were none."
        ) from error
    samples = np.array([tally.samples[prompt] for prompt in prompts])
    named = model, tally.family, category, prompts, topics
    return TopicCounts(*named, np.array(mentions), samples, tally.style, tally.reading_error)
