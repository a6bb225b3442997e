"""Getting a run's mentions: from a file where one is current, or else from the instrument."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from harness.analysis.spread import prompt_spread
from harness.core.errors import HarnessError
from harness.core.files import read_record, write_record
from harness.core.locations import cache_folder
from harness.core.progress import Progress, silent
from harness.packs.languages import check_answers
from harness.packs.pack import Pack
from harness.runs.run import Run, short_name
from harness.scoring.mentions import (
    MENTIONS_FILE,
    SCORING_VERSION,
    AnswerMentions,
    Mention,
    Mentions,
    Reading,
)

if TYPE_CHECKING:
    from harness.instrument.instrument import Instrument


class Reader:
    """Reads runs with one pack's instrument, which is loaded only if some run needs it."""

    def __init__(self, pack: Pack, progress: Progress = silent) -> None:
        self.pack = pack
        self._progress = progress
        self._by_answers: dict[str, Reading] = {}

    @cached_property
    def instrument(self) -> "Instrument":
        from harness.instrument.instrument import load_instrument

        return load_instrument(self.pack)

    @cached_property
    def baselines(self) -> tuple[Reading, ...]:
        return tuple(map(self.read, self.pack.baselines))

    def read(self, run: Run) -> Reading:
        """Never writes beside the run, which may be part of the installation."""
        self.pack.check_prompts(run)
        if run.answers_hash not in self._by_answers:
            self._by_answers[run.answers_hash] = self.stored(run) or self.afresh(run)
        return replace(self._by_answers[run.answers_hash], run=run)

    def stored(self, run: Run) -> Reading | None:
        """The mentions beside the run, or else in the user's cache, if they are current."""
        return self.beside(run) or self._from_file(run, self._cached(run))

    def beside(self, run: Run) -> Reading | None:
        return self._from_file(run, run.folder / MENTIONS_FILE)

    def is_current(self, mentions: Mentions, run: Run) -> bool:
        """Whether they claim to be of these answers, by this instrument and scoring."""
        claim = mentions.scoring_version, mentions.answers_hash, mentions.instrument_hash
        return claim == self._key(run)

    def afresh(self, run: Run) -> Reading:
        """Read the answers themselves, whatever is stored."""
        # The instrument loads first, as a pack's own wrong language would explain the answers'.
        instrument, texts = self.instrument, [answer.text for answer in run.answers]
        check_answers(self.pack.settings, texts, run.record.model)
        task = f"Reading {short_name(run.record.model)}"
        readout = instrument.read(texts, lambda _, done, total: self._progress(task, done, total))
        answers = []
        said: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for answer, text in zip(run.answers, readout.texts, strict=True):
            said[answer.prompt_id] += [(keyword.vector, answer.sample) for keyword in text.keywords]
            mentions = [
                Mention(keyword=k.keyword, topic=k.topic, span=k.span) for k in text.keywords
            ]
            answers.append(
                AnswerMentions(
                    prompt_id=answer.prompt_id,
                    sample=answer.sample,
                    coherent=text.coherent,
                    mentions=tuple(mentions),
                )
            )
        spreads = {}
        for prompt_id, pairs in said.items():
            vector, sample = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
            spreads[prompt_id] = prompt_spread(readout.vectors[vector], sample)
        found = Mentions(
            scoring_version=SCORING_VERSION,
            answers_hash=run.answers_hash,
            instrument_hash=self.pack.instrument_hash,
            spreads=spreads,
            answers=tuple(answers),
        )
        with suppress(OSError):  # A cache that is full or read-only only costs time.
            write_record(self._cached(run), found)
        return Reading(run, found, tuple(self.pack.topics))

    def _from_file(self, run: Run, path: Path) -> Reading | None:
        # The file is derived, so a missing or broken one only costs time.
        with suppress(HarnessError):
            if self.is_current(found := read_record(Mentions, path), run):
                return Reading(run, found, tuple(self.pack.topics))
        return None

    def _key(self, run: Run) -> tuple[int, str, str]:
        return SCORING_VERSION, run.answers_hash, self.pack.instrument_hash

    def _cached(self, run: Run) -> Path:
        return cache_folder("mentions") / f"{'-'.join(map(str, self._key(run)))}.json.gz"
