"""OpenAI's Batch API: writing its input, and reading its output."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count
from typing import Any

from harness.collecting.plan import Choices, make_plan
from harness.core.errors import HarnessError
from harness.core.records import storable
from harness.core.rows import Row
from harness.endpoints.dialect import OPENAI_API
from harness.endpoints.failures import FailedAttempt
from harness.endpoints.servers.openai import OpenAi
from harness.importing.shapes import Said
from harness.packs.pack import Pack
from harness.runs.records import Origin, Style
from harness.sampling.remote.answers import answer_from, ran_out_reasoning, shows_reasoning

MAX_REQUESTS = 50_000


def batch_requests(
    pack: Pack, model: str, style: Style, choices: Choices, no_reasoning: bool = False
) -> Iterator[dict[str, Any]]:
    """One line for each answer, with its own seed."""
    plan = make_plan(Origin(model=model, backend=OpenAi.name, style=style), pack, choices)
    if len(plan.keys) > MAX_REQUESTS:
        raise HarnessError(f"A batch holds {MAX_REQUESTS:,} requests at most. Lower --samples.")
    limit_field = OpenAi.limit_field if style == "chat" else "max_tokens"
    fixed = plan.sampling.model_dump(include={"temperature", "top_p"})
    if no_reasoning:
        fixed |= OpenAi.quiet
    for request in map(plan.request, plan.keys):
        settings = fixed | {"seed": request.seed, limit_field: request.max_new_tokens}
        route, body = OpenAi.dialect.write(model, request.prompt, settings)
        custom_id = f"{request.prompt_id}:{request.sample}"
        yield {"custom_id": custom_id, "method": "POST", "url": f"/v1/{route}", "body": body}


def is_batch(row: Row) -> bool:
    cells = row.cells
    is_reply = not isinstance(cells.get("response"), str) and "prompt" not in cells
    return "custom_id" in cells and "text" not in cells and is_reply


def batch_said(row: Row, token_limit: int | None) -> list[Said]:
    """Every choice in one line of the output."""
    if "method" in row.cells:
        raise HarnessError(f"{row.where} is a batch's input. Score the output that OpenAI returns.")
    custom_id = str(row.cells["custom_id"])
    match = re.fullmatch(r"(.+):(\d{1,5})", custom_id)
    prompt_id, sample = (match[1], int(match[2])) if match else (custom_id, 0)
    blank = Said(row.where, "", prompt_id=prompt_id, sample=str(sample), place=(sample,))
    try:
        body = _body(row)
        choices = sorted(body["choices"], key=lambda choice: choice.get("index") or 0)
        # The tokens of several choices are counted together, which says nothing of any one.
        shared = body if len(choices) == 1 else body | {"usage": None}
        numbered = (replace(blank, sample=f"{sample}.{n}", place=(sample, n)) for n in count(1))
        return [
            _choice(said, shared | {"choices": [choice]}, token_limit or sys.maxsize)
            for said, choice in zip(chain([blank], numbered), choices, strict=False)
        ] or [replace(blank, failure="the reply has no choices")]
    except FailedAttempt as failure:
        return [replace(blank, failure=failure.message)]
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise HarnessError(f"{row.where} holds no completion. Remove the line.") from error


def _choice(blank: Said, body: Any, limit: int) -> Said:
    try:
        reply = OPENAI_API.read(body)
    except FailedAttempt as failure:
        return replace(blank, failure=failure.message)
    if ran_out_reasoning(reply, limit):
        return replace(blank, failure="reasoning used up its tokens")
    answer = answer_from(reply, "", 0, limit)
    return replace(
        blank,
        **answer.model_dump(include={"text", "finish", "tokens", "served_by"}),
        model=storable(str(body.get("model") or "")) or None,
        style="base" if "text" in body["choices"][0] else "chat",
        reasoned=shows_reasoning(reply),
    )


def _body(row: Row) -> Any:
    response = row.cells.get("response") or {}
    body = response.get("body") or {}
    error = row.cells.get("error") or body.get("error")
    if error or response["status_code"] != 200:
        said = error.get("message") if isinstance(error, dict) else error
        raise FailedAttempt(str(said or f"HTTP {response.get('status_code')}"))
    return body
