"""Proposing topics from what the models said."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from harness.authoring.geometry import FEWEST_KEYWORDS, PAPER_KEYWORDS, clusters, require_umap
from harness.authoring.keyword_map import draw_map, embedded
from harness.authoring.pool import drawn_evenly, mentions_to_learn_from, pack_runs
from harness.authoring.sheets import Sheets, editing, read_sheets
from harness.core.errors import HarnessError
from harness.core.progress import Progress, silent
from harness.core.records import Record
from harness.instrument.parts import Vectors
from harness.packs.pack import Pack, load_pack
from harness.packs.taxonomy import NO_TOPIC, UNSORTED, Labels
from harness.scoring.reader import Reader

PROPOSED = "Proposed from keywords such as "

_EXAMPLES = 8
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
    keywords: int = PAPER_KEYWORDS,
    smallest: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Clustering:
    """Write proposed topics and their keywords into the pack's tables, as one undoable step.

    With `existing="add"`, only keywords outside the present topics are clustered.
    """
    pack = load_pack(pack)
    pack.require_editable()
    _check_room(read_sheets(pack), existing, pack)
    require_umap()
    reader = Reader(pack if existing == "add" else pack.without_topics(), progress)
    readings = [reader.read(run) for run in pack_runs(pack, runs)]
    said = [[m.keyword for m in mentions_to_learn_from(r) if not m.topic] for r in readings]
    drawn = sorted(drawn_evenly(said, keywords, seed))
    if len(drawn) < FEWEST_KEYWORDS:
        raise HarnessError(
            f"The runs have {len(drawn)} keywords without a topic, and clustering needs "
            f"{FEWEST_KEYWORDS}. Sample more answers or more models."
        )
    progress("Clustering", 0, 3)
    vectors = embedded(pack, drawn)
    progress("Clustering", 1, 3)
    found = clusters(vectors, seed, smallest)
    if found.max() < 0:
        raise HarnessError(
            f"The {len(drawn):,} keywords form no two groups. Pass a lower --smallest, or "
            "sample more models."
        )
    progress("Clustering", 2, 3)
    mentions = Counter(keyword for each in said for keyword in each)
    groups = [
        _most_typical([drawn[row] for row in rows], vectors[rows], mentions)
        for number in range(found.max() + 1)
        for rows in [np.flatnonzero(found == number)]
    ]
    with editing(pack, f"Cluster {len(drawn):,} keywords") as sheets:
        _check_room(sheets, existing, pack)
        if existing == "replace":
            sheets.topics, sheets.references = {}, {}
        for keyword in drawn:
            row = sheets.references.setdefault(keyword, {"keyword": keyword, "topic": UNSORTED})
            row["mentions"] = str(mentions[keyword])
        proposals = [_propose(sheets, group) for group in sorted(groups, key=len, reverse=True)]
        # Before the topics are saved, after which the same command would refuse to run again.
        if sheets.references.keys() == set(drawn):
            draw_map(pack, drawn, vectors)
    progress("Clustering", 3, 3)
    return Clustering(
        models=tuple(reading.run.record.model for reading in readings),
        keywords=len(drawn),
        unsorted=int((found < 0).sum()),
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


def _most_typical(keywords: list[str], vectors: Vectors, mentions: Counter[str]) -> list[str]:
    """Central keywords come first, and of those the common ones."""
    centre = vectors.mean(axis=0) / np.linalg.norm(vectors.mean(axis=0))
    merit = vectors @ centre + 0.05 * np.log([mentions[keyword] for keyword in keywords])
    return [keywords[row] for row in np.argsort(-merit, kind="stable")]


def _propose(sheets: Sheets, keywords: list[str]) -> Proposal:
    name = _free_name(keywords, Labels(sheets.topics).spellings)
    examples = tuple(keywords[:_EXAMPLES])
    sheets.topics[name] = {"topic": name, "definition": f"{PROPOSED}{', '.join(examples)}."}
    for keyword in keywords:
        if sheets.references[keyword]["topic"] in _OPEN:
            sheets.references[keyword]["topic"] = name
    return Proposal(topic=name, keywords=len(keywords), examples=examples)


def _free_name(keywords: list[str], taken: Collection[str]) -> str:
    numbered = (f"{keywords[0]} {number}" for number in range(2, len(taken) + 3))
    return next(name for name in (*keywords, *numbered) if name not in taken and ";" not in name)
