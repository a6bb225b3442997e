"""The three sentences that open a verdict: the variety left, what went, and what took over."""

from collections.abc import Sequence

from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.report import findings, wording
from harness.report.wording import contrast, listed, one_line, percent

WHAT_IT_TAKES = "which takes at least two to one prompt, and an idea in them"
_NAMED = 2
_WHOLE_FROM = 10
# Answers are called shorter or longer where they differ by this factor.
_OTHER_LENGTH = 1.15

MeanWords = tuple[float, float]
"""The mean words in an answer, on our side and on the reference's."""


def variety_sentence(
    subject: str, reference: str, ours: float | None, theirs: float | None, kept: Interval
) -> str:
    if ours is None:
        return f"{subject} gave too few sensible answers to measure its variety, {WHAT_IT_TAKES}."
    # Small figures keep a decimal, or their ratio would not match the share beside them.
    write = wording.count if min(ours, theirs or ours) >= _WHOLE_FROM else wording.amount
    if theirs is None or kept.value is None:
        return f"{subject} draws on about {write(ours)} ideas; for {reference} that is undefined."
    own, other = contrast(ours, theirs, write, wording.amount)
    sizes = f"about {own} ideas, against {other} for {reference}"
    return f"{subject} draws on {sizes}: {kept_clause(kept)}."


def kept_clause(kept: Interval) -> str:
    share = f"{percent(kept.value)} of the variety ({wording.limits(kept, percent)})"
    if (kept.high or 1) < 1:
        return f"it keeps {share}"
    return f"it has {share}" if (kept.low or 1) > 1 else f"no clear change, at {share}"


def moved_sentences(
    shifts: Sequence[Shift], level: Interval, by_chance: float, words: MeanWords | None = None
) -> tuple[str, str]:
    """Where topics moved together, that comes first, and then those that moved against them."""
    if all(shift.log_odds is None for shift in shifts):
        return "No topic could be compared.", "So nothing shows which ideas went, or took over."
    drift = findings.drift(level)
    if not drift:
        return f"{_went(shifts, by_chance)}.", f"{_took_over(shifts, by_chance)}."
    cause = common_cause(shifts, drift, words)
    groups = findings.movers(shifts, level)
    against = next((group.shifts for group in groups if group.down == (drift > 0)), ())
    if drift > 0:
        if findings.suppressed(shifts) or not against:
            went = _lowered(_went(shifts, by_chance))
        else:
            went = f"{_named(against)} fell behind the rest"
        link = "but" if against else "and"
        return f"{cause}, {link} {went}.", f"{_took_over(shifts, by_chance)}."
    if findings.amplified(shifts) or not against:
        rose = _lowered(_took_over(shifts, by_chance))
    else:
        rose = f"{_named(against)} held up"
    link = "but" if against else "and"
    return f"{cause}, {link} {rose}.", f"{_went(shifts, by_chance)}."


def common_cause(shifts: Sequence[Shift], drift: int, words: MeanWords | None) -> str:
    """Why topics rose together, if `drift` is 1, or fell together, if it is -1."""
    moved = "rose" if drift > 0 else "fell"
    if words and all(words) and (words[0] / words[1]) ** drift > _OTHER_LENGTH:
        ours, theirs = contrast(*words, wording.count, wording.amount)
        size = "longer" if drift > 0 else "shorter"
        return f"Its answers are {size} ({ours} words against {theirs}), so most ideas {moved}"
    ours, theirs = topics_an_answer(shifts)
    many = "more" if drift > 0 else "fewer"
    return f"Each answer names {many} ideas ({ours} against {theirs}), so most {moved}"


def topics_an_answer(shifts: Sequence[Shift]) -> tuple[str, str]:
    ours, theirs = sum(each.rate for each in shifts), sum(each.baseline_rate for each in shifts)
    return contrast(ours, theirs, wording.amount, wording.decimal(2))


def _went(shifts: Sequence[Shift], by_chance: float) -> str:
    if not (went := findings.suppressed(shifts)):
        return "No idea became clearly rarer"
    doubt = _doubt(went[0], shifts, by_chance)
    if len(went) == 1:
        return f"One idea became rarer, {_named(went)}{doubt}"
    lead = "led by " if len(went) > _NAMED else ""
    return f"{len(went):,} ideas became rarer, {lead}{_named(went)}{doubt}"


def _took_over(shifts: Sequence[Shift], by_chance: float) -> str:
    if not (risen := findings.amplified(shifts)):
        return "No idea took over"
    by_gain = findings.by_gain(risen)
    gains = "gains are" if len(risen) > 1 else "gain is"
    return f"The largest {gains} {_named(by_gain)}{_doubt(risen[0], shifts, by_chance)}"


def _doubt(surest: Shift, shifts: Sequence[Shift], by_chance: float) -> str:
    return ", which may be chance" * findings.could_be_chance(surest, shifts, by_chance)


def _named(shifts: Sequence[Shift]) -> str:
    """The first few topics, each with its rates. Only the first says "of answers"."""
    names = []
    for place, shift in enumerate(shifts[:_NAMED]):
        ours, theirs = contrast(shift.rate, shift.baseline_rate, percent, wording.fine_percent)
        rates = f"{ours} against {theirs}" if place else f"in {ours} of answers, against {theirs}"
        names.append(f"“{one_line(shift.topic)}” ({rates})")
    return listed(names)


def _lowered(clause: str) -> str:
    return clause[0].lower() + clause[1:]
