"""A model and its requests, as the sampling benchmarks need them."""

from typing import Any

from harness import Choices, Model, load_pack
from harness.collecting.models import find_source
from harness.collecting.plan import Plan, make_plan
from harness.runs.records import RunRecord


def planned(model: Model, choices: Choices, pack: str = "climate") -> tuple[Any, Plan]:
    """The model's local source, with no weights loaded yet, and its plan."""
    source = find_source(model)
    return source, make_plan(source.origin, load_pack(pack), choices)


def planned_again(
    record: RunRecord, prompts: int | None = None, **changes: Any
) -> tuple[Any, Plan]:
    """What would draw a stored run again, but for these changes to its Model."""
    same = record.model_dump(include={"model", "revision", "style", "dtype"})
    choices = Choices(prompts=prompts, seed=record.seed or 0)
    return planned(Model(**same | changes), choices, record.pack)
