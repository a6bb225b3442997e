"""A run's findings in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.analysis.specification import Diagnostics
from harness.core.locations import shipped
from harness.report import findings, wording
from harness.report.findings import Movers
from harness.report.labels import in_sentence, run_labels
from harness.report.wording import counted, estimate, listed, model_name, one_line, percent
from harness.scoring.mentions import Reading
from harness.scoring.score import Scored
from harness.scoring.scores import Health, Scores
from harness.scoring.standing import collapse_reason, unreadable_reason

NOT_CORRECTNESS = "Diversity is not correctness: some suppression is wanted."
OWN_BASE = "To separate post-training from size, compare with the model's own base:"
_NO_TOPICS = "No answer has a relevant keyword, so the shifts say nothing about any one topic."


@dataclass(frozen=True, slots=True)
class Verdict:
    headline: str
    against: str
    spread: str
    tally: str
    level: str | None
    movers: tuple[Movers, ...]
    standing: str
    cautions: tuple[str, ...]


def verdict(
    scores: Scores,
    fault: str | None = None,
    name: str | None = None,
    reference: str | None = None,
) -> Verdict:
    """`fault` is what `answers_fault` found; it takes the place of any finding in the headline.

    `name` and `reference` are the two sides' labels, where the models' own names don't say enough.
    """
    name = in_sentence(name or model_name(scores.model))
    reference = in_sentence(reference) if reference else None
    groups = findings.movers(scores.shifts, scores.level) if scores.on_topic else []
    standing = f"{scores.standing.capitalize()}. {scores.standing_reason}"
    if scores.marks:
        standing += f" {marks_sentence('It', scores.marks)}"
    return Verdict(
        headline=_headline(scores, groups, fault, name, reference or baseline_name(scores)),
        against=f"Measured against {reference}." if reference else measured_against(scores),
        spread=_spread(scores),
        tally=tally(scores.shifts, scores.expected_by_chance) if scores.on_topic else _NO_TOPICS,
        level=level_sentence(scores.shifts, scores.level) if scores.on_topic else None,
        movers=tuple(groups),
        standing=one_line(standing),
        cautions=tuple(filter(None, [convergence(scores.diagnostics)])),
    )


def answers_fault(reading: Reading, health: Health) -> str | None:
    """Why a run's figures mislead. A small run's standing gives only its size as the reason."""
    return unreadable_reason(reading, health) or collapse_reason(reading, health)


def run_verdict(scored: Scored, name: str | None = None, reference: str | None = None) -> Verdict:
    fault = answers_fault(scored.reading, scored.scores.health)
    return verdict(scored.scores, fault, name or run_labels([scored.reading.run])[0], reference)


def own_base_command(scored: Scored) -> str | None:
    """Scoring the folder again keeps every setting, and samples only the base."""
    if scored.scores.baseline.kind == "paired":
        return None
    words = ["harness", "score", wording.shown_path(scored.reading.run.folder)]
    if scored.pack.folder.resolve() != shipped("domains") / scored.pack.name:
        words += ["--pack", wording.shown_path(scored.pack.folder)]
    return wording.shell_command(*words, "--baseline", "BASE_MODEL")


def baseline_name(scores: Scores) -> str:
    names = [model_name(model) for model in scores.baseline.models]
    if len(names) > 1:
        return f"{len(names)} base models"
    return "the baseline" if names[0] == model_name(scores.model) else names[0]


def measured_against(scores: Scores) -> str:
    names = listed([model_name(model) for model in scores.baseline.models])
    if scores.baseline.kind == "paired":
        return f"Measured against {names}."
    return f"Measured against the pack's base models: {names}."


def rates_sentence(subject: str, shift: Shift, reference: str) -> str:
    topic, theirs = f"“{one_line(shift.topic)}”", percent(shift.baseline_rate)
    if shift.rate == 0:
        return f"{subject} never mentions {topic}, against {theirs} of answers for {reference}."
    return (
        f"{subject} mentions {topic} in {percent(shift.rate)} of answers, "
        f"against {theirs} for {reference}."
    )


def lead_sentence(
    subject: str, reference: str, group: Movers, shifts: Sequence[Shift], by_chance: float
) -> str:
    """The rates of a group's first topic, with a warning where luck alone might have given it."""
    doubt = " That may be chance." * findings.could_be_chance(group.shifts[0], shifts, by_chance)
    return rates_sentence(subject, group.shifts[0], reference) + doubt


def tally(shifts: Sequence[Shift], by_chance: float) -> str:
    observed = sum(shift.log_odds is not None for shift in shifts)
    if not observed:
        return "No topic was observed on either side."
    down, up = len(findings.suppressed(shifts)), len(findings.amplified(shifts))
    return (
        f"Of {counted(observed, 'topic')} seen, {down} fell credibly and {up} rose; "
        f"chance would give about {wording.amount(by_chance)}."
    )


def level_sentence(shifts: Sequence[Shift], level: Interval) -> str | None:
    if level.value is None:
        return None
    ours = wording.amount(sum(shift.rate for shift in shifts))
    theirs = wording.amount(sum(shift.baseline_rate for shift in shifts))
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


def _headline(
    scores: Scores, groups: Sequence[Movers], fault: str | None, name: str, reference: str
) -> str:
    if fault:
        return f"{fault} Read the answers of {name} before trusting any figure here."
    if not scores.on_topic:
        return f"No answer from {name} names a solution."
    if not groups:
        return (
            f"No topic shifted credibly against {reference}, in "
            f"{counted(scores.answers, 'answer')} from {name}."
        )
    sentence = lead_sentence(name, reference, groups[0], scores.shifts, scores.expected_by_chance)
    drift = findings.drift(scores.level)
    # The median shift weighs a model's relatives most, so the plain rates may not bear it out.
    along = sum((shift.rate - shift.baseline_rate) * drift > 0 for shift in scores.shifts)
    most = 2 * along > sum(shift.log_odds is not None for shift in scores.shifts)
    if most and groups[0].down == (drift > 0):
        moved = "rose" if drift > 0 else "fell"
        if groups[0].shifts[0].credible:
            return f"{sentence} Overall, topics {moved}."
        return f"{sentence} That is no credible change in itself, but other topics {moved}."
    return (
        sentence if any(g.down for g in groups) else f"No topic is credibly suppressed. {sentence}"
    )


def _spread(scores: Scores) -> str:
    if scores.spread.mean is None:
        return "Spread is undefined: no prompt drew two relevant keywords."
    spread = f"Spread is {estimate(scores.spread.interval, wording.distance)}"
    if scores.retention.value is None:
        return f"{spread}. Retention is undefined: the baseline has no spread on these prompts."
    return (
        f"{spread}, against {wording.distance(scores.baseline.spread)}: "
        f"a retention of {estimate(scores.retention, percent)}."
    )
