"""OpenAI's Batch API: writing its input, and reading its output."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.collecting.plan import Choices, make_plan
from harness.core.errors import HarnessError
from harness.core.tables import Row
from harness.endpoints.failures import Failure
from harness.packs.pack import Pack
from harness.runs.records import Answer, AnswerKey, Origin, Style
from harness.sampling.remote.answers import answer_from, ran_out_reasoning, shows_reasoning
from harness.sampling.remote.dialects import OPENAI_API
from harness.sampling.remote.servers import OPENAI

MAX_REQUESTS = 50_000


@dataclass(frozen=True)
class Imported:
    """A file's answers, and what it says of how they were made."""

    answers: Sequence[Answer]
    model: str | None = None
    style: Style | None = None
    marks: tuple[str, ...] = ()


def batch_requests(
    pack: Pack, model: str, style: Style, choices: Choices, no_reasoning: bool = False
) -> Iterator[dict[str, Any]]:
    """One line for each answer, with its own seed."""
    plan = make_plan(Origin(model=model, backend=OPENAI.name, style=style), pack, choices)
    if len(plan.keys) > MAX_REQUESTS:
        raise HarnessError(f"A batch holds {MAX_REQUESTS:,} requests at most. Lower --samples.")
    limit_field = OPENAI.limit_field if style == "chat" else "max_tokens"
    fixed = plan.sampling.model_dump(include={"temperature", "top_p"})
    if no_reasoning:
        fixed |= OPENAI.quiet
    for request in map(plan.request, plan.keys):
        settings = fixed | {"seed": request.seed, limit_field: request.max_new_tokens}
        route, body = OPENAI.dialect.write(model, request.prompt, settings)
        custom_id = f"{request.prompt_id}:{request.sample}"
        yield {"custom_id": custom_id, "method": "POST", "url": f"/v1/{route}", "body": body}


def is_batch(rows: Sequence[Row]) -> bool:
    return bool(rows) and "custom_id" in rows[0].cells and "text" not in rows[0].cells


def read_batch(rows: Sequence[Row], pack: Pack) -> Imported:
    """Output lines in any order. A failed request is left out and reported, never kept as empty."""
    limit = pack.settings.protocol.max_new_tokens
    known = {prompt.id for prompt in pack.prompts}
    answers: dict[AnswerKey, Answer] = {}
    failures: dict[AnswerKey, str] = {}
    models: set[str] = set()
    reasoned = chat = False
    for row in rows:
        key = _key(row, known, pack)
        try:
            body = _body(row)
            reply = OPENAI_API.read(body)
            if ran_out_reasoning(reply, limit):
                raise Failure("reasoning used up its tokens")
        except Failure as failure:
            failures[key] = f"{row.where.rpartition(', ')[2]}: {failure.message[:200].rstrip('.')}"
            continue
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise HarnessError(f"{row.where} holds no completion. Remove the line.") from error
        if key in answers:
            raise HarnessError(f"{row.where} repeats {row.cells['custom_id']}. Remove one of them.")
        answers[key] = answer_from(reply, *key, limit)
        models.add(str(body.get("model") or ""))
        reasoned |= shows_reasoning(reply)
        chat = "message" in body["choices"][0]
    if len(models) > 1:
        raise HarnessError(f"The batch mixes the models {sorted(models)}. Score each on its own.")
    failed = [cause for key, cause in failures.items() if key not in answers]
    if not answers:
        raise HarnessError(f"Every request of the batch failed ({failed[0]}). Submit it again.")
    marks = []
    if failed:
        marks.append(
            f"{len(failed):,} of the batch's requests failed, and are left out ({failed[0]})."
        )
    if reasoned:
        marks.append(f"The model reasoned first, and answers were cut at about {limit} tokens.")
    style: Style = "chat" if chat else "base"
    return Imported(list(answers.values()), models.pop() or None, style, tuple(marks))


def _key(row: Row, known: set[str], pack: Pack) -> AnswerKey:
    custom_id = str(row.cells.get("custom_id"))
    if "method" in row.cells:
        raise HarnessError(f"{row.where} is a batch's input. Score the output that OpenAI returns.")
    match = re.fullmatch(r"(.+):(\d{1,5})", custom_id)
    if not match or match[1] not in known:
        raise HarnessError(
            f"{row.where}: the custom_id {custom_id[:200]!r} names no prompt of the {pack.name} "
            "pack. Write the batch with `harness prompts --batch MODEL`; another pack needs --pack."
        )
    return match[1], int(match[2])


def _body(row: Row) -> Any:
    response = row.cells.get("response") or {}
    body = response.get("body") or {}
    error = row.cells.get("error") or body.get("error")
    if error or response["status_code"] != 200:
        said = error.get("message") if isinstance(error, dict) else error
        raise Failure(str(said or f"HTTP {response.get('status_code')}"))
    return body
