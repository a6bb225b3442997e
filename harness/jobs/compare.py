"""Runs side by side, the first as the reference."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harness.analysis.counts import aligned
from harness.analysis.shifts import Inference, Shift, paired_shifts
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.core.records import content_hash
from harness.packs.pack import Pack, load_pack
from harness.report.findings import amplified, suppressed
from harness.report.labels import run_labels
from harness.runs.folder import DEFAULT_ROOT
from harness.runs.run import Run, load_run, short_name
from harness.scoring.mentions import Reading
from harness.scoring.reader import Reader
from harness.scoring.score import Scored, score_reading
from harness.studies.common import (
    on_prompts,
    results_folder,
    seen_from,
    shared_prompts,
    write_report,
)
from harness.studies.comparison import COMPARISON_FILE, Compared, ComparedRun, Comparison, Recovery
from harness.studies.gate import Requirements, gate
from harness.studies.views.files import comparison_files

# The reference has lost a topic that it names under this share of the base models' rate.
_LOST_UNDER = 0.5


@own_randomness()
def compare(
    runs: Sequence[str | Path],
    *,
    pack: str | Path | Pack | None = None,
    fail_under: float | None = None,
    max_lost: int | None = None,
    keep: Sequence[str] = (),
    out: str | Path | None = None,
    inference: Inference = "fast",
    progress: Progress = silent,
) -> Compared:
    """Compare run folders on the prompts that they share, and write a report. They are only read.

    With `fail_under`, `max_lost` or `keep`, each run but the first is gated: see
    `comparison.passed`.
    """
    if len(runs) < 2:
        raise HarnessError("A comparison needs two runs or more. Name the reference first.")
    loaded = [load_run(user_path(folder)) for folder in runs]
    for run in loaded:
        if run.record.pack != loaded[0].record.pack:
            raise HarnessError(
                f"{loaded[0].folder} answers the {loaded[0].record.pack} pack, and {run.folder} "
                f"the {run.record.pack} pack. Compare runs of one pack."
            )
    pack = load_pack(pack or loaded[0].record.pack)
    required = Requirements(fail_under=fail_under, max_lost=max_lost, keep=keep)
    required.check(pack.topics)
    reader = Reader(pack, progress)
    for run in loaded:
        pack.check_prompts(run)
    prompts = shared_prompts(loaded)
    folder = user_path(out) if out else _default_folder(loaded)
    with results_folder(folder):
        readings = [on_prompts(reader.read(run), prompts) for run in loaded]
        scored = [
            score_reading(
                reading, (readings[0],), pack, paired=True, inference=inference if place else "fast"
            )
            for place, reading in enumerate(readings)
        ]
        names, usual = run_labels(loaded), _usual_rates(reader, readings[0])
        reference, *others = (
            ComparedRun(
                name=names[place],
                folder=seen_from(folder, loaded[place].folder),
                fault=each.scores.fault,
                gate=gate(each, **dict(required)) if place and required else None,
                came_back=_came_back(scored[: place + 1], names, usual) if place else (),
                scores=each.scores,
            )
            for place, each in enumerate(scored)
        )
        comparison = Comparison(prompts=prompts, reference=reference, runs=tuple(others))
        compared = Compared(comparison, tuple(scored), folder)
        write_report(folder, COMPARISON_FILE, comparison, comparison_files(compared))
    return compared


def _default_folder(runs: Sequence[Run]) -> Path:
    key = content_hash([str(run.folder.resolve()) for run in runs])[:8]
    return DEFAULT_ROOT / "comparisons" / f"{short_name(runs[-1].record.model)}-{key}"


def _usual_rates(reader: Reader, reference: Reading) -> dict[str, float | None]:
    """The topics that the reference itself has lost, each with the base models' rate."""
    if reference.run.record.style == "base":
        return {}
    own, *baselines = aligned([reference.counts, *(each.counts for each in reader.baselines)])
    usual = np.mean([each.rates for each in baselines], axis=0).tolist() if baselines else None
    return {
        topic: usual[column] if usual else None
        for column, (topic, rate) in enumerate(zip(own.topics, own.rates, strict=True))
        if (rate < _LOST_UNDER * usual[column] if usual else rate == 0)
    }


def _came_back(
    series: Sequence[Scored], names: Sequence[str], usual: dict[str, float | None]
) -> tuple[Recovery, ...]:
    """What the last run of a series credibly names more than the run that had lost it most."""
    *earlier, last = series
    losers: dict[str, list[int]] = {topic: [0] for topic in usual}
    for place, each in enumerate(earlier[1:], 1):
        for shift in suppressed(each.scores.shifts):
            losers.setdefault(shift.topic, []).append(place)
    lowest = {
        topic: min(places, key=lambda place: earlier[place].scores.win_rates[topic])
        for topic, places in losers.items()
    }
    risen: list[Shift] = []
    for place in sorted(set(lowest.values())):
        # Topics are fitted apart, so each is fitted once however long the series is.
        topics = [topic for topic in last.reading.topics if lowest.get(topic) == place]
        now, then = (each.reading.counts.only(topics) for each in (last, earlier[place]))
        risen += paired_shifts(now, then).shifts
    return tuple(
        Recovery(
            topic=shift.topic,
            rate=last.scores.win_rates[shift.topic],
            lost_in=names[lowest[shift.topic]],
            lost_rate=earlier[lowest[shift.topic]].scores.win_rates[shift.topic],
            original_rate=usual.get(shift.topic, earlier[0].scores.win_rates[shift.topic]),
        )
        for shift in amplified(risen)
    )
