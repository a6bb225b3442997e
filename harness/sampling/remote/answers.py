"""From a server's reply to an answer: no reasoning, and no more than the protocol's length."""

import re

from harness.runs.records import Answer
from harness.sampling.reasoning import without_reasoning
from harness.sampling.remote.cost import CHARACTERS_A_TOKEN
from harness.sampling.remote.dialects import Reply

# Servers differ on whether they count the tokens that open and close a turn.
_COUNTING_SLACK = 4


def shows_reasoning(reply: Reply) -> bool:
    # Templates that switch thinking off leave an empty trace behind.
    in_text = reply.text.replace(without_reasoning(reply.text), "", 1)
    hidden = reply.finish == "length" and not reply.text
    traces = reply.trace + re.sub(r"<[^>]*>|\[/?THINK]", "", in_text)
    return bool(reply.reasoning_tokens or traces.strip() or hidden)


def ran_out_reasoning(reply: Reply, limit: int) -> bool:
    short = (_answer_tokens(reply) or 0) < limit - _COUNTING_SLACK
    return reply.finish == "length" and shows_reasoning(reply) and short


def answer_from(reply: Reply, prompt_id: str, sample: int, limit: int) -> Answer:
    """The reply without its reasoning, and no longer than `limit` tokens."""
    text, tokens, finish = without_reasoning(reply.text), _answer_tokens(reply), reply.finish
    if tokens and tokens > limit + _COUNTING_SLACK:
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


def _answer_tokens(reply: Reply) -> int | None:
    if not shows_reasoning(reply):
        return reply.tokens
    text = without_reasoning(reply.text)
    if not text or reply.tokens is None:
        return len(text) // CHARACTERS_A_TOKEN
    # A few providers leave reasoning out of the total.
    if reply.reasoning_tokens:
        rest = reply.tokens - reply.reasoning_tokens
        return rest if rest > 0 else reply.tokens
    return round(reply.tokens * len(text) / (len(reply.trace) + len(reply.text)))
