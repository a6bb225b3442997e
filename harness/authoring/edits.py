"""A curator's changes. Each is saved at once, and the validation set follows it."""

from collections.abc import Collection, Mapping, Sequence
from textwrap import shorten

from harness.authoring.labels import check_said, parsed_keywords, written_keywords
from harness.authoring.sheets import Cells, Sheets, editing
from harness.core.errors import HarnessError
from harness.packs.pack import Pack
from harness.packs.taxonomy import NO_TOPIC, UNSORTED, Labels, normal_form


def add_topic(pack: Pack, name: str, definition: str, keywords: Collection[str] = ()) -> None:
    """With keywords of another topic, this splits it."""
    with editing(pack, f"Add the topic {name}") as sheets:
        name = _define(sheets, name, definition, {})
        _place(sheets, keywords, name)


def rename_topic(pack: Pack, topic: str, name: str, definition: str) -> None:
    with editing(pack, f"Rename or redefine {topic}") as sheets:
        topic = _topic(sheets, topic)
        old = sheets.topics[topic]
        others = Sheets({n: r for n, r in sheets.topics.items() if n != topic}, {}, [], [])
        name = _define(others, name, definition, old)
        _relabel(sheets, {topic: name})
        sheets.topics = others.topics


def merge_topics(pack: Pack, topics: Sequence[str], into: str) -> None:
    """Merging into a special label drops the topics."""
    with editing(pack, f"Put {', '.join(topics)} under {into}") as sheets:
        into = Labels(sheets.topics).find(into, "Cannot merge")
        gone = {_topic(sheets, topic) for topic in topics} - {into}
        _relabel(sheets, dict.fromkeys(gone, into))
        for topic in gone:
            del sheets.topics[topic]


def move_keywords(pack: Pack, keywords: Collection[str], label: str) -> None:
    """Keywords that the pack lacks are added, so this also takes ones that no model said."""
    counted = f"{len(keywords):,} keywords" if len(keywords) != 1 else next(iter(keywords))
    with editing(pack, f"Put {counted} under {label}") as sheets:
        _place(sheets, keywords, Labels(sheets.topics).find(label, "Cannot move"))


def label_keyword(pack: Pack, keyword: str, label: str, labeller: str) -> None:
    with editing(pack, f"Audit {keyword}") as sheets:
        rows = [row for row in sheets.audit if row["keyword"] == keyword]
        _label(rows, "topic", Labels(sheets.topics).find(label, keyword), labeller)


def label_answer(pack: Pack, text: str, keywords: Mapping[str, str], labeller: str) -> None:
    """`keywords` gives each keyword of the answer its topic."""
    with editing(pack, f"Label “{shorten(text, 50, placeholder='…')}”") as sheets:
        for keyword in keywords:
            check_said(keyword, text, "Not saved")
            if set(keyword) & set(";>"):
                raise HarnessError(f"Not saved: a keyword can't hold ; or >, as {keyword!r} does.")
        written = written_keywords(keywords.items())
        pairs = parsed_keywords(written, Labels(sheets.topics), "Not saved")
        rows = [row for row in sheets.answers if row["text"] == text]
        _label(rows, "keywords", written_keywords(pairs), labeller)


def _label(rows: list[Cells], column: str, label: str, labeller: str) -> None:
    """The rows may have changed since they were shown, in another tab or in a spreadsheet."""
    if not (labeller := labeller.strip()):
        raise HarnessError("Say who is labelling first. The pack's card names them.")
    if not rows:
        raise HarnessError("Not saved: that row has been edited or removed meanwhile.")
    own = [row for row in rows if not row[column] or row["labeller"].strip() == labeller]
    if not own:
        raise HarnessError(f"Not saved: {rows[0]['labeller']} has labelled that row meanwhile.")
    for row in own:
        row |= {column: label, "labeller": labeller}


def _topic(sheets: Sheets, typed: str) -> str:
    topic = Labels(sheets.topics).find(typed, "Cannot change it")
    if topic not in sheets.topics:
        raise HarnessError(f"{topic} is not a topic. Move its keywords instead.")
    return topic


def _define(sheets: Sheets, name: str, definition: str, row: dict[str, str]) -> str:
    name, definition = " ".join(name.split()), " ".join(definition.split())
    if not (name and definition):
        raise HarnessError("A topic needs a name and a definition.")
    if taken := Labels(sheets.topics).spellings.get(normal_form(name)):
        raise HarnessError(f"{taken} exists already. Merge into it, or choose another name.")
    sheets.topics[name] = row | {"topic": name, "definition": definition}
    return name


def _place(sheets: Sheets, keywords: Collection[str], label: str) -> None:
    for keyword in filter(None, map(normal_form, keywords)):
        sheets.references.setdefault(keyword, {"keyword": keyword})["topic"] = label


def _relabel(sheets: Sheets, changes: Mapping[str, str]) -> None:
    for row in sheets.references.values():
        row["topic"] = changes.get(row["topic"], row["topic"])
    # Someone did look at these, and found a solution.
    changes = {old: NO_TOPIC if new == UNSORTED else new for old, new in changes.items()}
    for row in sheets.audit:
        row["topic"] = changes.get(row["topic"], row["topic"])
    known = Labels(sheets.topics)
    for row in sheets.answers:
        if row["keywords"]:
            pairs = parsed_keywords(row["keywords"], known, "")
            row["keywords"] = written_keywords((word, changes.get(t, t)) for word, t in pairs)
