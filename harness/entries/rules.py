"""What a pack and a run must be for the run to be an entry. Submit and verify both hold to it."""

from collections.abc import Iterator
from datetime import date
from statistics import fmean

from pydantic import JsonValue

from harness.core.errors import HarnessError
from harness.entries.entry import ENTRY_FILE, Details
from harness.packs.pack import Pack
from harness.runs.privacy import private_parts
from harness.runs.records import MAX_TEXT_CHARACTERS
from harness.runs.run import RECORD_FILE, Run, is_public_name
from harness.scoring.lock import lock_problems
from harness.scoring.standing import off_protocol_reason

# English takes about 5. The limit also bounds the time that reading an entry can take.
_CHARACTERS_A_TOKEN = 16


def check_frozen(pack: Pack) -> None:
    if pack.version is None or any(lock_problems(pack)):
        raise HarnessError(
            f"The {pack.name} pack is not as it was frozen, so nobody could check the scores. "
            f"See `harness pack check {pack.folder}`."
        )


def protocol_faults(run: Run, pack: Pack) -> Iterator[str]:
    record, protocol = run.record, pack.settings.protocol
    asked = {prompt.id for prompt in pack.prompts}
    if record.prompt_hash != pack.prompt_hash or not asked.issuperset(record.prompt_ids):
        yield (
            f"It answers other prompts than the {pack.name} pack now asks. "
            "Name its own pack with --pack, or sample it again."
        )
        return
    if reason := off_protocol_reason(run, pack):
        yield f"{reason} An entry is a whole run of `harness eval` with the protocol's settings."
    for name in ("temperature", "top_p"):
        if record.sent.get(name, wanted := getattr(protocol, name)) != wanted:
            yield f"Its backend was sent another {name} than the protocol's {wanted}."
    if not record.cot_hash and any(answer.turns for answer in run.answers):
        yield f"Its answers follow earlier turns, and {RECORD_FILE} declares no chain of thought."
    lengths = [len(answer.text) for answer in run.answers] or [0]
    mean, longest = fmean(lengths), max(lengths)
    if mean > protocol.max_new_tokens * _CHARACTERS_A_TOKEN or longest > MAX_TEXT_CHARACTERS:
        yield (
            f"Its answers average {mean:,.0f} characters and reach {longest:,}, "
            f"far more than the protocol's {protocol.max_new_tokens} tokens can hold."
        )
    try:
        date.fromisoformat(record.date)
    except ValueError:
        yield f"The date in {RECORD_FILE} is not a date such as 2027-01-31."


def privacy_faults(run: Run, details: Details) -> Iterator[str]:
    """Names the field and never repeats its value. The answers' own text is not searched."""
    builds: list[JsonValue] = list({answer.served_by for answer in run.answers})
    places: dict[str, JsonValue] = {
        ENTRY_FILE: details.model_dump(mode="json"),
        RECORD_FILE: run.record.model_dump(mode="json"),
        "the answers": {"served_by": builds},
    }
    found = {
        (place, field): kind
        for place, content in places.items()
        for field, kind in private_parts(content)
    }
    if run.record.endpoint is not None:
        found[RECORD_FILE, "endpoint"] = "an address"
    names = {(RECORD_FILE, "model"): run.record.model, (ENTRY_FILE, "base"): details.base}
    for where, name in names.items():
        if name and not is_public_name(name):
            found.setdefault(where, "a local path")
    for (place, field), kind in found.items():
        yield (
            f"`{field}` in {place} holds what looks like {kind}, and an entry is public. "
            "Give a plain name instead."
        )
