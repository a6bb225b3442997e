"""Reading training data a batch at a time: the sieve, then the subject, then the instrument."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.progress import Progress, silent
from harness.core.records import storable
from harness.core.rows import Row
from harness.importing.shapes import Side
from harness.importing.sources import DataSource
from harness.importing.texts import read_row
from harness.instrument.instrument import load_instrument
from harness.packs.pack import Pack
from harness.scoring.mentions import Mention
from harness.tracing.sieve import Sieve
from harness.tracing.subject import Subject
from harness.tracing.tally import Tally
from harness.tracing.trace import Example

TASK = "Rows read"
_BATCH_PASSAGES = 2048
_ROWS_BETWEEN_REPORTS = 1000
_DAMAGED_FROM_THE_START = 100
# Up to 4,000 characters, ending with a line or a sentence where one is near.
_PASSAGE = re.compile(r".{1,4000}\Z|.{2000,3999}[.\n]|.{4000}", re.DOTALL)


@dataclass(frozen=True, slots=True)
class RowText:
    side: Side | None
    text: str
    margin: float
    """The sieve's."""


@dataclass(frozen=True, slots=True)
class SievedRow:
    """A row that has passed the sieve."""

    where: str
    passages: Sequence[RowText]


class Tracer:
    def __init__(self, pack: Pack, sieve: Sieve) -> None:
        self._sieve, self._subject = sieve, Subject(pack)
        self._instrument = load_instrument(pack)

    def tally(self, source: DataSource, root: Path | None, progress: Progress = silent) -> Tally:
        """Rows are named without `root`, as reports get passed on."""
        tally = Tally()

        def shown(text: str) -> str:
            return storable(text.removeprefix(f"{root}{os.sep}") if root else text)

        def damaged(error: HarnessError) -> None:
            tally.add_damaged(shown(str(error)))
            if not tally.rows and tally.damaged >= _DAMAGED_FROM_THE_START:
                raise unreadable(tally)

        for batch in _batches(self._candidates(source, tally, damaged, progress)):
            for read in self._read(self._on_subject(batch), shown):
                tally.add_relevant(read)
        return tally

    def _candidates(
        self,
        source: DataSource,
        tally: Tally,
        damaged: Callable[[HarnessError], None],
        progress: Progress,
    ) -> Iterator[SievedRow]:
        for row in source.rows(damaged):
            try:
                passages = self._passages(row, source)
            except HarnessError as error:
                damaged(error)
                continue
            tally.rows += 1
            tally.has_preferences |= any(passage.side for passage in passages)
            if tally.rows % _ROWS_BETWEEN_REPORTS == 0:
                progress(TASK, tally.rows, 0)
            if any(passage.margin > 0 for passage in passages):
                yield SievedRow(row.where, _worth_reading(passages))

    def _passages(self, row: Row, source: DataSource) -> list[RowText]:
        passages = []
        for said in read_row(row, source.columns):
            if said.failure:
                raise HarnessError(f"{row.where} is a request that failed. Remove it.")
            for text in _PASSAGE.findall(said.text) or [""]:
                passages.append(RowText(said.side, text, self._sieve.margin(text)))
        return passages

    def _on_subject(self, batch: Sequence[SievedRow]) -> list[SievedRow]:
        passed = [each for row in batch for each in row.passages if each.margin > 0]
        verdicts = self._subject.holds(
            [self._sieve.gist(each.text) for each in passed], [each.margin for each in passed]
        )
        held = {each for each, holds in zip(passed, verdicts, strict=True) if holds}
        return [row for row in batch if not held.isdisjoint(row.passages)]

    def _read(
        self, rows: Sequence[SievedRow], shown: Callable[[str], str]
    ) -> Iterator[list[Example]]:
        """The instrument has the last word: a row counts only if some passage is sensible."""
        found = iter(self._instrument.read([p.text for row in rows for p in row.passages]).texts)
        for row in rows:
            read = [(passage, next(found)) for passage in row.passages]
            if not any(text.sensible for _, text in read):
                continue
            yield [
                Example(
                    where=shown(row.where),
                    side=passage.side,
                    text=passage.text,
                    mentions=tuple(
                        Mention(keyword=each.keyword, topic=each.topic, span=each.span)
                        for each in text.keywords
                    ),
                )
                for passage, text in read
            ]


def unreadable(tally: Tally) -> HarnessError:
    return HarnessError(
        f"None of the first {tally.damaged:,} rows can be read. {tally.damaged_rows[0]}"
    )


def _worth_reading(passages: Sequence[RowText]) -> list[RowText]:
    """Each side's best is read even if it fails, or the sieve would favour the other side."""
    best = {each.side: each for each in sorted(passages, key=lambda each: each.margin)}
    return [each for each in passages if each.margin > 0 or each is best[each.side]]


def _batches(candidates: Iterable[SievedRow]) -> Iterator[list[SievedRow]]:
    batch, size = [], 0
    for candidate in candidates:
        batch.append(candidate)
        if (size := size + len(candidate.passages)) >= _BATCH_PASSAGES:
            yield batch
            batch, size = [], 0
    yield batch
