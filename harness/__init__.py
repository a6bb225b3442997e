"""Measure which ideas a language model stopped mentioning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.errors import HarnessError as HarnessError
    from harness.jobs.evaluate import dry_run as dry_run
    from harness.jobs.evaluate import evaluate as evaluate
    from harness.jobs.label import label as label
    from harness.jobs.models import Model as Model
    from harness.jobs.models import in_memory as in_memory
    from harness.jobs.plan import Choices as Choices
    from harness.jobs.score import score as score
    from harness.packs.pack import load_pack as load_pack

# Each name loads on first use, so that the command line starts at once.
_MODULES = {
    "Choices": "jobs.plan",
    "HarnessError": "errors",
    "Model": "jobs.models",
    "dry_run": "jobs.evaluate",
    "evaluate": "jobs.evaluate",
    "in_memory": "jobs.models",
    "label": "jobs.label",
    "load_pack": "packs.pack",
    "score": "jobs.score",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(f"harness.{_MODULES[name]}"), name)
