"""A run's findings in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.analysis.specification import Diagnostics
from harness.core.locations import shipped
from harness.report import findings, wording
from harness.report.findings import Movers
from harness.report.headline import moved_sentences, topics_an_answer, variety_sentence
from harness.report.labels import in_sentence, run_labels
from harness.report.unread import unread_cautions
from harness.report.wording import counted, estimate, listed, model_name, one_line, percent
from harness.scoring.score import Scored
from harness.scoring.scores import Scores

NOT_CORRECTNESS = "Diversity is not correctness: some suppression is wanted."
OWN_BASE = "To separate post-training from size, compare with the model's own base:"
_ALONE = "To see what it lost, name its base model or last release with --baseline."
_CURATE = "The topics are a draft pack for later checkpoints. To put them right:"
_NO_TOPICS = "No answer has a relevant keyword, so the shifts say nothing about any one topic."


@dataclass(frozen=True, slots=True)
class Verdict:
    sentences: tuple[str, ...]
    """How much variety is left, which ideas went and which took over. A fault comes before them."""
    question: str
    against: str
    spread: str
    tally: str
    level: str | None
    movers: tuple[Movers, ...]
    standing: str
    cautions: tuple[str, ...]

    @property
    def headline(self) -> str:
        return " ".join(self.sentences)


def verdict(scores: Scores, name: str | None = None, reference: str | None = None) -> Verdict:
    """`name` and `reference` are the two sides' labels, where their own names don't say enough."""
    name = in_sentence(name or model_name(scores.model))
    reference = in_sentence(reference) if reference else None
    standing = f"{scores.standing.capitalize()}. {scores.standing_reason}"
    if scores.marks:
        standing += f" {marks_sentence('It', scores.marks)}"
    return Verdict(
        sentences=_sentences(scores, name, reference or baseline_name(scores)),
        question=f"Asked: “{one_line(scores.question, 300)}”",
        against=f"Measured against {reference}." if reference else measured_against(scores),
        spread=_spread(scores),
        tally=_tally(scores),
        level=level_sentence(scores.shifts, scores.level) if scores.on_topic else None,
        movers=tuple(findings.movers(scores.shifts, scores.level) if scores.on_topic else ()),
        standing=one_line(standing),
        cautions=tuple(filter(None, [_failed(scores), convergence(scores.diagnostics)])),
    )


def run_verdict(scored: Scored, name: str | None = None, reference: str | None = None) -> Verdict:
    said = verdict(scored.scores, name or run_labels([scored.reading.run])[0], reference)
    return replace(said, cautions=(*said.cautions, *unread_cautions(scored)))


def next_commands(scored: Scored, *, passed_on: bool = False) -> list[tuple[str, str]]:
    """What a reader may want to run next, each after the words that lead up to it."""
    if scored.pack.uncurated:
        folder = _shown(wording.shown_path(scored.pack.folder), "PACK_FOLDER", passed_on)
        return [(_CURATE, wording.shell_command("harness", "pack", "curate", folder))]
    command = own_base_command(scored, passed_on=passed_on)
    return [(OWN_BASE, command)] if command else []


def own_base_command(scored: Scored, *, passed_on: bool = False) -> str | None:
    """Scoring the folder again keeps every setting, and samples only the base.

    In a page that is `passed_on`, a word stands for each path outside the working folder.
    """
    record = scored.reading.run.record
    is_base = record.style == "base" and not record.base
    if scored.scores.baseline.kind == "paired" or scored.against_base or is_base:
        return None
    shown = partial(_shown, passed_on=passed_on)
    words = ["harness", "score", shown(wording.shown_path(scored.reading.run.folder), "RUN_FOLDER")]
    if scored.pack.folder.resolve() != shipped("domains") / scored.pack.name:
        words += ["--pack", shown(wording.shown_path(scored.pack.folder), "PACK_FOLDER")]
    base = shown(wording.shown_model(record.base or "BASE_MODEL"), "BASE_MODEL")
    return wording.shell_command(*words, "--baseline", base)


def baseline_name(scores: Scores) -> str:
    names = [model_name(model) for model in scores.baseline.models]
    if len(names) != 1:
        # Only freezing a pack makes sure that its baselines are base models.
        return f"{len(names)} {'baselines' if scores.pack_version is None else 'base models'}"
    return "the baseline" if names[0] == model_name(scores.model) else names[0]


def measured_against(scores: Scores) -> str:
    names = listed([model_name(model) for model in scores.baseline.models])
    if scores.baseline.kind == "none":
        return "It has no baseline."
    if scores.baseline.kind == "paired":
        return f"Measured against {names}."
    return f"Measured against the pack's baselines: {names}."


def tally(shifts: Sequence[Shift], by_chance: float) -> str:
    observed = sum(shift.log_odds is not None for shift in shifts)
    if not observed:
        return "No topic could be compared."
    down, up = len(findings.suppressed(shifts)), len(findings.amplified(shifts))
    return (
        f"Of {counted(observed, 'topic')} seen, {down} fell and {up} rose by more than their 97% "
        f"intervals; chance would give about {wording.amount(by_chance)}."
    )


def level_sentence(shifts: Sequence[Shift], level: Interval) -> str | None:
    if level.value is None:
        return None
    ours, theirs = topics_an_answer(shifts)
    start = ("No clear overall shift", "Topics rose together", "Topics fell together")
    return (
        f"{start[findings.drift(level)]}: an answer names {ours} topics, against {theirs}, "
        f"and the median shift is {estimate(level, wording.log_odds)} in log odds."
    )


def marks_sentence(subject: str, marks: Sequence[str]) -> str:
    return one_line(f"{subject} is marked: {'; '.join(mark.rstrip('.') for mark in marks)}.")


def convergence(diagnostics: Sequence[Diagnostics] | None) -> str | None:
    doubtful = [one_line(check.topic) for check in diagnostics or () if not check.converged]
    if not doubtful:
        return None
    return f"NUTS did not converge on {listed(doubtful, 3)}, so don't rely on those intervals."


def _sentences(scores: Scores, name: str, reference: str) -> tuple[str, ...]:
    warning = [f"{scores.fault} Read the answers of {name} before trusting any figure here."]
    if not scores.on_topic:
        return (warning[0] if scores.fault else f"No answer from {name} names a solution.",)
    theirs = scores.baseline
    words = scores.health.words, theirs.words
    if theirs.kind == "none":
        return (*(warning if scores.fault else ()), _own_variety(scores, name), _ALONE)
    return (
        *(warning if scores.fault else ()),
        variety_sentence(
            name, reference, scores.variety.value, theirs.variety, scores.variety_kept
        ),
        *moved_sentences(scores.shifts, scores.level, scores.expected_by_chance, words),
    )


def _shown(path: str, stand_in: str, passed_on: bool) -> str:
    return stand_in if passed_on and Path(path).is_absolute() else path


def _tally(scores: Scores) -> str:
    if not scores.on_topic:
        return _NO_TOPICS
    if scores.baseline.kind == "none":
        return f"It names {counted(sum(map(bool, scores.win_rates.values())), 'topic')}."
    return tally(scores.shifts, scores.expected_by_chance)


def _own_variety(scores: Scores, name: str) -> str:
    if scores.variety.value is None:
        return variety_sentence(name, "", None, None, scores.variety_kept)
    return f"{name} draws on about {estimate(scores.variety, wording.amount)} ideas."


def _failed(scores: Scores) -> str | None:
    health = scores.health
    kinds = {
        "empty": health.empty,
        "filtered": health.filtered,
        "in another language": health.other_language,
    }
    counts = [f"{round(share * scores.answers):,} {kind}" for kind, share in kinds.items() if share]
    return (
        f"Left out {scores.failed:,} of {scores.answers:,} answers: {listed(counts)}."
        if counts
        else None
    )


def _spread(scores: Scores) -> str:
    if scores.spread.value is None:
        return "Spread is undefined: no prompt drew two relevant keywords."
    spread = f"Spread is {estimate(scores.spread, wording.distance)}"
    if scores.baseline.kind == "none":
        return f"{spread}."
    if scores.retention.value is None:
        return f"{spread}. Retention is undefined: the baseline has no spread on these prompts."
    return (
        f"{spread}, against {wording.distance(scores.baseline.spread)}: "
        f"a retention of {estimate(scores.retention, percent)}."
    )
