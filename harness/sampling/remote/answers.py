"""From a server's reply to an answer: no reasoning, and no more than the protocol's length."""

import re

from harness.endpoints.caller import COUNTING_SLACK
from harness.endpoints.dialect import Reply
from harness.endpoints.prices import BYTES_A_TOKEN
from harness.runs.records import Answer
from harness.sampling.reasoning import holds_reasoning, without_reasoning


def shows_reasoning(reply: Reply) -> bool:
    hidden = reply.finish == "length" and not reply.text
    apart = reply.reasoning_tokens or reply.trace.strip()
    return bool(apart or hidden or holds_reasoning(reply.text))


def ran_out_reasoning(reply: Reply, limit: int) -> bool:
    return shows_reasoning(reply) and was_cut_short(reply, limit)


def was_cut_short(reply: Reply, limit: int) -> bool:
    tokens = _answer_tokens(reply)
    return reply.finish == "length" and tokens is not None and tokens < limit - COUNTING_SLACK


def overran(reply: Reply, most_tokens: int) -> bool:
    tokens = _answer_tokens(reply) or _evident_tokens(without_reasoning(reply.text), most_tokens)
    return (tokens or 0) > most_tokens + COUNTING_SLACK


def answer_from(reply: Reply, prompt_id: str, sample: int, limit: int) -> Answer:
    """The reply without its reasoning, and no longer than `limit` tokens."""
    text, tokens, finish = without_reasoning(reply.text), _answer_tokens(reply), reply.finish
    tokens = tokens or _evident_tokens(text, limit) or tokens
    if tokens and tokens > limit + COUNTING_SLACK:
        # The tokenizer is out of reach, so the text is cut in proportion, between words.
        kept = text[: len(text) * limit // tokens + 1]
        text, tokens, finish = re.sub(r"(?<=\S)\s+\S{0,30}\Z", "", kept), limit, "length"
    return Answer(
        prompt_id=prompt_id,
        sample=sample,
        text=text,
        finish=finish,
        tokens=tokens,
        served_by=reply.served_by,
    )


def _evident_tokens(text: str, limit: int) -> int | None:
    """A guess for a text that came with no count, but only if its words alone pass the limit."""
    words = len(text.split())
    return max(words, len(text) // BYTES_A_TOKEN) if words > limit + COUNTING_SLACK else None


def _answer_tokens(reply: Reply) -> int | None:
    if not shows_reasoning(reply):
        return reply.tokens
    text = without_reasoning(reply.text)
    if not text or reply.tokens is None:
        return len(text) // BYTES_A_TOKEN
    # A few providers leave reasoning out of the total.
    if reply.reasoning_tokens:
        rest = reply.tokens - reply.reasoning_tokens
        return rest if rest > 0 else reply.tokens
    return round(reply.tokens * len(text) / (len(reply.trace) + len(reply.text)))
