"""Answers that were made elsewhere, as a run of a pack."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from harness.collecting.collect import library_versions, today
from harness.core.errors import HarnessError
from harness.core.records import content_hash, storable
from harness.importing.shapes import Said
from harness.importing.sources import Data
from harness.importing.texts import ModelAnswers, read_answers
from harness.packs.pack import Pack
from harness.packs.taxonomy import normal_form
from harness.runs.records import FILE_BACKEND, Answer, RunRecord, Style
from harness.runs.run import Run
from harness.sampling.style import style_in_name

_UNNAMED = Path("unnamed")


def import_run(
    data: Data,
    pack: Pack,
    *,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    style: Style | None = None,
    on_protocol: bool = False,
) -> Run:
    """Every answer in the data, as a run that is not stored yet."""
    limit = pack.settings.protocol.max_new_tokens
    found = read_answers(data, columns=columns, model=model, token_limit=limit)
    return run_of(found, pack, style=style, on_protocol=on_protocol)


def run_of(
    found: ModelAnswers, pack: Pack, *, style: Style | None = None, on_protocol: bool = False
) -> Run:
    """Samples are numbered in the order of the data."""
    prompts, path = _Prompts(pack), found.path or _UNNAMED
    answers = tuple(sorted(_numbered(found.answers, prompts), key=lambda answer: answer.key))
    model = storable(found.model or path.stem or path.resolve().name)
    style, reason = (style, "as you said") if style else _style(found, prompts, model, pack)
    record = RunRecord(
        model=model,
        backend=FILE_BACKEND,
        fingerprint=content_hash([answer.model_dump() for answer in answers]),
        style=style,
        style_reason=reason,
        pack=pack.name,
        prompt_hash=pack.prompt_hash,
        prompt_ids=tuple(dict.fromkeys(answer.prompt_id for answer in answers)),
        samples=max(answer.sample for answer in answers) + 1,
        sampling=pack.settings.protocol.sampling if on_protocol else None,
        seed=None,
        system_prompt=next((s.system_prompt for s in found.answers if s.system_prompt), None),
        deviations=found.marks,
        libraries=library_versions(),
        date=today(),
    )
    return Run(path, record, answers)


class _Prompts:
    """Finds a pack's prompt by its id or by either wording, however that was typed."""

    def __init__(self, pack: Pack) -> None:
        self._pack, self._form = pack.name, cache(normal_form)
        self._ids = {
            normal_form(name): prompt.id
            for prompt in pack.prompts
            for name in (prompt.id, prompt.base, prompt.chat)
        }
        base = {normal_form(prompt.base) for prompt in pack.prompts}
        chat = {normal_form(prompt.chat) for prompt in pack.prompts}
        self._styles: dict[str, Style] = dict.fromkeys(base - chat, "base")
        self._styles |= dict.fromkeys(chat - base, "chat")

    def id_of(self, said: Said) -> str:
        name = said.prompt_id or said.prompt or ""
        if (prompt_id := self._ids.get(self._form(name))) is None:
            raise HarnessError(
                f"{said.where}: {name[:200]!r} is not a prompt of the {self._pack} pack. "
                f"`harness prompts --pack {self._pack}` lists them, and with --batch MODEL writes "
                "a batch. Another pack needs --pack."
            )
        if self._ids.get(self._form(said.prompt or ""), prompt_id) != prompt_id:
            raise HarnessError(
                f"{said.where}: the prompt is not that of {prompt_id}. Correct either."
            )
        return prompt_id

    def style_of(self, said: Said) -> Style | None:
        return self._styles.get(self._form(said.prompt or ""))


def _numbered(found: Sequence[Said], prompts: _Prompts) -> Iterator[Answer]:
    numbers: dict[str, itertools.count[int]] = defaultdict(itertools.count)
    seen: dict[tuple[str, str], Said] = {}
    for said in found:
        prompt_id = prompts.id_of(said)
        if said.sample and (first := seen.setdefault((prompt_id, said.sample), said)) is not said:
            raise HarnessError(
                f"{said.where} repeats sample {said.sample} of {prompt_id}, from {first.where}. "
                "Remove one, or the sample column if they are different answers."
            )
        yield Answer(
            prompt_id=prompt_id,
            sample=next(numbers[prompt_id]),
            text=said.text,
            finish=said.finish,
            tokens=said.tokens,
            served_by=said.served_by,
        )


def _style(
    found: ModelAnswers, prompts: _Prompts, model: str, pack: Pack
) -> tuple[Style | None, str | None]:
    """The style that the data show, with the reason. Where nothing shows it, none is assumed."""
    shown = {said.style or prompts.style_of(said): said.where for said in reversed(found.answers)}
    if "base" in shown and "chat" in shown:
        raise HarnessError(
            f"{shown['base']} answers a base model's wording, and {shown['chat']} a chat model's. "
            "Give each a file of its own, or pass --style if they are one run."
        )
    if style := next(filter(None, shown), None):
        return style, "its prompts are worded so"
    if style := next(
        (run.record.style for run in pack.baselines if run.record.model == model), None
    ):
        return style, "the pack's baseline of that name was asked so"
    style = style_in_name(model)
    return style, "its name says so" if style else None
