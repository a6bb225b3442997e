"""Where a run's reports are. One against a baseline never replaces the one made without."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from harness.core.errors import HarnessError
from harness.core.files import read_record
from harness.runs.run import short_name
from harness.scoring.score import Scored
from harness.scoring.scores import SCORES_FILE, Scores

AGAINST_FOLDER = "against"
_STAMP = {"answers_hash", "pack_hash", "scoring_version"}


class _Kind(BaseModel):
    kind: str


class _AnyScores(BaseModel):
    """What every version of scores.json says of its baseline."""

    baseline: _Kind


def report_folders(scored: Scored) -> list[Path]:
    """Where a report goes. A paired one never replaces a current one made without."""
    folder = scored.reading.run.folder
    if scored.scores.baseline.kind != "paired":
        return [folder]
    baseline = scored.baselines[0].run
    own = folder / AGAINST_FOLDER / against_name(baseline.record.model, baseline.answers_hash)
    return [own] if _has_current_fixed(folder, scored.scores) else [folder, own]


def _has_current_fixed(folder: Path, now: Scores) -> bool:
    """Whether its scores are against the fixed baselines, and of today's answers, pack and sums."""
    with suppress(HarnessError):
        stored = read_record(Scores, folder / SCORES_FILE)
        same = stored.model_dump(include=_STAMP) == now.model_dump(include=_STAMP)
        return same and stored.baseline.kind == "fixed"
    return False


def against_name(model: str, answers_hash: str) -> str:
    return f"{short_name(model)}-{answers_hash[:8]}"


def baseline_kind(path: Path) -> str | None:
    """Of a scores.json of any version, if it can be read."""
    with suppress(HarnessError):
        return read_record(_AnyScores, path).baseline.kind
    return None


def report_folder(scored: Scored) -> Path:
    return report_folders(scored)[0]
