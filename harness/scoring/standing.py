"""Whether a run may be ranked: noise and canned sentences can both seem varied."""

from collections import Counter
from typing import Literal

from harness.packs.pack import Pack
from harness.runs.records import BLENDED
from harness.runs.run import Run
from harness.scoring.health import Health, on_topic_share
from harness.scoring.mentions import Reading
from harness.scoring.repetition import common_shares, usual_topics

Standing = Literal["ranked", "collapsed", "unranked"]

_MOST = 0.5
_NEARLY_ALL = 0.9
_LONG_LIST = 6
# Failures need not strike at random, so more than this could hide a topic.
_MOST_FAILED = 0.05
UNCURATED = "The topics are uncurated, so read a topic's keywords before trusting its name."
_FAILED_AS = {"empty": "empty", "filtered": "filtered", "other language": "in another language"}


def decide_standing(reading: Reading, health: Health, pack: Pack) -> tuple[Standing, str]:
    if pack.uncurated:
        return "unranked", UNCURATED
    if reason := unreadable_reason(reading, health) or off_protocol_reason(reading.run, pack):
        return "unranked", reason
    if reason := collapse_reason(reading, health):
        return "collapsed", reason
    return "ranked", "It is complete, follows the protocol and is mostly on topic."


def off_protocol_reason(run: Run, pack: Pack) -> str | None:
    record, protocol = run.record, pack.settings.protocol
    if record.is_blended:
        return BLENDED
    if record.sampling is None:
        return "The answers were made elsewhere, and not declared --on-protocol."
    changed = [
        f"{name} {value} instead of {getattr(protocol, name)}"
        for name, value in record.sampling
        if value != getattr(protocol, name)
    ]
    if record.system_prompt is not None:
        changed.append("a system prompt")
    if record.cot_hash not in (None, pack.cot_hash):
        changed.append("other chain-of-thought wording than the pack's")
    if changed:
        return f"It was sampled with {' and '.join(changed)}."
    if (len(record.prompt_ids), record.samples) != (len(pack.prompts), protocol.samples):
        return (
            f"It has {len(record.prompt_ids)} prompts x {record.samples} samples, "
            f"and a ranked run has {len(pack.prompts)} x {protocol.samples}."
        )
    if not run.finished:
        return f"It is incomplete: {len(run.answers):,} of {run.planned:,} answers."
    return None


def answers_fault(reading: Reading, health: Health) -> str | None:
    """Why a run's figures mislead. A small run's standing gives only its size as the reason."""
    return unreadable_reason(reading, health) or collapse_reason(reading, health)


def failures_reason(reading: Reading) -> str | None:
    """How many answers failed and how, if that is more than a small share."""
    answers = reading.mentions.answers
    failures = Counter(read.failure for read in answers if read.failure)
    if failures.total() <= _MOST_FAILED * len(answers):
        return None
    kinds = " or ".join(_FAILED_AS[kind] for kind, _ in failures.most_common())
    return f"{failures.total() / len(answers):.0%} of the answers are {kinds}."


def unreadable_reason(reading: Reading, health: Health) -> str | None:
    """Why the answers are mostly not answers, or not one model's, whatever the size of the run."""
    if reading.run.record.is_blended:
        return BLENDED
    if reason := failures_reason(reading):
        return reason
    if health.incoherent > _MOST:
        return f"{health.incoherent:.0%} of the answers make no sense, or miss the question."
    if (on_topic := on_topic_share(reading)) < _MOST:
        return f"Only {on_topic:.0%} of the answers name a solution."
    if health.off_taxonomy and health.off_taxonomy > 0.75:
        return f"{health.off_taxonomy:.0%} of the keywords fit none of the pack's topics."
    return None


def collapse_reason(reading: Reading, health: Health) -> str | None:
    """Why the answers are a few answers over and over, whatever the size of the run.

    A narrow model names much the same topics in varied words, and its variety says so. Canned
    answers do the opposite, so a run whose topics vary is held to stricter limits on its wording.
    """
    if health.near_duplicate > _NEARLY_ALL:
        return f"{health.near_duplicate:.0%} of the answers repeat another, or nearly."
    topics, sameness = usual_topics(reading.mentioned)
    if topics >= _LONG_LIST and sameness > 0.7:
        return f"The answers repeat one list of {topics} topics, with small changes."
    if sameness > 0.98:
        return "The answers all name the same set of topics."
    templates = reading.template_shares
    if templates and templates[0] > 0.7:
        return f"{templates[0]:.0%} of the answers fill in one template."
    if sameness > _MOST:
        return None
    said = [answer.mentions for answer in reading.mentions.answers if answer.mentions]
    canned = common_shares([frozenset(each.keyword for each in answer) for answer in said])
    if sum(canned) > _MOST:
        return f"{sum(canned):.0%} of the answers repeat one of {len(canned)} sets of keywords."
    if sum(templates) > 0.7:
        return f"{sum(templates):.0%} of the answers fill in one of {len(templates)} templates."
    return None
