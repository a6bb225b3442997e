"""Proposing topics from what the models said."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from harness.authoring.geometry import FEWEST_KEYWORDS, PAPER_KEYWORDS, clusters, require_umap
from harness.authoring.keyword_map import embedded
from harness.authoring.pool import drawn_evenly, mentions_to_learn_from, pack_runs
from harness.authoring.sheets import Sheets, editing, read_sheets
from harness.core.errors import HarnessError
from harness.core.progress import Progress, silent
from harness.core.records import Record
from harness.discovery.keywords import without_subject
from harness.discovery.topics import PhrasePoints, Topic, find_topics, named
from harness.packs.pack import Pack, load_pack
from harness.packs.taxonomy import NO_TOPIC, UNSORTED
from harness.scoring.reader import MentionReader

PROPOSED = "Proposed from keywords such as "

_OPEN = (UNSORTED, NO_TOPIC)


class Proposal(Record):
    topic: str
    keywords: int
    examples: tuple[str, ...]


class Clustering(Record):
    models: tuple[str, ...]
    keywords: int
    unsorted: int
    topics: tuple[Proposal, ...]


def cluster_keywords(
    pack: str | Path | Pack,
    runs: Sequence[str | Path] = (),
    *,
    existing: Literal["refuse", "add", "replace"] = "refuse",
    method: Literal["linkage", "paper"] = "linkage",
    keywords: int = PAPER_KEYWORDS,
    smallest: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Clustering:
    """Write proposed topics and their keywords into the pack's tables, as one undoable step.

    With `existing="add"`, only keywords outside the present topics are clustered. The method
    `paper` is UMAP and HDBSCAN, and `linkage` is that of `ask`.
    """
    pack = load_pack(pack)
    pack.require_editable()
    _check_room(read_sheets(pack), existing, pack)
    if method == "paper":
        require_umap()
    reader = MentionReader(pack if existing == "add" else pack.without_topics(), progress)
    readings = [reader.read(run) for run in pack_runs(pack, runs)]
    said = [[m.keyword for m in mentions_to_learn_from(r) if not m.topic] for r in readings]
    drawn = sorted(drawn_evenly(said, keywords, seed))
    if len(drawn) < FEWEST_KEYWORDS:
        raise HarnessError(
            f"The runs have {len(drawn)} keywords without a topic, and clustering needs "
            f"{FEWEST_KEYWORDS}. Sample more answers or more models."
        )
    progress("Clustering", 0, 2)
    mentions = Counter(keyword for each in said for keyword in each)
    counts = Counter({keyword: mentions[keyword] for keyword in drawn})
    embed = without_subject(lambda texts: embedded(pack, texts), pack)
    phrases = PhrasePoints(counts, embed, pack.settings.language)
    progress("Clustering", 1, 2)
    if method == "paper":
        groups = _as_the_paper(phrases, pack, seed, smallest)
    else:
        groups = find_topics(phrases, smallest or 1)
    if not groups:
        raise HarnessError(
            f"The {len(drawn):,} keywords form no topic. Pass a lower --smallest, or "
            "sample more models."
        )
    with editing(pack, f"Cluster {len(drawn):,} keywords") as sheets:
        _check_room(sheets, existing, pack)
        if existing == "replace":
            sheets.topics, sheets.references = {}, {}
        for keyword in drawn:
            row = sheets.references.setdefault(keyword, {"keyword": keyword, "topic": UNSORTED})
            row["mentions"] = str(mentions[keyword])
        proposals = [propose(sheets, topic) for topic in named(phrases, groups, sheets.topics)]
    progress("Clustering", 2, 2)
    return Clustering(
        models=tuple(reading.run.record.model for reading in readings),
        keywords=len(drawn),
        unsorted=len(drawn) - sum(proposal.keywords for proposal in proposals),
        topics=tuple(proposals),
    )


def _check_room(sheets: Sheets, existing: str, pack: Pack) -> None:
    if existing == "refuse" and (sheets.topics or sheets.references):
        raise HarnessError(
            f"The {pack.name} pack has been clustered already. Pass --add for more topics from "
            "the keywords outside the present ones, or --replace to start again."
        )
    labelled = any(row["labeller"] for row in sheets.audit + sheets.answers)
    if existing == "replace" and labelled:
        raise HarnessError(
            f"The {pack.name} pack's validation set is labelled with the present topics. "
            f"To start again, first move audit.csv and validation.csv out of {pack.folder}."
        )


def propose(sheets: Sheets, topic: Topic) -> Proposal:
    """Add a topic, with those of its keywords that have none yet."""
    definition = topic.definition or f"{PROPOSED}{', '.join(topic.examples)}."
    sheets.topics[topic.name] = {"topic": topic.name, "definition": definition}
    for keyword in topic.keywords:
        row = sheets.references.setdefault(keyword, {"keyword": keyword, "topic": UNSORTED})
        if row["topic"] in _OPEN:
            row["topic"] = topic.name
    return Proposal(topic=topic.name, keywords=len(topic.keywords), examples=topic.examples)


def _as_the_paper(
    phrases: PhrasePoints, pack: Pack, seed: int, smallest: int | None
) -> list[NDArray[np.intp]]:
    """UMAP and HDBSCAN, on plain embeddings."""
    if len(phrases.forms) < FEWEST_KEYWORDS:
        return []
    found = clusters(embedded(pack, [forms[0] for forms in phrases.forms]), seed, smallest)
    return [np.flatnonzero(found == number) for number in range(found.max() + 1)]
