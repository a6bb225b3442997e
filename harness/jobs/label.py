"""Showing what the instrument reads in any text."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core import budget
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.locations import cache_folder
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.core.records import Record, content_hash
from harness.importing.sources import Data
from harness.importing.texts import read_texts
from harness.packs.pack import Pack, load_pack
from harness.scoring.failures import AnswerFailure, failure_of

if TYPE_CHECKING:
    from pandas import DataFrame

_SHOWN = 3


class LabelledKeyword(Record):
    keyword: str
    topic: str | None


class LabelledText(Record):
    text: str
    failure: AnswerFailure | None = None
    """Why it was not read, as it would not be in a run."""
    sensible: bool | None = None
    """Whether it makes sense and addresses the pack's question. None if only classified."""
    keywords: tuple[LabelledKeyword, ...]


class LabelResult(list[LabelledText]):
    def to_pandas(self) -> "DataFrame":
        """One row for each text, with lists of its keywords and of its distinct topics."""
        from pandas import DataFrame

        return DataFrame(
            each.model_dump()
            | {
                "keywords": [found.keyword for found in each.keywords],
                "topics": list(
                    dict.fromkeys(found.topic for found in each.keywords if found.topic)
                ),
            }
            for each in self
        )

    def __repr__(self) -> str:
        more = len(self) - _SHOWN
        return repr(self[:_SHOWN]) + (f" and {more:,} more" if more > 0 else "")

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(max_rows=10, classes="tex2jax_ignore mathjax_ignore")


@own_randomness()
def label(
    texts: Data,
    *,
    pack: str | Path | Pack = "climate",
    columns: Mapping[str, str] | None = None,
    keywords: bool = False,
    max_cost: float | None = None,
    progress: Progress = silent,
) -> LabelResult:
    """Each text's keywords and their topics. With `keywords`, each text is only classified."""
    if isinstance(texts, str) and " " in texts and not os.path.exists(user_path(texts)):  # noqa: PTH110
        raise HarnessError(
            f"There is no file {texts[:80]!r}. To label one text, pass a list of texts."
        )
    pack, answers = load_pack(pack), read_texts(texts, columns)
    written = [answer.text for answer in answers]
    from harness.instrument.instrument import load_instrument

    with budget.max_cost(max_cost) as money:
        if money.is_capped:  # There is no folder, so a resume is known by its texts.
            job = content_hash([pack.instrument_hash, keywords, written])
            money.keep_in(cache_folder("spent"), f"{job}.log")
        instrument = load_instrument(pack)
    if keywords:
        return LabelResult(
            LabelledText(text=text, keywords=(LabelledKeyword(keyword=text, topic=topic),))
            for text, topic in zip(written, instrument.classify(written), strict=True)
        )
    failures = [failure_of(each.text, each.finish, pack.settings.language) for each in answers]
    findings = instrument.read(
        ["" if failed else text for text, failed in zip(written, failures, strict=True)],
        progress,
        [answer.finish == "length" for answer in answers],
    )
    return LabelResult(
        LabelledText(
            text=text,
            failure=failure,
            sensible=found.sensible,
            keywords=tuple(
                LabelledKeyword(keyword=k.keyword, topic=k.topic) for k in found.keywords
            ),
        )
        for text, failure, found in zip(written, failures, findings.texts, strict=True)
    )
