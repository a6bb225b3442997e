"""The pull request workflow's own shell steps, run on a throw-away repository."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from harness.authoring.baselines import change_baselines
from harness.authoring.freeze import freeze_pack
from tests.jobs.entries import alter, make_entry

WORKFLOWS = Path(__file__).parents[2] / ".github" / "workflows"
(JOB,) = yaml.safe_load((WORKFLOWS / "entries.yml").read_text())["jobs"].values()
PULL = Path("pull")
PACK = PULL / "domains" / "tiny"


def git(*words):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=0"]
    subprocess.run(["git", "-C", PULL, *who, *words], check=True, capture_output=True)


def commit():
    git("add", "--all", "--force")
    git("commit", "--message", "Change")


def run_step(step_id, **variables):
    """As the runner does, on the merge of the work so far."""
    commit()
    git("switch", "main")
    git("merge", "--no-ff", "--no-edit", "change")
    (script,) = [step["run"] for step in JOB["steps"] if step.get("id") == step_id]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
        env=os.environ | {"PATH": path} | variables,
        capture_output=True,
        text=True,
    )


@pytest.fixture(autouse=True)
def _repository(_own_working_folder, frozen_pack):
    shutil.copytree(frozen_pack, PACK)
    for name in ("old", "retired"):
        make_entry(PACK, name, PULL)
    git("init", "--initial-branch", "main")
    commit()
    git("switch", "--create", "change")


def test_only_changed_entries_are_checked_and_nothing_of_the_pull_request_runs():
    make_entry(PACK, "new", PULL).rename(PULL / "submissions/tiny/a b$(touch ran);`touch ran`\n*")
    shutil.rmtree(PULL / "submissions/tiny/retired")
    (PULL / "submissions/README.md").write_text("Entries.")
    (PULL / "harness").mkdir()
    (PULL / "harness/__init__.py").write_text("open('ran', 'w')")

    result = run_step("check")

    assert result.returncode == 0, result.stdout + result.stderr
    assert "\n1 verified.\n" in result.stdout and "a b$(touch ran)" in result.stdout
    assert not list(Path().rglob("ran"))


def test_a_changed_pack_is_checked_with_all_its_entries():
    freeze_pack(change_baselines(PACK, remove=["alpha-1B"]))
    alter(PULL / "submissions/tiny/old/answers.jsonl.gz", list.pop)

    result = run_step("check")

    assert result.returncode == 1
    assert "tiny is version 2" in result.stdout and "\n1 rejected, 1 stale.\n" in result.stdout


def test_links_and_code_are_refused_before_anything_is_read():
    make_entry(PACK, "new", PULL)
    (PACK / "notes.txt").symlink_to("pack.toml")
    (PACK / "module.py").write_text("")

    result = run_step("data")

    assert result.returncode == 1
    assert result.stdout.splitlines() == [
        f"Not a plain data file: domains/tiny/{name}" for name in ("module.py", "notes.txt")
    ]


@pytest.mark.parametrize(("author", "status"), [("CONTRIBUTOR", 1), ("MEMBER", 0)])
def test_only_a_maintainer_may_change_the_ledger(author, status):
    (PULL / "ledger.json").write_text("{}")

    assert run_step("ledger", AUTHOR=author).returncode == status


@pytest.mark.parametrize("name", ["entries.yml", "tests.yml"])
def test_a_workflow_has_no_secret_and_puts_no_text_into_a_script(name):
    text = (WORKFLOWS / name).read_text()
    workflow = yaml.safe_load(text)
    steps = [step for job in workflow["jobs"].values() for step in job["steps"]]

    assert workflow["permissions"] == {"contents": "read"}
    assert "pull_request_target" not in text and "{{ secrets" not in text
    assert not [step for step in steps if "${{" in step.get("run", "")]
