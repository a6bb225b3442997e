"""The runs that a pack is built from, and which of their answers only ever validate it."""

import logging
import random
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TypeVar

from harness.collecting.store import stored_records
from harness.core.errors import HarnessError, printable
from harness.core.files import user_path
from harness.core.records import content_hash
from harness.packs.languages import check_answers
from harness.packs.pack import Pack
from harness.runs.folder import DEFAULT_ROOT
from harness.runs.records import FILE_BACKEND
from harness.runs.run import Run, load_run
from harness.scoring.mentions import Mention, Reading

log = logging.getLogger(__name__)

Drawn = TypeVar("Drawn", bound=Hashable)

_HELD_OUT_EVERY = 8


def stored_runs(pack: Pack) -> list[Run]:
    """Each model's largest whole run on the pack's present prompts, and in its language."""
    return _sorted_out(pack)[0]


def _sorted_out(pack: Pack) -> tuple[list[Run], list[str]]:
    """The stored runs, and why any model or imported run is not among them."""
    runs, faults = [], {}
    for folder, record in stored_records(pack):
        try:
            if record.prompt_hash != pack.prompt_hash:
                raise HarnessError("It answers other prompts than the pack now asks.")
            if (run := _suited(load_run(folder), pack)).cut_short:
                raise HarnessError("It is unfinished. Name its folder to use it all the same.")
            runs.append(run)
        except HarnessError as error:
            faults[record.model, record.style] = f"{folder} is left out. {error}"
    runs.sort(key=lambda run: (len(run.answers), run.record.style is not None))
    # A file that was imported again, to say its style, counts once.
    runs = list({(run.record.model, run.answers_hash): run for run in runs}.values())
    largest = {(run.record.model, run.record.style): run for run in runs}
    left_out = [why for model, why in faults.items() if model not in largest]
    for run in runs:  # Two models' files may have had one name.
        taken = largest[run.record.model, run.record.style]
        if run.record.backend == FILE_BACKEND and run is not taken:
            left_out.append(
                f"{run.folder} is left out, as {taken.folder} has answers of the same model. "
                "To use both, name the folders of all the runs."
            )
    return list(largest.values()), left_out


def pack_runs(pack: Pack, named: Sequence[str | Path] = ()) -> list[Run]:
    """The named runs or else the stored ones, in an order that doesn't depend on their folders."""
    runs = [_suited(load_run(user_path(folder)), pack) for folder in named]
    if not named:
        runs, left_out = _sorted_out(pack)
        for why in left_out:
            log.warning("%s", printable(why))
    if not runs:
        raise HarnessError(
            f"{DEFAULT_ROOT / pack.name} has no finished run on the pack's present prompts and in "
            f"its language. Make one with `harness eval --pack {pack.folder} --model M`, or name "
            "the folders of runs."
        )
    return sorted(runs, key=lambda run: (run.record.model, run.answers_hash))


def _suited(run: Run, pack: Pack) -> Run:
    pack.check_prompts(run)
    check_answers(pack.settings, [answer.text for answer in run.answers], run.record.model)
    return run


def held_out(text: str) -> bool:
    """Decided by the text alone, so that no seed, run or repeat puts an answer on both sides."""
    return int(content_hash(text), 16) % _HELD_OUT_EVERY == 0


def mentions_to_learn_from(reading: Reading) -> Iterator[Mention]:
    for answer, read in zip(reading.run.answers, reading.mentions.answers, strict=True):
        if not held_out(answer.text):
            yield from read.mentions


def drawn_evenly(groups: Iterable[Iterable[Drawn]], count: int, seed: int) -> list[Drawn]:
    """Up to `count` distinct items, taken at random from each group in turn."""
    shuffle = random.Random(seed).sample
    shuffled = [dict.fromkeys(shuffle(group, len(group))) for group in map(list, groups)]
    in_turn = dict.fromkeys(chain.from_iterable(zip_longest(*shuffled)))
    return list(islice((item for item in in_turn if item is not None), count))
