"""Where each keyword lies on the curation page's map."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from harness.authoring.geometry import FEWEST_KEYWORDS, reduced
from harness.authoring.history import workspace
from harness.core.errors import HarnessError
from harness.core.files import read_record, write_record
from harness.core.records import Record
from harness.instrument.parts import Vectors
from harness.packs.pack import Pack

MapPositions = dict[str, tuple[float, float]]

_MAP_FILE = "map.json.gz"
_MOST_UNPLACED = 0.2


class _Map(Record):
    places: MapPositions


def embedded(pack: Pack, keywords: Sequence[str]) -> Vectors:
    from harness.instrument.embedder import local_embedder

    return local_embedder(pack.settings.instrument.embedder).embed(keywords)


def draw_map(pack: Pack, keywords: Sequence[str], vectors: Vectors) -> MapPositions:
    points = reduced(vectors, 2, seed=0, spacing=0.3).astype(float).round(3).tolist()
    drawn = _Map(places=dict(zip(keywords, points, strict=True)))
    write_record(workspace(pack) / _MAP_FILE, drawn)
    return drawn.places


def keyword_map(pack: Pack, labels: Mapping[str, str]) -> MapPositions:
    """A place for each keyword. A few new ones join their topics, so that the map stays put."""
    places: MapPositions = {}
    with suppress(HarnessError):
        places = read_record(_Map, workspace(pack) / _MAP_FILE).places
    unplaced = sorted(labels.keys() - places.keys())
    if len(labels) >= FEWEST_KEYWORDS and len(unplaced) > _MOST_UNPLACED * len(labels):
        return draw_map(pack, sorted(labels), embedded(pack, sorted(labels)))
    for label in {labels[keyword] for keyword in unplaced}:
        fellows = [place for keyword, place in places.items() if labels.get(keyword) == label]
        x, y = np.median(fellows or [(0, 0)], axis=0).tolist()
        places |= {keyword: (x, y) for keyword in unplaced if labels[keyword] == label}
    return places
