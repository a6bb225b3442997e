"""Reading what is stored. Nothing here embeds, samples, or writes beside a run."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from harness.board.listing import Candidate, Kind
from harness.core.errors import HarnessError
from harness.core.files import read_record, write_record
from harness.core.locations import cache_folder
from harness.core.records import content_hash
from harness.entries.entry import ENTRY_FILE, ENTRY_FILES, Details, StoredEntry, load_entry
from harness.packs.pack import Pack
from harness.report.measures import MEASURES
from harness.runs.records import RunRecord
from harness.runs.run import (
    COMPRESSED_ANSWERS_FILE,
    Run,
    load_record,
    load_run,
    publishable,
    short_name,
)
from harness.scoring.mentions import MENTIONS_FILE, Mentions, Reading
from harness.scoring.reader import Reader
from harness.scoring.score import score_reading
from harness.scoring.scores import SCORES_FILE, SCORING_VERSION, Scores

_RENEW: dict[Kind, str] = {
    "baseline": "`harness pack freeze` renews them.",
    "entry": "`harness verify --update` renews them.",
    "private": "`harness score` on its folder renews them.",
}


class Loader:
    """Reads the baselines, entries and private runs of one pack."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self._reader = Reader(pack)

    @cached_property
    def baseline_readings(self) -> tuple[Reading, ...]:
        return tuple(self._stored(run, "baseline") for run in self.pack.baselines)

    @cached_property
    def baselines(self) -> tuple[Candidate, ...]:
        return tuple(
            Candidate(run.folder, "baseline", run.record, _baseline_details(run), scores, None)
            for read in self.baseline_readings
            for run, scores in [(read.run, self._against_baselines(read))]
        )

    def entry(self, folder: Path) -> Candidate:
        """Reads only the small files. Its scores are shown as they stand: `verify` checks them."""
        stored = load_entry(folder)
        if (pack := stored.record.pack) != self.pack.name:
            raise HarnessError(f"It is an entry of the {pack!r:.50} pack. Move it to that folder.")
        for name in (COMPRESSED_ANSWERS_FILE, MENTIONS_FILE):
            _check_declared_size(folder / name)
        try:
            scores = stored.scores
        except HarnessError as error:
            raise HarnessError(
                f"{error} If an earlier release made them, {_RENEW['entry']}"
            ) from error
        if stale := self._why_stale(scores):
            raise HarnessError(f"{stale} {_RENEW['entry']}")
        if scores.model != stored.record.model or scores.baseline.kind != "fixed":
            raise HarnessError(f"Its scores are not this run's entry scores. {_RENEW['entry']}")
        self._check_figures(scores)
        return Candidate(folder, "entry", stored.record, stored.entry, scores, None)

    def private(self, folder: Path) -> Candidate:
        """Scores that are unreadable or of another kind are made again, from the mentions."""
        record, scores = _public(folder, load_record(folder)), None
        with suppress(HarnessError):
            scores = read_record(Scores, folder / SCORES_FILE)
            scores = None if self._why_stale(scores) else _without_paths(scores, record)
        paired = scores if scores and scores.baseline.kind == "paired" else None
        if scores is None or (paired and self.pack.baselines):
            scores = self._against_baselines(self._reading(folder, "private"))
        self._check_figures(scores)
        return Candidate(folder, "private", record, Details(), scores, paired)

    def answers(self, candidate: Candidate) -> Reading:
        """The answers with their keywords: the large files."""
        reading = self._reading(candidate.folder, candidate.kind)
        if reading.run.answers_hash != candidate.scores.answers_hash:
            raise HarnessError("Its scores are of other answers.")
        return reading

    def _reading(self, folder: Path, kind: Kind) -> Reading:
        if kind == "baseline":
            return next(each for each in self.baseline_readings if each.run.folder == folder)
        if kind == "private":
            return self._stored(publishable(load_run(folder)), kind)
        stored = load_entry(folder)
        return self._checked(stored.run, stored.mentions, kind)

    def _stored(self, run: Run, kind: Kind) -> Reading:
        self.pack.check_prompts(run)
        found = self._reader.stored(run)
        return self._checked(run, found.mentions if found else None, kind)

    def _checked(self, run: Run, mentions: Mentions | None, kind: Kind) -> Reading:
        if (
            mentions is None
            or not run.answers
            or not _within([x for each in mentions.spreads.values() for _, x in each], 0, 4)
            or not self._reader.is_current(mentions, run)
            or [(a.prompt_id, a.sample) for a in mentions.answers] != [a.key for a in run.answers]
            or {m.topic for a in mentions.answers for m in a.mentions} - {None, *self.pack.topics}
        ):
            raise HarnessError(
                f"{run.folder} has no keywords and scores that fit its answers and this version of "
                f"the pack. {_RENEW[kind]}"
            )
        return Reading(run, mentions, self.pack)

    def _against_baselines(self, reading: Reading) -> Scores:
        """Takes half a second, so it is kept in the user's cache, where that can be written."""
        if not self.pack.baselines:
            raise HarnessError(str(self.pack.lacks()))
        run = reading.run
        key = [self.pack.hash, SCORING_VERSION, run.answers_hash, run.record.model_dump_json()]
        path = cache_folder("scores") / f"{content_hash([*key, self.pack.version])}.json"
        with suppress(HarnessError):
            return read_record(Scores, path)
        scores = score_reading(reading, self.baseline_readings, self.pack).scores
        with suppress(OSError):
            write_record(path, scores)
        return scores

    def _why_stale(self, scores: Scores) -> str | None:
        if scores.pack_hash != self.pack.hash:
            return (
                f"Its scores are stale: they are from another version of the {self.pack.name} pack."
            )
        if scores.scoring_version != SCORING_VERSION:
            return f"Its scores are stale: they are from scoring version {scores.scoring_version}."
        return None

    def _check_figures(self, scores: Scores) -> None:
        """Valid JSON can still hold figures that no page could draw."""
        topics, spread, shifts = list(self.pack.topics), scores.spread, scores.shifts
        intervals = [scores.level, *(measure.of(scores) for measure in MEASURES)]
        intervals += [shift.relative for shift in shifts]
        figures = [end for each in intervals for end in (each.value, each.low, each.high)]
        figures += [end for shift in shifts for end in (shift.log_odds, shift.low, shift.high)]
        shares = [rate for shift in shifts for rate in (shift.rate, shift.baseline_rate)]
        if not (
            [shift.topic for shift in shifts] == sorted(scores.win_rates) == topics
            and topics
            and scores.baseline.models
            and scores.expected_by_chance >= 0
            and (scores.standing != "ranked" or scores.variety.value is not None)
            and all(
                (shift.log_odds is None) == (shift.low is None) == (shift.high is None)
                for shift in shifts
            )
            and _within([*dict(spread).values(), *scores.spread_by_prompt.values()], 0, 2)
            and _within([*shares, *scores.win_rates.values(), scores.on_topic], 0, 1)
            and _within(figures, -1e6, 1e6)
        ):
            raise HarnessError(f"Its {SCORES_FILE} holds impossible figures or topics.")


def _baseline_details(run: Run) -> Details:
    """Its entry.json is optional, and no part of the pack's hash."""
    return StoredEntry(run.folder).entry if (run.folder / ENTRY_FILE).exists() else Details()


def _within(figures: Sequence[float | None], low: float, high: float) -> bool:
    return all(x is None or low <= x <= high for x in figures)


def _check_declared_size(path: Path) -> None:
    """A gzip file ends with its inflated size. One that lies is stopped when it is read."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4))
        declared = int.from_bytes(file.read(), "little")
    if declared > (limit := ENTRY_FILES[path.name]):
        raise HarnessError(f"{path} is damaged, or inflates past the limit of {limit >> 20} MB.")


def _public(folder: Path, record: RunRecord) -> RunRecord:
    return publishable(Run(folder, record, ())).record


def _without_paths(scores: Scores, record: RunRecord) -> Scores:
    baseline = scores.baseline
    if baseline.kind == "paired":
        baseline = baseline.model_copy(update={"models": tuple(map(short_name, baseline.models))})
    return scores.model_copy(update={"model": record.model, "baseline": baseline})
