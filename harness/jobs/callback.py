"""The callback for the transformers and TRL trainers."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from harness.collecting.collect import collect
from harness.collecting.models import in_memory
from harness.collecting.plan import Choices, Plan, check_readable, make_plan
from harness.collecting.store import find_baseline
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.randomness import own_randomness
from harness.core.records import content_hash
from harness.jobs.results import ComparisonResult
from harness.packs.pack import Pack
from harness.report.blocks import REPORT_FILE
from harness.report.labels import run_labels
from harness.runs.folder import default_folder
from harness.runs.records import Style
from harness.runs.run import Run, load_record, short_name
from harness.sampling.protocol import ModelSource
from harness.scoring.reader import MentionReader
from harness.studies.common import results_folder
from harness.studies.gate import Requirements
from harness.studies.members import Member, remember, remembered
from harness.studies.series import Series, comparable_pack
from harness.studies.views.comparison import gate_sentence
from harness.training_loop.figures import flat_figures
from harness.training_loop.trainer import (
    calling_trainer,
    check_whole,
    log_figures,
    on_main_process,
    own_precision,
)

log = logging.getLogger(__name__)

QUICK = Choices(quick=True)
_USUAL_EVALUATIONS = 10
# The trainer pushes its output folder to the hub, except for names that start like this.
_FOLDER = "_monoculture"


class MonocultureCallback(TrainerCallback):  # type: ignore[misc]
    """Compares the model with step 0 as it trains, and logs the figures through the trainer.

    It evaluates after each `every` steps, by default a tenth of the training, and after the last.
    With `fail_under`, `max_lost` or `keep`, training stops once `patience` evaluations in a row
    have failed that gate. `baseline` names a run folder to compare with instead of step 0.
    """

    compared: ComparisonResult | None = None
    """The comparison so far, in the main process."""
    stopped_at: int | None = None
    """The step at which the gate stopped the training."""
    _evaluated_at: int | None = None

    @own_randomness()
    def __init__(
        self,
        pack: str | Path | Pack = "climate",
        *,
        every: int | None = None,
        choices: Choices = QUICK,
        fail_under: float | None = None,
        max_lost: int | None = None,
        keep: Sequence[str] = (),
        patience: int = 1,
        baseline: str | Path | None = None,
        style: Style | None = None,
        batch_size: int | None = None,
        tokenizer: Any = None,
        out: str | Path | None = None,
    ) -> None:
        for name, count in {"every": every, "patience": patience, "batch_size": batch_size}.items():
            if count is not None and (not isinstance(count, int) or count < 1):
                raise HarnessError(f"{name} is {count!r}. Give a whole number, 1 or more.")
        self._required = Requirements(fail_under=fail_under, max_lost=max_lost, keep=keep)
        self._pack = comparable_pack(pack, self._required)
        check_readable(self._pack)
        if baseline is not None:
            load_record(user_path(baseline))
        self._every, self._choices, self._patience = every, choices, patience
        self._baseline, self._out = baseline, out
        self._style, self._batch_size, self._tokenizer = style, batch_size, tokenizer

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        trainer = calling_trainer()
        check_whole(trainer)
        self.compared = self.stopped_at = None
        self._evaluated_at = state.global_step
        if figures := on_main_process(trainer, lambda: self._begin(trainer)):
            log_figures(trainer, figures)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        every = self._every or math.ceil(state.max_steps / _USUAL_EVALUATIONS)
        self._evaluate(state, control, is_due=not state.global_step % every)

    # Another callback, such as early stopping, may end the training after `on_step_end`.
    # `on_train_end` is too late: the loggers have closed, and the weights may be the best step's.
    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._evaluate(state, control)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._evaluate(state, control)

    def on_log(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not args.load_best_model_at_end:
            self._evaluate(state, control)

    def _evaluate(self, state: Any, control: Any, *, is_due: bool = False) -> None:
        """A step that is due, or the last, is evaluated once."""
        if not (is_due or control.should_training_stop) or self._evaluated_at == state.global_step:
            return
        self._evaluated_at = state.global_step
        trainer = calling_trainer()
        figures, stop = on_main_process(trainer, lambda: self._judge(trainer))
        if figures:
            log_figures(trainer, figures)
        if stop:
            self.stopped_at = state.global_step
            control.should_training_stop = True

    @own_randomness()
    def _begin(self, trainer: Any) -> dict[str, float]:
        """Any fault ends the training here, before it has cost anything."""
        step, pack = trainer.state.global_step, self._pack
        root = user_path(self._out) if self._out else Path(trainer.args.output_dir, _FOLDER)
        key = content_hash([pack.prompt_hash, self._choices.model_dump()])[:8]
        self._folder = root / f"{short_name(pack.name)}-{key}"
        with results_folder(self._folder):
            source, plan = self._planned(trainer)
            earlier = remembered(self._folder) if step else {}
            self._members = [member for at, member in earlier.items() if at <= step]
            if self._baseline is not None:
                run = find_baseline(user_path(self._baseline), pack, plan.setup, cluster=None)
                assert isinstance(run, Run)
                reference = Member(run_labels([run])[0], run)
            elif step and 0 not in earlier:
                raise HarnessError(
                    f"Training resumes at step {step}, but {self._folder} has no answers from "
                    "step 0. Restore that folder and the callback's settings, or pass baseline= "
                    "with the folder of a run of the model that the training began from."
                )
            else:
                self._members = self._members or [self._sampled(trainer, source, plan)]
                reference = self._members[0]
            remember(self._folder, self._members)
            reader = MentionReader(pack)
            reader.instrument  # noqa: B018 - a resumed training must find its faults now too
            prompts = tuple(sorted(plan.prompts))
            self._series = Series(reference, reader, prompts, self._folder, self._required)
            for member in self._members:
                if member.step:
                    self._series.add(member)
        is_new = reference.step == step == 0
        return flat_figures(self._series.reference, self._required.keep) if is_new else {}

    @own_randomness()
    def _judge(self, trainer: Any) -> tuple[dict[str, float], bool]:
        """This step's figures, and whether to stop."""
        try:
            with results_folder(self._folder):
                member = self._sampled(trainer, *self._planned(trainer))
                self._series.add(member)
                self._members.append(member)
                remember(self._folder, self._members)
                self.compared = ComparisonResult.of(self._series.report())
        except Exception:  # An error would cost all the training since the last checkpoint.
            outcome = "stops, as the gate is unchecked" if self._required else "goes on"
            step = trainer.state.global_step
            log.exception("Step %d could not be evaluated. Training %s.", step, outcome)
            return {}, bool(self._required)
        runs = self.compared.comparison.runs
        failures = [run.gate for run in runs[-self._patience :] if run.gate and not run.gate.passed]
        if stop := len(failures) == self._patience:
            said = gate_sentence(f"Step {member.step}", failures[-1])
            log.warning("%s Training stops. See %s", said, self._folder / REPORT_FILE)
        return flat_figures(runs[-1], self._required.keep), stop

    def _planned(self, trainer: Any) -> tuple[ModelSource, Plan]:
        processor = trainer.processing_class if self._tokenizer is None else self._tokenizer
        if processor is None:
            raise HarnessError(
                "The trainer has no tokenizer. Give it processing_class=, or give "
                "MonocultureCallback tokenizer=."
            )
        tokenizer = getattr(processor, "tokenizer", processor)
        name = f"{short_name(trainer.model.name_or_path)}-step-{trainer.state.global_step}"
        source = in_memory(
            trainer.model, tokenizer, name=name, style=self._style, batch_size=self._batch_size
        )
        return source, make_plan(source.origin, self._pack, self._choices)

    def _sampled(self, trainer: Any, source: ModelSource, plan: Plan) -> Member:
        """The folder's hash covers the weights, so another training never overwrites this one's."""
        step = trainer.state.global_step
        folder = self._folder / default_folder(plan.setup).name
        with own_precision(trainer.model):
            return Member(f"step-{step}", collect(source, plan, folder), step)
