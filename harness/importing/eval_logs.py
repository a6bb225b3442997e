"""The logs of lm-evaluation-harness and Inspect, as plain rows."""

import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import MAX_FILE_BYTES, read_bounded
from harness.core.rows import Damaged, Row
from harness.importing.conversations import is_conversation, listed, templated_turns

# Inspect compresses its archives with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_MISSHAPEN = (LookupError, TypeError, AttributeError, StopIteration)
_UNREADABLE = (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, ValueError, RuntimeError)


def unwrapped(rows: Iterable[Row], path: Path | None, damaged: Damaged) -> Iterator[Row]:
    """Rows that either tool wrote become plain ones, and all others pass."""
    run: dict[str, Any] | None = None
    for row in rows:
        cells = row.cells
        if isinstance(cells.get("eval"), dict) and "status" in cells:
            for number, sample in enumerate(cells.get("samples") or (), 1):
                where = f"{path or row.where}, sample {number}"
                yield from _inspect_sample(where, sample, cells["eval"].get("model"), damaged)
        elif "resps" in cells and "doc_id" in cells:
            run = run or {"filter": cells.get("filter"), "model": _lm_eval_model(path)}
            # Each of a task's filters logs all the answers again.
            if cells.get("filter") == run["filter"]:
                yield from _lm_eval_sample(row, run["model"], damaged)
        else:
            yield row


def inspect_rows(path: Path, damaged: Damaged) -> Iterator[Row]:
    """The samples in a .eval archive. One that was tried again is in it twice: the last counts."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = dict.fromkeys(archive.namelist())
            header = next((n for n in ("header.json", "_journal/start.json") if n in names), None)
            if header is None:
                raise HarnessError(
                    f"{path} is a zip archive, but no log of Inspect's. "
                    "Unpack it, or if it is a spreadsheet, save it as CSV UTF-8."
                )
            model = _member(archive, header).get("eval", {}).get("model")
            for name in (name for name in names if name.startswith("samples/")):
                yield from _inspect_sample(
                    f"{path}, {name}", _member(archive, name), model, damaged
                )
    except (*_UNREADABLE, AttributeError) as error:
        raise HarnessError(
            f"{path} can't be read as a log of Inspect's ({error}). Copy it again."
        ) from error


def _member(archive: Any, name: str) -> Any:
    if archive.getinfo(name).file_size > MAX_FILE_BYTES:
        raise ValueError(f"{name} holds more than the limit of {MAX_FILE_BYTES >> 20} MB")
    return json.loads(archive.read(name))


def _inspect_sample(where: str, sample: Any, model: str | None, damaged: Damaged) -> Iterator[Row]:
    try:
        output, metadata = sample["output"], sample.get("metadata") or {}
        # A solver may have changed the prompt, so the messages say what was really asked.
        asked = sample.get("messages") or sample.get("input")
        if is_conversation(asked) and asked[-1]["role"] == "assistant":
            asked = asked[:-1]
        cells = {
            "prompt": asked,
            "prompt_id": metadata.get("prompt_id") or (None if asked else sample["id"]),
            "model": output.get("model") or model,
            "place": [sample["epoch"]],
            "metadata": metadata,
        }
        answers = [
            {"text": choice["message"]["content"] or "", "finish": choice.get("stop_reason")}
            for choice in output.get("choices") or ()
        ]
        if not answers and output.get("completion"):
            answers = [{"text": output["completion"]}]
        if not answers or output.get("error"):
            cause = output.get("error") or (sample.get("error") or {}).get("message")
            answers = [{"finish": "error", "error": cause or "no output", "model": None}]
    except _MISSHAPEN:
        damaged(HarnessError(f"{where} is not a sample as Inspect writes it."))
        return
    yield from (Row(where, cells | answer) for answer in answers)


def _lm_eval_sample(row: Row, model: str | None, damaged: Damaged) -> Iterator[Row]:
    """`resps` has every answer. `filtered_resps` has the first, or what a filter made of it."""
    try:
        (texts,), doc = row.cells["resps"], row.cells["doc"]
        (request,) = row.cells["arguments"].values()
        if not isinstance(request["arg_1"], dict):
            raise TypeError("a continuation to score, where the sampling settings would be")
        sent = request["arg_0"]
        sent = listed(sent[0] if isinstance(sent, list) and isinstance(sent[0], str) else sent)
        # The task's own field is the prompt, without the template that was put round it.
        fields = [v for v in doc.values() if isinstance(v, str) and v and v in str(sent)]
        turns = templated_turns(sent) if isinstance(sent, str) else None
        asked = [turn.text for turn in turns or () if turn.speaker == "user"]
        prompt = asked[-1] if asked else sent
        if isinstance(prompt, str) and doc.get("prompt") in fields:
            prompt = doc["prompt"]
        cells = {"prompt": prompt, "prompt_id": doc.get("prompt_id"), "doc": doc, "model": model}
    except (*_MISSHAPEN, ValueError):
        damaged(
            HarnessError(
                f"{row.where} holds no generated answers. Of lm-eval's logs, only those of a task "
                "whose output_type is generate_until do."
            )
        )
        return
    yield Row(row.where, cells | {"text": texts, "sample": row.cells["doc_id"]})


def _lm_eval_model(path: Path | None) -> str | None:
    """Only the results that were written beside the samples name it."""
    if path:
        with suppress(HarnessError, ValueError, *_MISSHAPEN):
            results = path.with_name(f"results_{path.stem.rpartition('_')[2]}.json")
            return str(json.loads(read_bounded(results))["model_name"])
    return None
