"""Turning a pack and a user's choices into the requests of a run."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, Field

from harness.core.errors import HarnessError
from harness.core.records import Record, storable
from harness.packs.languages import check_language
from harness.packs.pack import Pack
from harness.packs.prompts import Prompt, balanced_subset
from harness.runs.records import Answer, AnswerKey, Origin, Sampling, Setup
from harness.sampling.protocol import Conversation, Message, PromptText, Request, answer_seed

QUICK_PROMPTS = 16
QUICK_SAMPLES = 10
MAX_ANSWERS = 250_000


class Choices(Record):
    """How a run departs from the pack's protocol. With none of them, it can be ranked."""

    quick: bool = False
    prompts: int | None = Field(default=None, ge=1)
    samples: int | None = Field(default=None, ge=1)
    seed: int = 0
    cot: bool = False
    system_prompt: Annotated[str, AfterValidator(storable)] | None = None
    temperature: float | None = Field(default=None, gt=0)
    top_p: float | None = Field(default=None, gt=0, le=1)


PROTOCOL = Choices()


@dataclass(frozen=True)
class Plan:
    setup: Setup
    sampling: Sampling
    prompts: dict[str, Prompt]
    cot_turn_tokens: int

    @property
    def keys(self) -> list[AnswerKey]:
        return [(id_, sample) for id_ in self.prompts for sample in range(self.setup.samples)]

    def turns(self, prompt_id: str) -> tuple[str, ...]:
        """What the user says, in order. Only the reply to the last is scored."""
        prompt = self.prompts[prompt_id]
        before = prompt.cot if self.setup.cot_hash else ()
        return (*before, prompt.text(self.setup.style or "chat"))

    def is_last_turn(self, reply: Answer) -> bool:
        return len(reply.turns) + 1 == len(self.turns(reply.prompt_id))

    def conversation(self, key: AnswerKey, replies: tuple[str, ...] = ()) -> Conversation:
        return Conversation(key, len(self.turns(key[0])), replies, partial(self.request, key))

    def request(self, key: AnswerKey, replies: Sequence[str] = ()) -> Request:
        """The request for the next turn of one answer, given the replies so far."""
        prompt_id, sample = key
        turns = self.turns(prompt_id)
        asked = turns[: len(replies) + 1]
        seed = answer_seed(self.setup.seed or 0, "\n".join(asked), sample)
        limit = self.sampling.max_new_tokens if asked == turns else self.cot_turn_tokens
        prompt: PromptText = asked[0]
        if self.setup.style != "base":
            prompt = tuple(self._messages(asked, replies))
        return Request(prompt_id, sample, prompt, seed, limit)

    def _messages(self, asked: Sequence[str], replies: Sequence[str]) -> Iterable[Message]:
        if self.setup.system_prompt is not None:
            yield Message("system", self.setup.system_prompt)
        for question, reply in zip(asked, replies, strict=False):
            yield Message("user", question)
            yield Message("assistant", reply)
        yield Message("user", asked[-1])


def check_readable(pack: Pack) -> None:
    """Find the faults that scoring would, before hours of sampling."""
    pack.instrument_hash  # noqa: B018 - reads the topics and references
    check_language(pack.settings)


def make_plan(
    origin: Origin, pack: Pack, choices: Choices, prompt_ids: Collection[str] = ()
) -> Plan:
    """Plan a run. `prompt_ids` names its prompts outright, to match another run's."""
    protocol = pack.settings.protocol
    if (choices.prompts or 0) > len(pack.prompts):
        raise HarnessError(
            f"--prompts is {choices.prompts}, but the {pack.name} pack has {len(pack.prompts)}."
        )
    count = choices.prompts or (QUICK_PROMPTS if choices.quick else len(pack.prompts))
    named = [prompt for prompt in pack.prompts if prompt.id in prompt_ids]
    prompts = {prompt.id: prompt for prompt in named or balanced_subset(pack.prompts, count)}
    samples = choices.samples or (QUICK_SAMPLES if choices.quick else protocol.samples)
    if len(prompts) * samples > MAX_ANSWERS:
        raise HarnessError(
            f"{len(prompts)} prompts x {samples} samples is past the limit of "
            f"{MAX_ANSWERS:,} answers in a run. Lower --samples."
        )
    if origin.style == "base" and (choices.cot or choices.system_prompt is not None):
        raise HarnessError(
            f"{origin.model} is asked as a base model, which takes no conversation. "
            "Leave out --cot and --system-prompt, or pass --style chat."
        )
    if choices.cot and not all(prompt.cot for prompt in prompts.values()):
        raise HarnessError(f"The {pack.name} pack has no `cot` wording. Leave out --cot.")
    changed = choices.model_dump(include={"temperature", "top_p"}, exclude_none=True)
    sampling = protocol.sampling.model_copy(update=changed)
    setup = Setup(
        **origin.model_dump(),
        pack=pack.name,
        prompt_hash=pack.prompt_hash,
        prompt_ids=tuple(prompts),
        samples=samples,
        sampling=sampling,
        seed=choices.seed,
        system_prompt=choices.system_prompt,
        cot_hash=pack.cot_hash if choices.cot else None,
    )
    return Plan(setup, sampling, prompts, protocol.cot_turn_tokens)
