"""Ctrl-C and a full disk, in every long command: nothing finished is lost, nothing is half done."""

import errno
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from harness import load_pack
from harness.cli import main
from harness.cli.interrupts import AFTER_CTRL_C
from harness.runs.run import load_run
from harness.studies import runs as study_runs
from tests.endpoints.conftest import serve as serve
from tests.endpoints.fake import KEYWORDS, completion, error
from tests.endpoints.judging import asked, honest
from tests.faults import FULL, TOO_LARGE, Faults, held, largest_file
from tests.jobs.entries import alter, make_entry, own_words
from tests.tiny import written_run

ANY, ANSWERS = "", r"run\.json|answers\.jsonl"
ASK = "--pack pack --endpoint {url}"
BOARD = "leaderboard --pack pack --export site"
# The command, the files that it is stopped at, and what comes before it.
COMMANDS = {
    "eval": (f"eval {ASK} --out run", ANY, f"eval {ASK} --out run --baseline runs/one"),
    "eval --cot": (f"eval {ASK} --cot", ANSWERS, None),
    "eval --baseline": ("eval --pack pack --model {chat} --baseline {base}", ANSWERS, None),
    "eval of a draft": ("eval --pack draft --endpoint {url}", ANY, None),
    "score": ("score mine.jsonl --pack pack", ANSWERS, None),
    "compare": (
        "compare runs/one runs/two --pack pack --out both",
        "json|html",
        "compare runs/two runs/one --pack pack --out both",
    ),
    "study": ("study suite.toml --pack pack --out study", f"{ANSWERS}|study.json|html", None),
    "submit": ("submit runs/two --pack pack", ANY, None),
    "submit again": ("submit runs/one --pack pack --name one --model org/uno", ANY, None),
    "verify --update": ("verify old --pack pack --update", ANY, None),
    "leaderboard --export": (BOARD, "html", f"{BOARD} --submissions old"),
    "pack baselines": ("pack baselines pack runs/two", ANY, None),
    "pack cluster": ("pack cluster draft runs/one runs/two --replace", "step", None),
    "pack freeze": ("pack freeze pack", ANY, "pack baselines pack runs/two"),
}
# What a folder may gain before the rest of it is there.
FIRST = {"run.json", "answers.jsonl", "probes.json", "turns.jsonl"}


@pytest.fixture(scope="module")
def desk(frozen_pack, tmp_path_factory):
    """A user's working folder."""
    root = tmp_path_factory.mktemp("desk")
    pack = shutil.copytree(frozen_pack, root / "pack")
    shutil.copytree(
        pack, root / "unfrozen", ignore=shutil.ignore_patterns("*.safetensors", "*.lock")
    )
    (root / "draft").mkdir()
    shutil.copy(pack / "pack.toml", root / "draft")
    stale = shutil.copytree(make_entry(pack, "one", root), root / "old" / "tiny" / "one")
    for name in ("scores.json", "mentions.json.gz"):
        alter(stale / name, lambda content: content.update(scoring_version=0))
    two = written_run(root / "runs" / "two", load_pack(pack), "org/two", own_words(2))
    (root / "mine.jsonl").write_text("\n".join(each.model_dump_json() for each in two.answers))
    return root


@pytest.fixture
def server(serve):
    return serve("vllm")


@pytest.fixture
def words(desk, server, tiny_model, tiny_chat_model):
    """Lays out the desk, and turns a command into its arguments."""
    shutil.copytree(desk, ".", dirs_exist_ok=True)
    Path("suite.toml").write_text(f'baselines = true\n[[models]]\nendpoint = "{server.url}"\n')
    return lambda line: line.format(url=server.url, base=tiny_model, chat=tiny_chat_model).split()


def undisturbed(cli, command, tmp_path_factory):
    """What the command leaves and prints. The working folder is then put back as it was."""
    spare = shutil.copytree(".", tmp_path_factory.mktemp("spare"), dirs_exist_ok=True)
    result = cli(*command)
    assert result.exit_code == 0, result.stderr
    found = held()
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(spare, ".", dirs_exist_ok=True)
    return found, result.stdout


