"""Layers import only downward."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = [
    {"errors", "hub", "progress", "prepack", "serving"},
    {"runs"},
    {"tables"},
    {"packs", "endpoints"},
    {"analysis", "sampling"},
    {"instrument"},
    {"scoring"},
    {"report"},
    {"board"},
    {"jobs", "authoring"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("harness."))


def test_no_module_imports_from_a_layer_above_its_own():
    upward = [
        f"{path.relative_to(ROOT)} imports {part}"
        for path in (ROOT / "harness").rglob("*.py")
        for own in [path.relative_to(ROOT / "harness").parts[0].removesuffix(".py")]
        for part in imported_parts(path)
        if HEIGHT.get(part, len(LAYERS)) > HEIGHT[own]
    ]

    assert upward == []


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
