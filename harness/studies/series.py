"""Building a comparison one run at a time, for `compare`, `sweep` and the training callback."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from harness.analysis.arrays import Bools
from harness.analysis.intervals import TAIL
from harness.analysis.series import Chances, chances, moves
from harness.analysis.shifts import Inference, Shift
from harness.core.errors import HarnessError
from harness.core.files import read_record
from harness.entries.staleness import Stamp, why_stale
from harness.packs.pack import Pack, load_pack
from harness.report.findings import amplified, suppressed
from harness.report.spreadsheets import spread_rows
from harness.runs.run import Run
from harness.scoring.measures import Measures, mean_variety, own_measures
from harness.scoring.mentions import Reading
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_reading
from harness.scoring.scores import SCORES_FILE, Scores
from harness.studies.common import on_prompts, seen_from, write_report
from harness.studies.comparison import (
    COMPARISON_FILE,
    Compared,
    ComparedRun,
    Comparison,
    Evidence,
    Recovery,
)
from harness.studies.gate import Requirements, gate
from harness.studies.members import Member
from harness.studies.views.files import comparison_files


def comparable_pack(pack: str | Path | Pack, required: Requirements) -> Pack:
    """Find a fault in the pack or the gate now, before any sampling. No baselines are needed."""
    pack = load_pack(pack)
    if reason := pack.lacks(has_baseline=True):
        raise HarnessError(reason)
    required.check(pack.topics)
    return pack


class Series:
    """Runs against one reference, on these prompts, with a report in `folder`."""

    def __init__(
        self,
        reference: Member,
        reader: MentionReader,
        prompts: tuple[str, ...],
        folder: Path,
        required: Requirements,
        inference: Inference = "fast",
    ) -> None:
        self._reader, self._prompts, self._folder = reader, prompts, folder
        self._required, self._inference = required, inference
        self._evidence: dict[str, Evidence] = {}
        self._runs: list[ComparedRun] = []
        self._chances: list[Chances] = []
        self._baseline = self._read(reference.run)
        self.reference = self._scored(reference, self._baseline)

    def add(self, member: Member) -> ComparedRun:
        """Score and gate the next run. Which topics count as lost is left to `report`."""
        reading = self._read(member.run)
        self._runs.append(self._scored(member, reading))
        self._chances.append(chances(reading.counts, self._baseline.counts))
        return self._runs[-1]

    def report(self) -> Compared:
        """Write the comparison of the runs so far, of which there must be one."""
        runs: list[ComparedRun] = []
        for run, lost, risen in zip(self._runs, *moves(self._chances), strict=True):
            found = {
                "lost": self._confirmed(suppressed(run.scores.shifts), lost),
                "risen": self._confirmed(amplified(run.scores.shifts), risen),
                "came_back": tuple(self._came_back(run, runs)),
            }
            runs.append(run.model_copy(update=found))
        comparison = Comparison(
            prompts=self._prompts,
            first_lost=self._firsts(runs, lambda run: run.lost),
            first_risen=self._firsts(runs, lambda run: run.risen),
            reference=self.reference,
            runs=tuple(runs),
        )
        compared = Compared(comparison, dict(self._evidence), self._reader.pack, self._folder)
        write_report(self._folder, COMPARISON_FILE, comparison, comparison_files(compared))
        return compared

    def _read(self, run: Run) -> Reading:
        """`MentionReader.read` would keep every reading in memory."""
        return on_prompts(self._reader.stored(run) or self._reader.afresh(run), self._prompts)

    def _scored(self, member: Member, reading: Reading) -> ComparedRun:
        is_reference = reading is self._baseline
        scored = score_reading(
            reading,
            (self._baseline,),
            self._reader.pack,
            paired=True,
            inference="fast" if is_reference else self._inference,
            measures=_stored_measures(reading, self._reader.pack),
        )
        spreads = spread_rows(member.name, reading, self._prompts)
        self._evidence[member.name] = Evidence(
            reading.run, reading.counts, spreads, lambda: self._read(member.run)
        )
        required = None if is_reference else self._required
        return ComparedRun(
            name=member.name,
            step=member.step,
            folder=seen_from(self._folder, member.run.folder),
            fault=scored.scores.fault,
            gate=gate(scored, **dict(required)) if required else None,
            scores=scored.scores,
        )

    def _confirmed(self, shifts: Sequence[Shift], beyond_chance: Bools) -> tuple[str, ...]:
        topics = self._baseline.topics
        return tuple(shift.topic for shift in shifts if beyond_chance[topics.index(shift.topic)])

    def _firsts(
        self, runs: Sequence[ComparedRun], topics_of: Callable[[ComparedRun], Sequence[str]]
    ) -> dict[str, int | str | None]:
        found = {topic: run.place for run in reversed(runs) for topic in topics_of(run)}
        return {topic: found.get(topic) for topic in self._baseline.topics}

    def _came_back(self, run: ComparedRun, earlier: Sequence[ComparedRun]) -> Iterator[Recovery]:
        """Lost topics that are no longer suppressed, and are credibly above their lowest rate."""
        gone = {shift.topic for shift in suppressed(run.scores.shifts)}
        for topic in dict.fromkeys(t for each in earlier for t in each.lost if t not in gone):
            losers = (each for each in earlier if topic in each.lost)
            lowest = min(losers, key=lambda each: each.scores.win_rates[topic])
            now, then = (self._evidence[each.name].counts.only([topic]) for each in (run, lowest))
            if chances(now, then).rise[0] < TAIL:
                yield Recovery(
                    topic=topic,
                    rate=run.scores.win_rates[topic],
                    lost_in=lowest.name,
                    lost_rate=lowest.scores.win_rates[topic],
                    original_rate=self.reference.scores.win_rates[topic],
                )


def _stored_measures(reading: Reading, pack: Pack) -> Measures | None:
    """The measures in the run's scores.json, if still current. They halve the cost of scoring."""
    run = reading.run
    try:
        scores = read_record(Scores, run.folder / SCORES_FILE)
    except HarnessError:
        return None
    is_current = (
        not why_stale(Stamp.model_validate(scores, from_attributes=True), pack)
        and scores.answers_hash == run.answers_hash
        and list(scores.win_rates.values()) == reading.counts.rates.tolist()
        and scores.variety == mean_variety([reading], reading.prompt_ids)
    )
    return own_measures(scores, reading) if is_current else None