def check_whole(before, now, final):
    """Each folder is as it was or as it will be, or is a run that has gained answers or scores."""
    for folder in before.keys() | now.keys():
        was, has, will = (state.get(folder, {}) for state in (before, now, final))
        if has.get("pack.lock") != will.get("pack.lock"):  # A freeze counts once its lock is there.
            assert has.items() <= was.items() | will.items()
        elif has not in (was, will) and "scores.json" in has:  # Its report is still to be drawn.
            assert has.items() <= will.items() and "report.html" not in has
        elif has not in (was, will):
            assert has.keys() <= FIRST, folder
            assert has["run.json"] == will["run.json"]
            stored = (state.get("answers.jsonl", frozenset()) for state in (was, has, will))
            assert next(stored) <= next(stored) <= next(stored)
            assert json.loads(has["run.json"])["backend"] != "file" or has.items() <= will.items()
    assert all(any(each.iterdir()) for each in Path().glob("submissions/*/*"))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_stopped_at_every_write_ends_as_an_undisturbed_one(
    cli, words, tmp_path_factory, name
):
    command, files, earlier = COMMANDS[name]
    assert not earlier or cli(*words(earlier)).exit_code == 0
    final, printed = undisturbed(cli, words(command), tmp_path_factory)
    state, faults, causes = held(), Faults(files), []
    assert state != final

    with largest_file(200):
        result, cause = cli(*words(command)), TOO_LARGE
    while cause:
        assert result.exit_code == (130 if cause == "Stopped." else 1), result.output
        assert (f"{cause} (" if result.exit_code == 1 else cause) in result.output
        check_whole(state, state := held(), final)
        causes.append(cause)
        with faults.armed():
            result = cli(*words(command))
        cause = faults.cause

    assert set(causes) == {TOO_LARGE, FULL, "Stopped."}
    assert (result.exit_code, held()) == (0, final)
    assert result.stdout == printed or name == "verify --update"


@pytest.mark.parametrize(
    "command",
    [
        "score mine.jsonl --pack pack",
        "submit runs/two --pack pack",
        "verify submissions --pack pack",
        "label mine.jsonl --pack unfrozen",
    ],
)
def test_a_cache_that_cannot_be_written_changes_nothing(
    cli, words, tmp_path_factory, monkeypatch, command
):
    final, printed = undisturbed(cli, words(command), tmp_path_factory)
    monkeypatch.setenv("HARNESS_CACHE", "suite.toml/cache")

    result = cli(*words(command))

    assert (result.exit_code, result.stdout, held()) == (0, printed, final)


def test_a_full_model_cache_is_named_and_not_taken_for_a_broken_model(cli, words, monkeypatch):
    def download(*_, **__):
        raise OSError(errno.ENOSPC, FULL)

    monkeypatch.setattr("transformers.PreTrainedModel.from_pretrained", download)

    said = cli(*words("eval --pack pack --model {base}")).stderr

    assert f"{FULL}. Make room in the model cache" in said


def turned_into_an_error(*_):
    raise ImportError("initialisation failed") from KeyboardInterrupt()


def dropped_in_a_destructor(*_):
    class Doomed:
        def __del__(self):
            raise KeyboardInterrupt

    Doomed()
    for _ in range(1000):
        time.sleep(0.01)


@pytest.mark.parametrize("library", [turned_into_an_error, dropped_in_a_destructor])
def test_ctrl_c_inside_a_library_still_stops_a_study(cli, words, monkeypatch, library):
    monkeypatch.setattr(study_runs, "find_source", library)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)

    result = cli(*words(COMMANDS["study"][0]))

    signal.signal(signal.SIGINT, usual)
    assert (result.exit_code, list(Path("study").glob("*.json"))) == (130, [])


def test_ctrl_c_says_what_each_command_leaves():
    assert AFTER_CTRL_C.keys() == main.commands.keys()


