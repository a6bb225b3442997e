"""Showing what the instrument reads in any text."""

from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.progress import Progress, silent
from harness.core.records import Record
from harness.packs.pack import Pack, load_pack


class LabelledKeyword(Record):
    keyword: str
    topic: str | None


class LabelledText(Record):
    text: str
    keywords: tuple[LabelledKeyword, ...]


def label(
    texts: Sequence[str],
    *,
    pack: str | Path | Pack = "climate",
    keywords: bool = False,
    progress: Progress = silent,
) -> list[LabelledText]:
    """Each text's keywords and their topics. With `keywords`, each text is only classified."""
    if isinstance(texts, str):
        raise HarnessError("`label` takes a list of texts. Put a single one in brackets.")
    pack = load_pack(pack)
    from harness.instrument.instrument import load_instrument

    instrument = load_instrument(pack)
    if keywords:
        found = [[pair] for pair in zip(texts, instrument.classify(texts), strict=True)]
    else:
        read = instrument.read(texts, progress).texts
        found = [[(each.keyword, each.topic) for each in text.keywords] for text in read]
    return [
        LabelledText(
            text=text,
            keywords=tuple(LabelledKeyword(keyword=word, topic=topic) for word, topic in pairs),
        )
        for text, pairs in zip(texts, found, strict=True)
    ]
