"""Reading what is stored. Nothing here embeds, samples, or writes beside a run."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path

from harness.board.listing import Candidate, Kin, ListingKind
from harness.core.errors import HarnessError
from harness.core.files import read_record, write_record
from harness.core.locations import cache_folder
from harness.core.records import content_hash
from harness.entries.entry import ENTRY_FILE, Details, StoredEntry, load_entry
from harness.entries.ledger import Ledger
from harness.entries.soundness import are_possible, checksum, misalignment
from harness.entries.staleness import RENEW_ENTRY, UPGRADE, Stamp, why_stale
from harness.packs.pack import Pack
from harness.report.folders import AGAINST_FOLDER, baseline_kind
from harness.runs.records import RunRecord
from harness.runs.run import (
    RECORD_FILE,
    Run,
    is_run,
    load_record,
    load_run,
    publishable,
)
from harness.scoring.measures import SCORING_VERSION
from harness.scoring.mentions import READING_VERSION, Reading
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_reading
from harness.scoring.scores import SCORES_FILE, Scores

_RENEW: dict[ListingKind, str] = {
    "baseline": "`harness pack freeze` renews it.",
    "entry": "Delete it, and run `harness submit` on its run again.",
    "private": "`harness score` on its folder renews it from its stored answers, with no sampling.",
}


class ListingLoader:
    """Reads the baselines, entries and private runs of one pack, and refuses the damaged."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self._reader = MentionReader(pack)

    @cached_property
    def baseline_readings(self) -> tuple[Reading, ...]:
        return tuple(self._stored(run, "baseline") for run in self.pack.baselines)

    @cached_property
    def baselines(self) -> tuple[Candidate, ...]:
        return tuple(map(self._baseline, self.baseline_readings))

    def entry(self, folder: Path, ledger: Ledger) -> Candidate:
        """Its scores are shown as they stand: `verify` checks them."""
        stored = load_entry(folder)
        record = stored.record
        if record.pack != self.pack.name:
            raise HarnessError(
                f"It is an entry of the {record.pack!r:.50} pack. Move it to that folder."
            )
        if stale := why_stale(stored.stamp, self.pack):
            remedy = UPGRADE if stored.stamp.is_newer(self.pack) else RENEW_ENTRY
            raise HarnessError(f"{stale} {remedy}")
        scores, details = stored.scores, stored.entry
        if scores.model != record.model or scores.baseline.kind != "fixed":
            raise HarnessError(f"Its scores are not this run's entry scores. {_RENEW['entry']}")
        if not are_possible(scores, self.pack):
            raise HarnessError(f"Its {SCORES_FILE} holds impossible figures or topics.")
        if not self._are_of_its_answers(scores, folder, "entry", record, details.checksum):
            raise HarnessError(f"Its scores are of other answers. {_RENEW['entry']}")
        kin = Kin(record.model, details.base or record.base)
        return Candidate(folder, ledger.line(stored).proof, record, details, scores, kin)

    def private(self, folder: Path) -> Candidate:
        """Scores that don't fit its answers or the pack are made again, from the mentions."""
        if not is_run(folder):
            raise HarnessError(
                f"It has no {RECORD_FILE} to say how its answers were made. Restore that file, or "
                "import the answers with `harness score FILE`."
            )
        stated = load_record(folder)
        record = publishable(Run(folder, stated, ())).record
        others = sorted(folder.glob(f"{AGAINST_FOLDER}/*/{SCORES_FILE}"))
        found = {
            path: self._fitting(path, folder, stated) for path in (folder / SCORES_FILE, *others)
        }
        stored = [each for each in found.values() if each]
        paired = [each for each in stored if each.baseline.kind == "paired"]
        paired = [each for place, each in enumerate(paired) if each not in paired[:place]]
        usable = [each for each in stored if each not in paired or not self.pack.baselines]
        reading = cache(partial(self._reading, folder, "private"))
        answers_hash = stored[0].answers_hash if stored else reading().run.answers_hash
        scores = usable[0] if usable else self._against_baselines(record, answers_hash, reading)
        return Candidate(
            folder,
            "private",
            record,
            Details(),
            scores.model_copy(update={"model": record.model}),
            Kin(stated.model, stated.base, tuple(path.parent.name for path in others)),
            tuple(paired),
            outdated=any(not found[path] and baseline_kind(path) == "paired" for path in found),
        )

    def answers(self, candidate: Candidate) -> Reading:
        """The answers with their keywords: the large files."""
        reading = self._reading(candidate.folder, candidate.kind)
        if reading.run.answers_hash != candidate.scores.answers_hash:
            raise HarnessError("Its scores are of other answers.")
        return reading

    def remembered(
        self, runs: Sequence[tuple[RunRecord, str]], score: Callable[[], Scores]
    ) -> Scores:
        """Scoring takes half a second, so the user's cache keeps it, if that can be written.

        Each run is given as its record and the hash of its answers.
        """
        key = [self.pack.hash, self.pack.version, READING_VERSION, SCORING_VERSION]
        key += [f"{record.model_dump_json()}{answers_hash}" for record, answers_hash in runs]
        path = cache_folder("scores") / f"{content_hash(key)}.json"
        with suppress(HarnessError):
            return read_record(Scores, path)
        scores = score()
        with suppress(OSError):
            write_record(path, scores)
        return scores

    def _baseline(self, reading: Reading) -> Candidate:
        """Its entry.json is optional, and no part of the pack's hash."""
        folder, record = reading.run.folder, reading.run.record
        details = StoredEntry(folder).entry if (folder / ENTRY_FILE).exists() else Details()
        scores = self._against_baselines(record, reading.run.answers_hash, lambda: reading)
        return Candidate(folder, "baseline", record, details, scores, Kin(record.model))

    def _fitting(self, path: Path, folder: Path, record: RunRecord) -> Scores | None:
        with suppress(HarnessError):
            if not why_stale(read_record(Stamp, path), self.pack):
                scores = read_record(Scores, path)
                if are_possible(scores, self.pack) and self._are_of_its_answers(
                    scores, folder, "private", record
                ):
                    return scores
        return None

    def _are_of_its_answers(
        self,
        scores: Scores,
        folder: Path,
        kind: ListingKind,
        record: RunRecord,
        written: str | None = None,
    ) -> bool:
        """Parsing takes 0.3 s, so it is skipped for files whose checksum is known to be sound."""
        found = checksum(folder, record, scores)
        if found == written:
            return True
        sound = cache_folder("sound") / found
        with suppress(OSError):
            if sound.exists():
                return True
        if self._reading(folder, kind).run.answers_hash != scores.answers_hash:
            return False
        with suppress(OSError):
            sound.touch()
        return True

    def _reading(self, folder: Path, kind: ListingKind) -> Reading:
        if kind == "baseline":
            return next(each for each in self.baseline_readings if each.run.folder == folder)
        if kind == "private":
            return self._stored(publishable(load_run(folder)), kind)
        stored = load_entry(folder)
        reading = Reading(stored.run, stored.mentions, self.pack)
        is_current = self._reader.is_current(stored.mentions, stored.run)
        return self._checked(stored.run, reading if is_current else None, kind)

    def _stored(self, run: Run, kind: ListingKind) -> Reading:
        self.pack.check_prompts(run)
        return self._checked(run, self._reader.stored(run), kind)

    def _checked(self, run: Run, reading: Reading | None, kind: ListingKind) -> Reading:
        if reading and run.answers and not misalignment(reading):
            return reading
        if kind == "private" and (run.cut_short or not run.answers):
            raise HarnessError(
                f"It has {len(run.answers):,} of its {run.planned:,} answers. "
                "Run its `harness eval` again to finish it."
            )
        cause = f"{run.folder} has no keywords that fit its answers and this version of the pack."
        with suppress(HarnessError):
            stamp = read_record(Stamp, run.folder / SCORES_FILE)
            if stamp.answers_hash != run.answers_hash:
                cause = "Its answers are not those that were scored."
            else:
                cause = why_stale(stamp, self.pack) or cause
        raise HarnessError(f"{cause} {_RENEW[kind]}")

    def _against_baselines(
        self, record: RunRecord, answers_hash: str, reading: Callable[[], Reading]
    ) -> Scores:
        if not self.pack.baselines:
            raise HarnessError(str(self.pack.lacks()))
        return self.remembered(
            [(record, answers_hash)],
            lambda: score_reading(reading(), self.baseline_readings, self.pack).scores,
        )
