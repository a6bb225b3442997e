"""Layers import only downward, a name means one thing, and importing changes nothing."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = [
    {"core"},
    {"runs"},
    {"packs", "endpoints"},
    {"analysis", "sampling", "instrument"},
    {"scoring"},
    {"collecting", "importing"},
    {"report", "discovery"},
    {"entries"},
    {"studies"},
    {"authoring", "board", "tracing", "training_loop"},
    {"jobs"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for path in (ROOT / "harness").rglob("*.py")
}
SCRIPTS = {"harness.__main__", "harness.authoring.page.app"}


def imported_names(path):
    """Wherever the import stands: at the top, in a function, or only for the type checker."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from names


IMPORTS = {module: set(imported_names(path)) & MODULES.keys() for module, path in MODULES.items()}


def package(module):
    return module.split(".")[1]


def cycle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_no_module_imports_from_a_layer_above_its_own():
    upward = [
        f"{module} imports {other}"
        for module, others in IMPORTS.items()
        for other in others
        if HEIGHT[package(other)] > HEIGHT[package(module)]
    ]

    assert upward == []


def test_no_modules_import_each_other():
    assert cycle(IMPORTS) is None


def test_no_packages_import_each_other():
    graph = {name: set() for name in HEIGHT}
    for module, others in IMPORTS.items():
        graph[package(module)] |= set(map(package, others)) - {package(module)}

    assert cycle(graph) is None


def test_below_the_entry_points_a_cluster_travels_as_an_argument():
    asking = {
        module
        for module, path in MODULES.items()
        if "harness.collecting.ray.joined_cluster" in imported_names(path)
    }

    assert {module for module in asking if package(module) != "jobs"} == {
        "harness.authoring.baselines"
    }


def type_names(path):
    """Classes and aliases. A type variable means nothing outside its file."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign) and not ast.unparse(node.value).startswith("TypeVar("):
            yield ast.unparse(node.targets[0])


def test_no_public_class_or_alias_is_defined_twice():
    homes = defaultdict(list)
    for module, path in MODULES.items():
        for name in type_names(path):
            if re.match(r"[A-Z]+[a-z]", name):
                homes[name].append(module)

    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_no_test_file_is_imported():
    imports = [
        f"{path.name} imports {name}"
        for path in (ROOT / "tests").rglob("*.py")
        for name in imported_names(path)
        if name.startswith("tests.") and ".test_" in name
    ]

    assert imports == []


def test_importing_a_module_only_defines_names():
    """A call or an assignment to another's attribute could change the whole process."""

    def acts(node):
        if isinstance(node, ast.Assign):
            return any(isinstance(target, ast.Attribute | ast.Subscript) for target in node.targets)
        return isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)

    acting = {
        module
        for module, path in MODULES.items()
        if any(map(acts, ast.parse(path.read_text(encoding="utf-8")).body))
    }

    assert acting <= SCRIPTS


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("harness.cli", {"numpy", "pydantic", "rich", "torch"}),
        ("harness.jobs.evaluate", {"torch", "transformers"}),
    ],
)
def test_heavy_libraries_wait_until_they_are_needed(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )

    assert unwanted.isdisjoint(loaded.stdout.split())
