"""The commands that no test can run, and what can be checked of each all the same."""

import re
import tomllib
from itertools import pairwise

import click

from harness.cli import main
from tests.docs.pages import ROOT


def parse(words):
    """Refuses what `harness WORDS` would refuse before it starts."""
    command = main
    while isinstance(command, click.Group):
        name, *words = words
        command = command.commands[name]
    command.make_context(name, words)


def script_of(module):
    return (ROOT / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")


def _harness(words):
    parse(words[1:])


def _make(words):
    assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()


def _pip(words):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for word in words[2:]:
        path, _, extras = word.partition("[")
        assert word.startswith("-") or (ROOT / path).exists()
        for extra in re.findall(r"\w+", extras):
            assert extra in project["optional-dependencies"], f"There is no extra {extra}"


def _script(words):
    source = script_of(words[2])
    for word in words[3:]:
        if word.startswith("--"):
            assert f'"{word}"' in source
        elif word.startswith(("domains/", "submissions/")):
            assert (ROOT / word).is_dir()


def _example(words):
    assert (ROOT / words[1]).is_file()


def _build(words):
    given = dict(pairwise(words))
    recipe = (ROOT / given["-f"]).read_text()
    assert "--target" not in given or f" AS {given['--target']}\n" in recipe


def _compose(words):
    recipe = (ROOT / dict(pairwise(words))["-f"]).read_text()
    assert all(f"${{{word.partition('=')[0]}" in recipe for word in words[: words.index("docker")])


def _image(words):
    """Each image's entry point is `harness`, or one of its commands."""
    entry_points = {"monoculture-harness": [], "monoculture-leaderboard": ["leaderboard"]}
    [image] = entry_points.keys() & set(words)
    parse(entry_points[image] + words[words.index(image) + 1 :])


NOT_RUN = {
    r"make ": ("It installs into the checkout, and `make test` is this very run", _make),
    r"pip install ": ("It needs an index. tests/test_installation.py installs the wheel", _pip),
    r"docker build ": ("It needs an engine and a registry", _build),
    r"docker run ": ("It needs an engine", _image),
    r"\w+=\S+ docker compose ": ("It needs an engine and a GPU", _compose),
    r"harness study paper --ray (?!local)": ("It needs a cluster and large models", _harness),
    r"python -m benchmarks\.": ("It takes minutes, and real models", _script),
    r"python examples/": ("It trains a real model, and needs TRL", _example),
    r"python -m training\.": ("It takes minutes, and replaces shipped weights", _script),
}
"""How each starts, why it isn't run, and its check."""


def check_of(command):
    return next((check for start, (_, check) in NOT_RUN.items() if re.match(start, command)), None)
