"""A curator's changes. Each is saved at once, and the validation set follows it.

`seen` is the tables as the curator saw them. A change to what has changed since is refused.
"""

from collections.abc import Collection, Mapping, Sequence
from textwrap import shorten

from harness.authoring.changes import Change, Place
from harness.authoring.labels import check_said, parsed_keywords, written_keywords
from harness.authoring.sheets import Sheets, editing, read_sheets, refuse_unseen
from harness.authoring.tables import SheetRow
from harness.core.errors import HarnessError
from harness.packs.pack import Pack
from harness.packs.taxonomy import NO_TOPIC, TOPICS_FILE, UNSORTED, LabelLookup, normal_form
from harness.report.wording import listed


def add_topic(
    pack: Pack,
    name: str,
    definition: str,
    keywords: Collection[str] = (),
    seen: Sheets | None = None,
) -> None:
    """With keywords of another topic, this splits it."""
    with editing(pack, f"Add the topic {name}", seen) as sheets:
        name = _define(sheets, name, definition, {})
        _place(sheets, keywords, name)


def rename_topic(
    pack: Pack, topic: str, name: str, definition: str, seen: Sheets | None = None
) -> None:
    """A name or definition that the curator left alone stays as it is now, whoever changed it."""
    description = f"Redefine {topic}" if name == topic else f"Rename {topic} to {name}"
    with editing(pack, description) as sheets:
        found = _topic(sheets, topic)
        old = sheets.topics[found]
        now, shown = old["definition"], (seen.topics[topic] if seen else old)["definition"]
        if definition.split() == shown.split():
            definition = now
        elif now not in (shown, definition):
            refuse_unseen([Change(Place(TOPICS_FILE, found, 0, "definition"), shown, now)])
        others = Sheets({n: r for n, r in sheets.topics.items() if n != found}, {}, [], [])
        name = _define(others, found if name == topic else name, definition, old)
        _relabel(sheets, {found: name})
        sheets.topics = others.topics


def merge_topics(pack: Pack, topics: Sequence[str], into: str, seen: Sheets | None = None) -> None:
    """Merging into a special label drops the topics."""
    with editing(pack, f"Put {', '.join(topics)} under {into}", seen) as sheets:
        into = LabelLookup(sheets.topics).find(into, "Cannot merge")
        gone = {_topic(sheets, topic) for topic in topics} - {into}
        _relabel(sheets, dict.fromkeys(gone, into))
        for topic in gone:
            del sheets.topics[topic]


def move_keywords(
    pack: Pack, keywords: Collection[str], label: str, seen: Sheets | None = None
) -> None:
    """Keywords that the pack lacks are added."""
    counted = f"{len(keywords):,} keywords" if len(keywords) != 1 else next(iter(keywords))
    with editing(pack, f"Put {counted} under {label}", seen) as sheets:
        _place(sheets, keywords, LabelLookup(sheets.topics).find(label, "Cannot move"))


def add_keywords(pack: Pack, keywords: Collection[str], label: str) -> str:
    """Those that have a label keep it. Gives the sentences that say so."""
    sheets = read_sheets(pack)
    typed = dict.fromkeys(filter(None, map(normal_form, keywords)))
    labels = {k: sheets.references.get(k, {}).get("topic", UNSORTED) for k in typed}
    new = [keyword for keyword in typed if labels[keyword] == UNSORTED]
    move_keywords(pack, new, label, sheets)
    kept = [f"“{keyword}” under {old}" for keyword, old in labels.items() if old != UNSORTED]
    said = f"Added {len(new):,} under {label}."
    if kept:
        said += f" The pack already has {listed(kept)}. Use Move to change a keyword's topic."
    return said


def label_keyword(
    pack: Pack, keyword: str, label: str, labeller: str, seen: Sheets | None = None
) -> None:
    with editing(pack, f"Audit {keyword}", seen) as sheets:
        rows = [row for row in sheets.audit if row["keyword"] == keyword]
        _label(rows, "topic", LabelLookup(sheets.topics).find(label, keyword), labeller)


def label_answer(
    pack: Pack, text: str, keywords: Mapping[str, str], labeller: str, seen: Sheets | None = None
) -> None:
    """`keywords` gives each keyword of the answer its topic."""
    with editing(pack, f"Label “{shorten(text, 50, placeholder='…')}”", seen) as sheets:
        for keyword in keywords:
            check_said(keyword, text, "Not saved")
            if set(keyword) & set(";>"):
                raise HarnessError(f"Not saved: a keyword can't hold ; or >, as {keyword!r} does.")
        written = written_keywords(keywords.items())
        pairs = parsed_keywords(written, LabelLookup(sheets.topics), "Not saved")
        rows = [row for row in sheets.answers if row["text"] == text]
        _label(rows, "keywords", written_keywords(pairs), labeller)


def _label(rows: list[SheetRow], column: str, label: str, labeller: str) -> None:
    """The rows may have changed since they were shown, in another tab or in a spreadsheet."""
    if not (labeller := labeller.strip()):
        raise HarnessError("Say who is labelling first. The pack's card names them.")
    if not rows:
        raise HarnessError("Not saved: that row has been edited or removed meanwhile.")
    own = [row for row in rows if not row[column] or row["labeller"].strip() == labeller]
    if not own:
        raise HarnessError(f"Not saved: {rows[0]['labeller']} has labelled it. Skip it.")
    for row in own:
        row |= {column: label, "labeller": labeller}


def _topic(sheets: Sheets, typed: str) -> str:
    topic = LabelLookup(sheets.topics).find(typed, "Cannot change it")
    if topic not in sheets.topics:
        raise HarnessError(f"{topic} is not a topic. Move its keywords instead.")
    return topic


def _define(sheets: Sheets, name: str, definition: str, row: dict[str, str]) -> str:
    name, definition = " ".join(name.split()), " ".join(definition.split())
    if not (name and definition):
        raise HarnessError("A topic needs a name and a definition.")
    if taken := LabelLookup(sheets.topics).spellings.get(normal_form(name)):
        raise HarnessError(f"{taken} exists already. Merge into it, or choose another name.")
    sheets.topics[name] = row | {"topic": name, "definition": definition}
    return name


def _place(sheets: Sheets, keywords: Collection[str], label: str) -> None:
    for keyword in filter(None, map(normal_form, keywords)):
        sheets.references.setdefault(keyword, {"keyword": keyword})["topic"] = label


def _relabel(sheets: Sheets, changes: Mapping[str, str]) -> None:
    for row in sheets.references.values():
        row["topic"] = changes.get(row["topic"], row["topic"])
    # A labeller has judged these to be solutions, so they lose their topic but are not unsorted.
    changes = {old: NO_TOPIC if new == UNSORTED else new for old, new in changes.items()}
    for row in sheets.audit:
        row["topic"] = changes.get(row["topic"], row["topic"])
    known = LabelLookup(sheets.topics)
    for row in sheets.answers:
        if row["keywords"]:
            pairs = parsed_keywords(row["keywords"], known, "")
            row["keywords"] = written_keywords((word, changes.get(t, t)) for word, t in pairs)
