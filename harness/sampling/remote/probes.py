"""Showing that a server without a digest still has the model that gave a run's answers.

The evidence is the best that the server offers: the log probabilities of a reply that it repeats,
else the words of one, else how fresh answers compare with the stored ones.
"""

import asyncio
import logging
import math
import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from os.path import commonprefix
from statistics import fmean

from harness.endpoints.errors import EndpointError
from harness.runs.records import Answer
from harness.sampling.protocol import Probe, ProbeReply, Request, answer_seed
from harness.sampling.remote.answers import answer_from
from harness.sampling.remote.likeness import could_be_alike
from harness.sampling.remote.sampler import RemoteSampler

log = logging.getLogger(__name__)

PROBES = 3
_PROBE_TOKENS = 48
FRESH_TO_A_PROMPT = 5
# One fresh answer for every hundred that are stored, within these bounds.
FEWEST_FRESH, MOST_FRESH = 15, 30
# Log probabilities may differ by this much, plus a multiple of the noise between equal requests.
_ROUNDING = 0.01
_TIMES_THE_NOISE = 3

ProbeAnswers = Sequence[tuple[Request, Answer]]


@dataclass
class RemoteProber:
    """Requests go one at a time, as a batch rounds differently."""

    sampler: RemoteSampler
    logprobs: bool

    def take(self, requests: Sequence[Request]) -> tuple[Probe, ...]:
        return self.sampler.caller.client.run(self._take(requests))

    def change(self, probes: Sequence[Probe] | None, answered: ProbeAnswers) -> str | None:
        if probes is None:
            probes = [_replay(*pair) for pair in answered[:: 1 + len(answered) // PROBES]]
        return self.sampler.caller.client.run(self._change(probes, answered))

    async def _take(self, requests: Sequence[Request]) -> tuple[Probe, ...]:
        if self.sampler.request_id:  # A cache may be there, and would repeat any model's replies.
            request = _redrawn(requests[0], 0)
            return (Probe(request=request, replies=(await self._ask(request),), repeats=False),)
        can_be_greedy = "temperature" in self.sampler.caller.fields.values
        for greedy in (False, True)[: 1 + can_be_greedy]:
            probes = []
            for number in range(PROBES):
                request = _redrawn(requests[number * len(requests) // PROBES], number)
                probes.append(await self._asked_twice(request, greedy))
                if not probes[-1].repeats:
                    break
            if probes[-1].repeats:
                break
        return tuple(probes)

    async def _asked_twice(self, request: Request, greedy: bool) -> Probe:
        request = replace(request, max_new_tokens=min(request.max_new_tokens, _PROBE_TOKENS))
        first, second = [await self._ask(request, greedy) for _ in range(2)]
        repeats = _repeats(first, second)
        return Probe(request=request, greedy=greedy, replies=(first, second), repeats=repeats)

    async def _change(self, probes: Sequence[Probe], answered: ProbeAnswers) -> str | None:
        repeating = all(probe.repeats for probe in probes) and not self.sampler.request_id
        asked = probes if repeating else probes[:1]
        pairs = [(probe, await self._ask(probe.request, probe.greedy)) for probe in asked]
        server = self.sampler.caller.fields.served.server
        if server.has_providers:  # Another provider has other hardware, or another quantisation.
            pairs = [(p, now) for p, now in pairs if p.replies[0].served_by == now.served_by]
        for probe, now in pairs:
            if (then := probe.replies[0].model) and now.model and then != now.model:
                return f"it answered as {then!r} then, and answers as {now.model!r} now"
        if repeating and pairs:
            gap = _gap([(probe.replies[0], now) for probe, now in pairs])
            noise = _gap([(probe.replies[0], probe.replies[-1]) for probe, _ in pairs]) or 0.0
            if gap and gap > _ROUNDING + _TIMES_THE_NOISE * noise:
                return "it now gives other probabilities to the same words"
            differing = [(probe, now) for probe, now in pairs if not _is_known(probe, now)]
            # Where the probabilities agree but for rounding, that explains a different word.
            if gap and len(differing) < len(pairs):
                return None
            # Equal greedy words prove too little, as a model that has narrowed still gives them.
            if not differing and (gap is not None or not probes[0].greedy):
                return None
            # A tie between two words can fall either way, and a greedy reply has many.
            if await self._count_repeated(differing) > (len(pairs) // 2 if probes[0].greedy else 0):
                return "it now gives other replies to the same requests"
        if not answered:
            return None
        if not await self._fresh_answers_fit(answered):
            return "its fresh answers are unlike the stored ones"
        log.warning(
            "Reusing stored answers, as fresh ones are like them. This server's replies give no "
            "better proof, so use a new --out if you know that its weights have changed."
        )
        return None

    async def _count_repeated(self, pairs: Sequence[tuple[Probe, ProbeReply]]) -> int:
        """How many of the new replies come again when their requests are repeated."""
        again = [await self._ask(probe.request, probe.greedy) for probe, _ in pairs]
        return sum(now.text == later.text for (_, now), later in zip(pairs, again, strict=True))

    async def _fresh_answers_fit(self, answered: ProbeAnswers) -> bool:
        by_prompt: dict[str, list[tuple[Request, Answer]]] = defaultdict(list)
        for pair in answered:
            by_prompt[pair[0].prompt_id].append(pair)
        fullest = sorted(by_prompt.values(), key=len, reverse=True)
        # Few prompts show a collapse best, but they must have enough stored answers between them.
        count = min(max(FEWEST_FRESH, len(answered) // 100), MOST_FRESH)
        chosen = fullest[: count // min(FRESH_TO_A_PROMPT, len(fullest[0]))]
        # These seeds are new each time, so that no cache holds their answers.
        groups, first = [], PROBES + secrets.randbits(30)
        for stored in chosen:
            numbers = range(count // len(chosen))
            requests = [_redrawn(stored[n % len(stored)][0], first + n) for n in numbers]
            fresh = await asyncio.gather(*map(self.sampler.answer, requests))
            groups.append(([answer.text for _, answer in stored], [each.text for each in fresh]))
        return could_be_alike(groups)

    async def _ask(self, request: Request, greedy: bool = False) -> ProbeReply:
        changes: dict[str, object] = {"temperature": 0} if greedy else {}
        if self.logprobs:
            changes["logprobs"] = 1 if isinstance(request.prompt, str) else True
        try:
            reply = await self.sampler.ask(request, **changes)
        except EndpointError as error:
            if error.failure.status not in (400, 403, 422, 501) or not changes:
                raise
            # Ask again without log probabilities and, if that fails too, without being greedy.
            greedy, self.logprobs = greedy and self.logprobs, False
            return await self._ask(request, greedy)
        text = answer_from(reply, *request.key, request.max_new_tokens).text
        logprobs = tuple(pair for pair in reply.logprobs if math.isfinite(pair[1]))
        return ProbeReply(
            text=text, logprobs=logprobs, model=reply.model, served_by=reply.served_by
        )


def _redrawn(request: Request, number: int) -> Request:
    return replace(request, seed=answer_seed(request.seed, "probe", number))


def _replay(request: Request, answer: Answer) -> Probe:
    """A stored answer as a probe, for a run that has none. Its seed is known."""
    return Probe(
        request=request, replies=(ProbeReply(text=answer.text, served_by=answer.served_by),)
    )


def _repeats(first: ProbeReply, second: ProbeReply) -> bool:
    if not (first.logprobs and second.logprobs):
        return first.text == second.text
    shared = commonprefix([first.text, second.text])  # noqa: RUF071
    return 2 * len(shared) >= max(len(first.text), len(second.text))


def _is_known(probe: Probe, now: ProbeReply) -> bool:
    return any(_repeats(then, now) for then in probe.replies)


def _gap(pairs: Sequence[tuple[ProbeReply, ProbeReply]]) -> float | None:
    """The mean distance between log probabilities, for as long as both have the same tokens."""
    gaps = [
        abs(one[1] - other[1])
        for first, second in pairs
        for one, other in takewhile(
            lambda both: both[0][0] == both[1][0],
            zip(first.logprobs, second.logprobs, strict=False),
        )
    ]
    return fmean(gaps) if gaps else None
