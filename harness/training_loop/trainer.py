"""What the callback needs of a transformers Trainer, beyond what callbacks are told."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from accelerate.utils import broadcast_object_list
from transformers import Trainer

from harness.core.errors import HarnessError

Result = TypeVar("Result")


def calling_trainer() -> Any:
    """The trainer that is running a callback. It hands over no way to log, so it is looked up."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if isinstance(found := frame.f_locals.get("self"), Trainer):
            return found
    raise HarnessError(
        "MonocultureCallback works only in a transformers or TRL trainer. In a loop of your own, "
        "call harness.evaluate(harness.in_memory(model, tokenizer))."
    )


def log_figures(trainer: Any, figures: dict[str, float]) -> None:
    """Give every logger a row of its own, and leave the trainer's rows as they would have been."""
    due = trainer.control.should_log
    # TRL's own `log` would add the means that it is gathering, and start them again.
    Trainer.log(trainer, dict(figures))
    trainer.control.should_log = due


def check_whole(trainer: Any) -> None:
    """One process samples alone, so it must hold all of the model."""
    parallelism = getattr(trainer.accelerator, "parallelism_config", None)
    if (
        trainer.is_fsdp_enabled
        or trainer.is_fsdp_xla_enabled
        or (parallelism and parallelism.non_data_parallel_size > 1)
        or any(map(_is_shard, trainer.model.parameters()))
    ):
        raise HarnessError(
            "The model is split between processes, as FSDP, ZeRO-3 and tensor parallelism do, so "
            "it can't be sampled in place. Remove MonocultureCallback, save whole checkpoints, "
            f"and run `harness sweep {trainer.args.output_dir}`, which also works during training."
        )


def on_main_process(trainer: Any, work: Callable[[], Result]) -> Result:
    """The other processes wait, and get the same result or fail too."""
    result, failure = None, None
    if trainer.is_world_process_zero():
        try:
            result = work()
        except Exception as error:
            broadcast_object_list([None, f"{type(error).__name__}: {error}"])
            raise
    result, failure = broadcast_object_list([result, failure])
    if failure:
        raise HarnessError(f"The main process failed. {failure}")
    return cast(Result, result)


@contextmanager
def own_precision(model: Any) -> Iterator[None]:
    """Lift mixed precision, so that the weights are sampled as those of a checkpoint would be."""
    mixed = vars(model).get("forward")
    plain = vars(model).get("_original_forward")
    if not (mixed and plain):
        yield
        return
    model.forward = plain
    try:
        yield
    finally:
        model.forward = mixed


def _is_shard(weight: Any) -> bool:
    """DeepSpeed marks the weights that it splits, and torch gives its own a mesh."""
    return hasattr(weight, "ds_id") or hasattr(weight, "device_mesh")
