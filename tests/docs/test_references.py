"""What the manual points to or names exists, and it leaves out no page or function."""

import re
from urllib.parse import urlsplit

import click
import pytest

import harness
from harness.cli import main
from tests.docs.not_run import check_of
from tests.docs.pages import PAGES, README, ROOT, Page, words_of

OTHER_PROGRAMS_OPTIONS = {"--constraint", "--continuous-batching", "--isolation", "--user"}
_OPTION = re.compile(r"(?<!\S)--[a-z][\w-]*")

each_page = pytest.mark.parametrize("page", PAGES, ids=str)


def options_of(command):
    own = {name for parameter in command.params for name in parameter.opts} | {"--help"}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


def named_command(words):
    """The command that these words begin with. A mistyped one is a KeyError."""
    command = main
    for word in words[1:]:
        if isinstance(command, click.Group) and not word.startswith("-"):
            command = command.commands[word]
    return command


@each_page
def test_links_lead_to_files_and_headings(page):
    def resolves(link):
        target = page.path.parent / link.path if link.path else page.path
        return target.exists() and (not link.fragment or link.fragment in Page(target).anchors)

    relative = [link for link in map(urlsplit, page.links) if not link.scheme]

    assert [link.geturl() for link in relative if not resolves(link)] == []


@each_page
def test_commands_and_options_in_backticks_exist(page):
    scripts = [*ROOT.glob("benchmarks/*.py"), *ROOT.glob("training/*.py")]
    of_scripts = re.findall(r'"(--[\w-]+)"', "".join(path.read_text("utf-8") for path in scripts))
    anywhere = options_of(main) | set(of_scripts) | OTHER_PROGRAMS_OPTIONS

    for span in page.backticked:
        first, options = span.partition(" ")[0], set(_OPTION.findall(span))
        if first == "harness" or first in main.commands:
            words = ["harness", *span.removeprefix("harness").split()]
            assert options <= options_of(named_command(words)), span
        elif first.startswith("--"):
            assert options <= anywhere, span
        elif first in ("make", "pip", "python") and (check := check_of(span)):
            check(words_of(span))


@each_page
def test_files_in_backticks_exist(page):
    folders = ("benchmarks/", "docker/", "harness/", "leaderboard/", "tests/", "training/", ".git")
    paths = [span for span in page.backticked if span.startswith(folders)]

    assert [path for path in paths if not any(ROOT.glob(path.rstrip("/")))] == []


@each_page
def test_no_command_hides_in_a_block_that_is_not_run(page):
    for language, text in page.blocks:
        assert language in ("sh", "python", "toml", "csv", "text"), text
        assert language == "sh" or not re.search(r"^(\$ |harness [a-z])", text, re.MULTILINE), text


def test_the_readme_leads_to_every_page():
    linked = {ROOT / urlsplit(link).path for link in README.links}

    assert [str(page) for page in PAGES[1:] if page.path not in linked] == []


def test_every_public_name_is_described():
    assert set(harness.__all__) <= set(Page(ROOT / "docs/reference/python.md").backticked)
