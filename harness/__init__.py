"""Measure which ideas a language model stopped mentioning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.authoring.baselines import change_baselines as change_baselines
    from harness.authoring.check import check_pack as check_pack
    from harness.authoring.cluster import cluster_keywords as cluster_keywords
    from harness.authoring.freeze import freeze_pack as freeze_pack
    from harness.authoring.new import new_pack as new_pack
    from harness.errors import HarnessError as HarnessError
    from harness.jobs.cluster import on_ray as on_ray
    from harness.jobs.compare import compare as compare
    from harness.jobs.evaluate import dry_run as dry_run
    from harness.jobs.evaluate import evaluate as evaluate
    from harness.jobs.evaluate import sample_draft as sample_draft
    from harness.jobs.gate import gate as gate
    from harness.jobs.label import label as label
    from harness.jobs.leaderboard import ranking as ranking
    from harness.jobs.models import Model as Model
    from harness.jobs.models import in_memory as in_memory
    from harness.jobs.paper_instrument import RemoteInstrument as RemoteInstrument
    from harness.jobs.plan import Choices as Choices
    from harness.jobs.score import import_draft as import_draft
    from harness.jobs.score import score as score
    from harness.jobs.study import study as study
    from harness.jobs.study import study_counts as study_counts
    from harness.jobs.study_consent import Consent as Consent
    from harness.jobs.submit import submit as submit
    from harness.jobs.verify import verify as verify
    from harness.packs.pack import load_pack as load_pack
    from harness.scoring.entries import Details as Details

# Each name loads on first use, so that the command line starts at once.
_MODULES = {
    "Choices": "jobs.plan",
    "Consent": "jobs.study_consent",
    "Details": "scoring.entries",
    "HarnessError": "errors",
    "Model": "jobs.models",
    "RemoteInstrument": "jobs.paper_instrument",
    "change_baselines": "authoring.baselines",
    "check_pack": "authoring.check",
    "cluster_keywords": "authoring.cluster",
    "compare": "jobs.compare",
    "dry_run": "jobs.evaluate",
    "evaluate": "jobs.evaluate",
    "freeze_pack": "authoring.freeze",
    "gate": "jobs.gate",
    "import_draft": "jobs.score",
    "in_memory": "jobs.models",
    "label": "jobs.label",
    "load_pack": "packs.pack",
    "new_pack": "authoring.new",
    "on_ray": "jobs.cluster",
    "ranking": "jobs.leaderboard",
    "sample_draft": "jobs.evaluate",
    "score": "jobs.score",
    "study": "jobs.study",
    "study_counts": "jobs.study",
    "submit": "jobs.submit",
    "verify": "jobs.verify",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(f"harness.{_MODULES[name]}"), name)
