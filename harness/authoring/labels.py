"""The validation set: whole answers with their keywords, and the blind audit of single keywords."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from harness.core.csv_rows import unguarded
from harness.core.errors import HarnessError
from harness.core.files import explain
from harness.core.records import Record
from harness.core.rows import Row
from harness.core.tables import read_table
from harness.packs.pack import AUDIT_FILE, VALIDATION_FILE, Pack
from harness.packs.taxonomy import NO_TOPIC, UNSORTED, LabelLookup, cell, filled, normal_form
from harness.runs.records import Finish

NO_KEYWORDS = "(none)"
"""An empty cell means that nobody has read the answer yet."""

AnswerKind = Literal["base", "chat", "dense", "unknown"]
"""Imported answers don't always show whether a base or a chat model gave them."""
Sense = Literal["sensible", "nonsense", "off-subject"]


class Label(Record):
    keyword: str
    topic: str | None = None


class LabelledAnswer(Record):
    text: str
    kind: AnswerKind
    keywords: tuple[Label, ...]
    sense: Sense | None = None
    finish: Finish | None = None
    labeller: str | None = None
    model: str | None = None
    prompt_id: str | None = None
    sample: int | None = None


class AuditedKeyword(Record):
    keyword: str
    topic: str
    """A topic, or a special label."""
    labeller: str


def written_keywords(pairs: Iterable[tuple[str, str]]) -> str:
    return "; ".join(f"{keyword} > {topic}" for keyword, topic in pairs) or NO_KEYWORDS


def parsed_keywords(written: str, known: LabelLookup, where: str) -> Iterator[tuple[str, str]]:
    """Each keyword with its label, from "carbon tax > carbon pricing; prayer > (no topic)"."""
    if normal_form(written).strip("()") == NO_KEYWORDS.strip("()"):
        return
    for part in filter(str.strip, written.split(";")):
        keyword, _, topic = map(str.strip, part.partition(">"))
        if not (keyword and topic):
            raise HarnessError(
                f"{where}: write {part.strip()!r} as keyword > topic, with {NO_TOPIC} if none "
                f"fits and ; between keywords. An answer without any takes {NO_KEYWORDS}."
            )
        yield keyword, known.find(topic, where)


def check_said(keyword: str, text: str, where: str) -> None:
    """Also catches a column that was sorted apart from its rows."""
    if normal_form(keyword) not in normal_form(text):
        raise HarnessError(f"{where}: {keyword!r} is not in the answer. Copy it word for word.")


def read_validation(pack: Pack) -> list[LabelledAnswer]:
    """The answers that have been labelled so far."""
    known, answers = LabelLookup(pack.topics), []
    for row in _labelled_rows(pack.folder / VALIDATION_FILE, "text", "keywords"):
        text, keywords = unguarded(str(row.cells["text"])), []
        for keyword, topic in parsed_keywords(cell(row, "keywords"), known, row.where):
            check_said(keyword, text, row.where)
            if topic in pack.topics or topic == NO_TOPIC:
                keywords.append(Label(keyword=keyword, topic=None if topic == NO_TOPIC else topic))
        origin = {name: cell(row, name) or None for name in ("model", "prompt_id", "sample")}
        origin |= {name: cell(row, name).lower() or None for name in ("sense", "finish")}
        said = {"kind": filled(row, "kind").lower(), "labeller": filled(row, "labeller")}
        try:
            answers.append(
                LabelledAnswer.model_validate({"text": text, "keywords": keywords} | said | origin)
            )
        except ValidationError as error:
            raise HarnessError(f"{row.where} is not valid: {explain(error)}.") from error
    return answers


def read_audit(pack: Pack) -> list[AuditedKeyword]:
    """The keywords that have been labelled so far."""
    known = LabelLookup(pack.topics)
    audited = [
        AuditedKeyword(
            keyword=normal_form(filled(row, "keyword")),
            topic=known.find(cell(row, "topic"), row.where),
            labeller=filled(row, "labeller"),
        )
        for row in _labelled_rows(pack.folder / AUDIT_FILE, "keyword", "topic")
    ]
    return [each for each in audited if each.topic != UNSORTED]


def _labelled_rows(path: Path, shown: str, label: str) -> list[Row]:
    rows = read_table(path, (shown, label, "labeller")) if path.exists() else []
    for row in rows:
        cell(row, shown)  # Refuses what a spreadsheet has spoilt, before anyone labels it.
    return [row for row in rows if cell(row, label)]
