"""Showing what the instrument reads in any text."""

from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.core.records import Record
from harness.packs.pack import Pack, load_pack
from harness.scoring.failures import Failure, failure_of


class LabelledKeyword(Record):
    keyword: str
    topic: str | None


class LabelledText(Record):
    text: str
    failure: Failure | None = None
    """Why it was not read, as it would not be in a run."""
    keywords: tuple[LabelledKeyword, ...]


@own_randomness()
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
    failures = [None if keywords else failure_of(t, None, pack.settings.language) for t in texts]
    if keywords:
        found = [[pair] for pair in zip(texts, instrument.classify(texts), strict=True)]
    else:
        read = instrument.read(
            ["" if failed else t for t, failed in zip(texts, failures, strict=True)], progress
        ).texts
        found = [[(each.keyword, each.topic) for each in text.keywords] for text in read]
    return [
        LabelledText(
            text=text,
            failure=failure,
            keywords=tuple(LabelledKeyword(keyword=word, topic=topic) for word, topic in pairs),
        )
        for text, failure, pairs in zip(texts, failures, found, strict=True)
    ]
