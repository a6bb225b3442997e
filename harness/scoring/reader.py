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
from harness.packs.pack import Pack
from harness.runs.run import Run, short_name
from harness.scoring.failures import failure_of
from harness.scoring.groups import group_keywords
from harness.scoring.mentions import (
    MENTIONS_FILE,
    READING_VERSION,
    AnswerMentions,
    Mention,
    Mentions,
    Reading,
    outside_taxonomy,
)

if TYPE_CHECKING:
    from harness.instrument.instrument import Instrument


class MentionReader:
    """Reads runs with one pack's instrument, which is loaded only if some run needs it."""

    def __init__(self, pack: Pack, progress: Progress = silent) -> None:
        self.pack = pack
        self._progress = progress
        self._by_answers: dict[tuple[int, str, str, str], Reading] = {}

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
        if (key := self._key(run)) not in self._by_answers:
            self._by_answers[key] = self.stored(run) or self.afresh(run)
        known = self._by_answers[key]
        return known if known.run is run else replace(known, run=run)

    def stored(self, run: Run) -> Reading | None:
        """The mentions beside the run, or else in the user's cache, if they are current."""
        return self.beside(run) or self._from_file(run, self._cached(run))

    def beside(self, run: Run) -> Reading | None:
        return self._from_file(run, run.folder / MENTIONS_FILE)

    def is_current(self, mentions: Mentions, run: Run) -> bool:
        """Whether they claim to be of these answers, as this instrument reads them."""
        answers = mentions.answers_hash, mentions.endings_hash
        return (mentions.reading_version, *answers, mentions.instrument_hash) == self._key(run)

    def afresh(self, run: Run) -> Reading:
        """Read the answers themselves, whatever is stored."""
        instrument, language = self.instrument, self.pack.settings.language
        failures = [failure_of(answer.text, answer.finish, language) for answer in run.answers]
        texts = ["" if failed else a.text for a, failed in zip(run.answers, failures, strict=True)]
        task = f"Reading {short_name(run.record.model)}"
        findings = instrument.read(
            texts,
            lambda _, done, total: self._progress(task, done, total),
            cut_off=[answer.finish == "length" for answer in run.answers],
        )
        answers = []
        said: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for answer, failure, text in zip(run.answers, failures, findings.texts, strict=True):
            said[answer.prompt_id] += [(keyword.vector, answer.sample) for keyword in text.keywords]
            mentions = [
                Mention(keyword=k.keyword, topic=k.topic, span=k.span) for k in text.keywords
            ]
            answers.append(
                AnswerMentions(
                    prompt_id=answer.prompt_id,
                    sample=answer.sample,
                    failure=failure,
                    sensible=text.sensible,
                    mentions=tuple(mentions),
                )
            )
        spreads = {}
        for prompt_id, pairs in said.items():
            vector, sample = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
            spreads[prompt_id] = prompt_spread(findings.vectors[vector], sample)
        rows = {each.keyword: each.vector for text in findings.texts for each in text.keywords}
        found = Mentions(
            reading_version=READING_VERSION,
            answers_hash=run.answers_hash,
            endings_hash=run.endings_hash,
            instrument_hash=self.pack.instrument_hash,
            spreads=spreads,
            groups=group_keywords(
                outside_taxonomy(answers),
                lambda words: findings.vectors[[rows[word] for word in words]],
            ),
            answers=tuple(answers),
        )
        with suppress(OSError):  # A cache that is full or read-only only costs time.
            write_record(self._cached(run), found)
        return Reading(run, found, self.pack)

    def _from_file(self, run: Run, path: Path) -> Reading | None:
        # The file is derived, so a missing or broken one only costs time.
        with suppress(HarnessError):
            if self.is_current(found := read_record(Mentions, path), run):
                return Reading(run, found, self.pack)
        return None

    def _key(self, run: Run) -> tuple[int, str, str, str]:
        return READING_VERSION, run.answers_hash, run.endings_hash, self.pack.instrument_hash

    def _cached(self, run: Run) -> Path:
        return cache_folder("mentions") / f"{'-'.join(map(str, self._key(run)))}.json.gz"
