"""Measure which ideas a language model stopped mentioning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.core.randomness import own_randomness

if TYPE_CHECKING:
    from harness.authoring.baselines import change_baselines as change_baselines
    from harness.authoring.check import check_pack as check_pack
    from harness.authoring.cluster import cluster_keywords as cluster_keywords
    from harness.authoring.freeze import freeze_pack as freeze_pack
    from harness.authoring.new import new_pack as new_pack
    from harness.collecting.models import Model as Model
    from harness.collecting.models import in_memory as in_memory
    from harness.collecting.plan import Choices as Choices
    from harness.collecting.ray import on_ray as on_ray
    from harness.core.errors import HarnessError as HarnessError
    from harness.entries.entry import Details as Details
    from harness.instrument.remote import RemoteInstrument as RemoteInstrument
    from harness.jobs.ask import ask as ask
    from harness.jobs.callback import MonocultureCallback as MonocultureCallback
    from harness.jobs.compare import compare as compare
    from harness.jobs.evaluate import dry_run as dry_run
    from harness.jobs.evaluate import evaluate as evaluate
    from harness.jobs.evaluate import evaluate_all as evaluate_all
    from harness.jobs.evaluate import sample_draft as sample_draft
    from harness.jobs.label import label as label
    from harness.jobs.leaderboard import ranking as ranking
    from harness.jobs.score import import_draft as import_draft
    from harness.jobs.score import score as score
    from harness.jobs.study import study as study
    from harness.jobs.study import study_counts as study_counts
    from harness.jobs.submit import submit as submit
    from harness.jobs.sweep import sweep as sweep
    from harness.jobs.trace import trace as trace
    from harness.jobs.verify import verify as verify
    from harness.packs.pack import load_pack as load_pack
    from harness.studies.consent import Consent as Consent
    from harness.studies.gate import gate as gate

# Each name loads on first use, so that the command line starts at once.
_MODULES = {
    "Choices": "collecting.plan",
    "Consent": "studies.consent",
    "Details": "entries.entry",
    "HarnessError": "core.errors",
    "Model": "collecting.models",
    "MonocultureCallback": "jobs.callback",
    "RemoteInstrument": "instrument.remote",
    "ask": "jobs.ask",
    "change_baselines": "authoring.baselines",
    "check_pack": "authoring.check",
    "cluster_keywords": "authoring.cluster",
    "compare": "jobs.compare",
    "dry_run": "jobs.evaluate",
    "evaluate": "jobs.evaluate",
    "evaluate_all": "jobs.evaluate",
    "freeze_pack": "authoring.freeze",
    "gate": "studies.gate",
    "import_draft": "jobs.score",
    "in_memory": "collecting.models",
    "label": "jobs.label",
    "load_pack": "packs.pack",
    "new_pack": "authoring.new",
    "on_ray": "collecting.ray",
    "ranking": "jobs.leaderboard",
    "sample_draft": "jobs.evaluate",
    "score": "jobs.score",
    "study": "jobs.study",
    "study_counts": "jobs.study",
    "submit": "jobs.submit",
    "sweep": "jobs.sweep",
    "trace": "jobs.trace",
    "verify": "jobs.verify",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    with own_randomness():
        return getattr(import_module(f"harness.{_MODULES[name]}"), name)
