"""Whether the named model wrote a run's answers: some of them are drawn again from their seeds."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.collecting.plan import Choices, Plan, make_plan
from harness.core.errors import HarnessError
from harness.core.progress import Progress, silent
from harness.packs.pack import Pack
from harness.runs.records import Answer, Origin
from harness.runs.run import Run, short_name
from harness.sampling.local.hardware import is_out_of_memory
from harness.sampling.local.published import published_source
from harness.sampling.local.replay import Replay, Replayer, TooManyGuessesError, within_rounding

ANSWERS = 24
"""If a fifth of a run is not the model's own, this many miss all of it one time in 200."""


class ReplayResult(NamedTuple):
    reproduced: bool | None
    reason: str


@dataclass
class RunReplayer:
    """It keeps one model loaded, so runs of one model should follow each other."""

    progress: Progress = silent
    _loaded: dict[Origin, Replayer] = field(default_factory=dict)

    def of(self, run: Run, pack: Pack) -> ReplayResult:
        """Replay a run that is on the pack's protocol. Its author can't foresee which answers."""
        chosen = random.SystemRandom().sample(run.answers, min(ANSWERS, len(run.answers)))
        try:
            return replay_answers(chosen, plan_of(run, pack), self.replayer(run), self.progress)
        except HarnessError as error:
            # The loader's remedies name options that only `eval` has.
            cause = (each for each in re.split(r"(?<=\.) ", str(error)) if " --" not in each)
            return ReplayResult(None, f"It could not be replayed. {' '.join(cause)}")
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            return ReplayResult(None, "It could not be replayed. This machine ran out of memory.")

    def replayer(self, run: Run) -> Replayer:
        origin = run.record.origin
        if origin not in self._loaded:
            self._loaded.clear()
            source = published_source(origin)
            self._loaded[origin] = Replayer(source.load(), source.codec, origin.dtype)
        return self._loaded[origin]


def plan_of(run: Run, pack: Pack) -> Plan:
    record = run.record
    if record.seed is None:
        raise HarnessError("It has no seed.")
    choices = Choices(seed=record.seed, cot=bool(record.cot_hash))
    return make_plan(record.origin, pack, choices)


def replay_answers(
    answers: Sequence[Answer], plan: Plan, replayer: Replayer, progress: Progress = silent
) -> ReplayResult:
    model, task = plan.setup.model, f"Replaying {short_name(plan.setup.model)}"
    replays: list[Replay] = []
    undecided = 0
    for done, answer in enumerate(answers):
        progress(task, done, len(answers))
        try:
            turns = list(_turns(answer, plan, replayer))
        except TooManyGuessesError:
            undecided += 1
            continue
        if None in turns:
            progress(task, len(answers), len(answers))
            return ReplayResult(
                False,
                f"{model} doesn't give sample {answer.sample} of prompt {answer.prompt_id} from "
                "its seed, and rounding can't explain that.",
            )
        replays += filter(None, turns)
    progress(task, len(answers), len(answers))
    if not within_rounding(replays):
        return ReplayResult(
            False, f"More draws differ from those of {model} than rounding explains."
        )
    if undecided:
        raise HarnessError(f"The tokens of {undecided} answers could not be told from their text.")
    return ReplayResult(
        True, f"{model} gives {len(answers)} answers chosen at random from their seeds."
    )


def _turns(answer: Answer, plan: Plan, replayer: Replayer) -> Iterator[Replay | None]:
    """A chain of thought has earlier replies, and they shape the answer."""
    if len(answer.turns) + 1 != len(plan.turns(answer.prompt_id)):
        yield None
        return
    for turn, text in enumerate((*answer.turns, answer.text)):
        finish = answer.finish if turn == len(answer.turns) else None
        request = plan.request(answer.key, answer.turns[:turn])
        yield replayer.replay(request, plan.sampling, text, finish)