def interrupted(command, ready):
    """Press Ctrl-C on a real process once it is `ready`, and give what it said."""
    with subprocess.Popen(
        [sys.executable, "-m", "harness", *command],
        stderr=subprocess.PIPE,
        text=True,
        # A job in a shell's background inherits SIGINT as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not ready():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert (process.returncode, "Traceback" in said) == (130, False), said
    return said.splitlines()[-1]


def only_first(number, reply):
    """Later requests are told to wait, for longer than a test takes."""
    turn = count()
    return lambda body: (
        reply(body) if next(turn) < number else error(503, "", {"Retry-After": "250"})
    )


def stored_lines():
    return b"".join(path.read_bytes() for path in Path().glob("runs/*/*/*.jsonl")).splitlines()


@pytest.mark.parametrize("command", [f"eval {ASK}", "study suite.toml --pack pack"])
def test_real_ctrl_c_keeps_every_reply_and_none_is_stored_twice(cli, words, server, command):
    command = words(f"{command} --samples 50")

    def numbered(_):
        return completion(f"Reply {next(numbers)} is solar power.")

    numbers, server.reply = count(), only_first(100, numbered)
    # The first eight replies only check and probe the server.
    said = interrupted(command, lambda: len(stored_lines()) == 92)
    kept, server.reply = stored_lines(), numbered

    assert cli(*command).exit_code == 0
    assert "Every finished answer is kept" in said
    assert stored_lines()[:92] == kept
    assert len({json.loads(line)["text"] for line in stored_lines()}) == 200
    assert next(numbers) == 8 + 200 + 20  # The rest show that the model is the same.


def test_real_ctrl_c_changes_no_answer_of_a_local_model(cli, words):
    command = words("eval --pack draft --model {base} --samples 40")

    interrupted([*command, "--batch-size", "2"], stored_lines)

    assert 0 < len(stored_lines()) < 160
    assert cli(*command).exit_code == cli(*command, "--out", "whole").exit_code == 0
    assert sorted(stored_lines()) == sorted(Path("whole/answers.jsonl").read_bytes().splitlines())


def test_a_disk_that_is_really_full_is_named_and_the_run_resumes(cli, words, server):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("A disk of the test's own needs a mount namespace")
    command = words("eval --pack draft --endpoint {url} --samples 50 --out disk/run")
    Path("disk").mkdir()
    script = 'mount -t tmpfs -o size=16k none disk && { "$@"; cp -r disk kept; }'
    harness = [sys.executable, "-m", "harness", *command]

    said = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "-", *harness], capture_output=True
    ).stderr
    kept = load_run(Path(shutil.move("kept/run", "disk"))).answers

    assert said.decode().endswith(
        f"Error: {FULL} (disk/run/answers.jsonl). Make room and run the command again.\n"
    )
    assert 50 < len(kept) < 200
    assert cli(*command).exit_code == cli(*command, "--out", "whole").exit_code == 0
    assert held()[Path("disk/run")] == held()[Path("whole")]


@pytest.fixture
def labelling(words, server, tmp_path, monkeypatch):
    """A command that pays a judge for 40 batches."""
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    Path("texts.txt").write_text("\n".join(f"Plan {n} is {KEYWORDS[n % 16]}." for n in range(400)))
    return words("label texts.txt --pack pack --judge j --judge-endpoint {url} --json")


def test_real_ctrl_c_keeps_a_judges_replies(cli, labelling, server):
    def all_stored():
        [path] = Path("cache/replies").glob("*.sqlite")
        with closing(sqlite3.connect(path)) as store:
            return store.execute("SELECT count(*) FROM replies").fetchone() == (200,)

    server.reply = only_first(20, honest)
    said = interrupted(labelling, lambda: server.posts and all_stored())
    judged = []
    server.reply = lambda body: judged.extend(asked(body)) or honest(body)

    assert (len(cli(*labelling).stdout.splitlines()), len(judged)) == (400, 200)
    assert "A judge's replies are kept" in said


def test_a_judge_is_paid_only_while_its_replies_can_be_kept(cli, labelling, server):
    judged = []
    server.reply = lambda body: judged.extend(asked(body)) or honest(body)
    assert cli("label", "mine.jsonl", *labelling[2:]).exit_code == 0
    judged.clear()
    with largest_file(0):
        full = cli(*labelling)
    assert (full.exit_code, judged) == (1, [])
    with largest_file(40_000):
        filled = cli(*labelling)
    judged.clear()

    assert (filled.exit_code, filled.stdout) == (1, "")
    assert "its disk has room" in filled.stderr
    assert len(cli(*labelling).stdout.splitlines()) == 400
    assert 0 < len(judged) < 400
