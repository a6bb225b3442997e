"""Matching two sets of answers to any prompts, subject by subject."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from harness.core.errors import HarnessError, printable
from harness.discovery.subjects import by_subject, distinct, prompt_vectors
from harness.discovery.wording import as_it_stands, draft_settings
from harness.endpoints.prices import BYTES_A_TOKEN
from harness.importing.texts import ModelAnswers
from harness.packs.prompts import PlainPrompt
from harness.packs.settings import PackSettings, ProtocolSettings
from harness.packs.taxonomy import normal_form
from harness.runs.records import Sampling

log = logging.getLogger(__name__)

_SHARE_UNCUT = 0.95
_REWORDED = "The two sides' prompts are worded differently, and were paired by their meaning."


@dataclass(frozen=True)
class Answered:
    """One subject's prompts, and each side's answers to them: the model's, then any baseline's."""

    settings: PackSettings
    sides: tuple[ModelAnswers, ...]


def answered_subjects(sides: Sequence[ModelAnswers], language: str) -> list[Answered]:
    """Only what both sides were asked can be compared, so other prompts are left out."""
    asked = [distinct(_prompts(side)) for side in sides]
    forms = [set(map(normal_form, prompts)) for prompts in asked]
    found, lacking = [], []
    for subject in by_subject(distinct(each for prompts in asked for each in prompts), language):
        own = [[each for each in subject if normal_form(each) in side] for side in forms]
        if all(own):
            found.append(_answered(sides, own, language))
        else:
            lacking.append(subject[0][:200])
    if not found:
        raise HarnessError(
            f"The two sides share no subject: one was asked {asked[0][0][:200]!r}, and the other "
            f"{asked[-1][0][:200]!r}. Give both sides' answers to the same prompts."
        )
    for prompt in lacking:
        log.warning("Only one side answers %s, so that is left out.", printable(repr(prompt)))
    return found


def _prompts(side: ModelAnswers) -> Iterator[str]:
    for said in side.answers:
        if not (said.prompt and said.prompt.strip()):
            raise HarnessError(
                f"{said.where} has no `prompt`, and topics are found with its words. "
                "Add it, or name its column with --column prompt=NAME."
            )
        yield said.prompt


def _answered(sides: Sequence[ModelAnswers], own: list[list[str]], language: str) -> Answered:
    """`own` has each side's prompts on the subject."""
    theirs = set(own[-1])
    marks: tuple[str, ...] = ()
    if shared := [prompt for prompt in own[0] if prompt in theirs]:
        prompts, kept = [as_it_stands(prompt, language) for prompt in shared], [shared] * len(sides)
    else:
        prompts, marks = _by_meaning(own[0], own[1], language), (_REWORDED,)
        kept = [[prompt.chat for prompt in prompts], [prompt.base for prompt in prompts]]
    chosen = [_only(*each, marks) for each in zip(sides, kept, own, strict=True)]
    samples = max(Counter(said.prompt for said in chosen[-1].answers).values())
    protocol = ProtocolSettings(samples=max(samples, 2), max_new_tokens=_token_limit(chosen[-1]))
    return Answered(draft_settings(prompts[0].chat, prompts, language, protocol), tuple(chosen))


def _token_limit(side: ModelAnswers) -> int:
    """Later models are compared with these answers, so they get room to write as much."""
    lengths = sorted(
        said.tokens or math.ceil(len(said.text.encode(errors="replace")) / BYTES_A_TOKEN)
        for said in side.answers
    )
    return max(lengths[int(_SHARE_UNCUT * len(lengths))], Sampling().max_new_tokens)


def _by_meaning(ours: list[str], theirs: list[str], language: str) -> list[PlainPrompt]:
    """A base model is usually given other words than the model that was trained from it."""
    from scipy.optimize import linear_sum_assignment

    cosines = prompt_vectors(ours, language) @ prompt_vectors(theirs, language).T
    pairs = zip(*linear_sum_assignment(cosines, maximize=True), strict=True)
    return [PlainPrompt(chat=ours[row], base=theirs[column]) for row, column in pairs]


def _only(
    side: ModelAnswers, kept: list[str], asked: list[str], marks: tuple[str, ...]
) -> ModelAnswers:
    forms = set(map(normal_form, kept))
    wanted = {prompt for prompt in set(_prompts(side)) if normal_form(prompt) in forms}
    # The file's own ids and sample numbers mean nothing to a new pack.
    answers = [replace(s, prompt_id=None, sample=None) for s in side.answers if s.prompt in wanted]
    if left_out := len(asked) - len(kept):
        marks += (f"The other side lacks {left_out:,} of its prompts, which are left out.",)
    return replace(side, answers=tuple(answers), marks=(*side.marks, *marks))
