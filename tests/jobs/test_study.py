import json
import shutil
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from harness.core.errors import HarnessError
from harness.jobs.study import plan_study, study, study_counts
from harness.packs.pack import load_pack
from harness.studies.consent import Consent, allowed_suite
from harness.studies.counts import read_counts
from harness.studies.study import studied_runs
from harness.studies.suite import find_suite, load_suite
from tests.report.made_up import USUAL, make_pack, make_run
from tests.tiny import written_run

HEADER = "model,family,category,prompt,topic,mentions,samples"


def write_suite(*rows, path="suite.toml", **top):
    def pairs(table):
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())

    Path(path).write_text(pairs(top) + "".join(f"[[models]]\n{pairs(row)}" for row in rows))
    return Path(path)


def write_counts(*lines):
    Path("counts.csv").write_text("\n".join([HEADER, *lines]), encoding="utf-8")
    return Path("counts.csv")


@pytest.fixture
def pack(tmp_path):
    return make_pack(tmp_path / "pack")


def test_study_of_runs_finds_each_categorys_shift_and_lists_its_runs(pack, tmp_path):
    make_run(tmp_path / "a", pack, "org/alpha-1B-it", USUAL | {"nuclear": 0}, 0.70)
    make_run(tmp_path / "b", pack, "org/beta-1B-it", USUAL | {"nuclear": 0}, 0.74)
    make_run(tmp_path / "c", pack, "org/big", USUAL | {"solar": 0.98}, 0.6)
    large = {"run": "c", "family": "Alpha", "category": "Large"}

    studied = study(write_suite({"run": "a"}, {"run": "b"}, large, baselines=True), pack=pack)

    found = studied.study
    assert [(s.term, s.topic) for s in found.shifts if s.credible] == [
        ("post-trained", "nuclear"),
        ("large", "solar"),
    ]
    assert found.categories["post-trained"].retention.value == pytest.approx(0.9)
    assert [
        (model.run, model.family, model.category) for model in studied_runs(studied.folder)[2:]
    ] == [
        (tmp_path / "a", "alpha", "post-trained"),
        (tmp_path / "b", "beta", "post-trained"),
        (tmp_path / "c", "alpha", "large"),
    ]
    again = study_counts(studied.folder / "win_rates.csv").study
    assert again.shifts == found.shifts


def test_study_samples_what_is_missing_goes_on_past_a_failure_and_then_reuses(
    cli, tiny_pack, tiny_chat_model
):
    broken = shutil.copytree(tiny_chat_model, Path("broken"))
    (broken / "model.safetensors").write_bytes(b"not weights")
    model = {"model": str(tiny_chat_model), "style": "chat"}
    rows = [{"model": "broken", "style": "chat"}, model, model | {"cot": True}]
    suite = write_suite(*rows, baselines=True)

    result = cli("study", suite, "--pack", tiny_pack, "--json")

    found = json.loads(result.stdout)
    assert result.exit_code == 4
    assert "Going on without broken" in result.stderr
    assert [failure["model"] for failure in found["failed"]] == ["broken"]
    assert list(found["categories"]) == ["base", "post-trained", "chain of thought"]
    assert [model["measures"]["answers"] for model in found["models"]] == [24] * 4
    planned = plan_study(write_suite(*rows[1:]), pack=tiny_pack)
    assert [each.to_sample for each in planned] == [0, 0]


def test_pinned_model_is_reused_without_being_looked_up(pack, tmp_path):
    Path("empty-folder").mkdir()
    row = {"model": "empty-folder", "revision": "abc", "style": "chat", "dtype": "float32"}
    make_run(tmp_path / "runs" / "tiny" / "done", pack, **row)
    others = [row | {"revision": "def"}, row | {"dtype": "float16"}, row | {"cot": True}]

    planned = plan_study(write_suite(row, *others), pack=pack)

    assert [each.folder for each in planned] == [Path("runs/tiny/done"), None, None, None]


def test_same_answers_count_once_and_a_study_without_base_models_still_reports(pack, tmp_path):
    make_run(tmp_path / "a", pack, "org/tuned")
    shutil.copytree("a", "copy")

    studied = study(write_suite({"run": "a"}, {"run": "copy"}), pack=pack)

    assert "would count twice" in studied.study.failed[0].reason
    assert studied.study.shifts == ()
    assert "There are no shifts" in (studied.folder / "report.html").read_text(encoding="utf-8")


def test_study_goes_on_without_a_model_that_answers_in_another_language(cli, tiny_pack):
    german = "Wir müssen mehr in erneuerbare Energien investieren und die Wälder besser schützen."
    written_run(Path("german"), load_pack(tiny_pack), "org/german", lambda *_: german, style="chat")
    suite = write_suite({"run": "german"}, baselines=True)

    result = cli("study", suite, "--pack", tiny_pack, "--json")

    found = json.loads(result.stdout)
    assert (result.exit_code, len(found["models"])) == (4, 2)
    assert "100% of the answers are in another language" in found["failed"][0]["reason"]


def test_study_finds_a_fault_in_its_pack_before_it_samples(tiny_pack, tiny_model):
    settings = shutil.copytree(tiny_pack, Path("pack")) / "pack.toml"
    settings.write_text('language = "de"\n' + settings.read_text())

    with pytest.raises(HarnessError, match='language = "de"'):
        study(write_suite({"model": str(tiny_model)}), pack="pack")

    assert not list(Path("runs").rglob("answers.jsonl"))


def test_study_in_which_every_model_fails_names_each(pack):
    with pytest.raises(HarnessError, match=r"(?s)Every model.*a: a is not a run.*b: b is not"):
        study(write_suite({"run": "a"}, {"run": "b"}), pack=pack)


def test_folders_are_taken_from_the_suites_own():
    Path("elsewhere/weights").mkdir(parents=True)
    rows = [{"run": "done"}, {"model": "weights"}, {"model": "org/name"}]

    run, local, hub = load_suite(write_suite(*rows, path="elsewhere/suite.toml")).models

    assert (run.run, Path(local.model)) == (Path("elsewhere/done"), Path("elsewhere/weights"))
    assert hub.model == "org/name"


@pytest.mark.parametrize(
    ("rows", "top", "message"),
    [
        ([{"model": "m", "category": "post-traind"}], {}, "nearly 'post-trained'"),
        ([{"model": "m", "familly": "x"}], {}, "familly"),
        ([{"model": "m"}, {"model": "m", "category": "large"}], {}, "are the same"),
        ([], {}, "models: Field required"),
        ([{"model": "m", "trust_remote_code": True}], {}, "pass --trust-remote-code"),
        ([{"endpoint": "http://127.0.0.1", "api_key_env": "sk-abc"}], {}, "never a key"),
        ([{"model": "m"}], {"pack": "./theirs"}, "Pass its folder with --pack"),
    ],
)
def test_faulty_or_presumptuous_suite_is_refused_before_anything_runs(rows, top, message):
    with pytest.raises(HarnessError, match=message):
        study(write_suite(*rows, **top))

    assert not Path("runs").exists()


@pytest.fixture
def server():
    """The address of a server that refuses every request, and the keys that it has been sent."""
    keys = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            keys.append(self.headers.get("Authorization"))
            self.send_error(401)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as running:
        Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", keys
        running.shutdown()


def test_key_goes_only_to_the_server_that_the_user_pairs_it_with(cli, server, monkeypatch):
    address, keys = server
    monkeypatch.setenv("MY_KEY", "made-up-secret")
    suite = write_suite({"model": "m", "endpoint": f"{address}/v1", "api_key_env": "MY_KEY"})

    for pair in (
        [],
        ["--send-key", f"OTHER={address}"],
        ["--send-key", f"MY_KEY=https{address[4:]}"],
    ):
        refused = cli("study", suite, "--dry-run", *pair)
        assert (refused.exit_code, keys) == (1, [])
        assert f"--send-key MY_KEY={address}" in refused.stderr
    allowed = cli("study", suite, "--dry-run", "--send-key", f"MY_KEY={address}")

    assert keys[0] == "Bearer made-up-secret"
    assert "made-up-secret" not in allowed.output


@pytest.mark.parametrize(
    "value",
    ["[" * 5000 + "]" * 5000, "{a=" * 5000 + "1" + "}" * 5000, "9" * 5000],
    ids=["lists", "tables", "number"],
)
def test_a_suite_with_a_value_too_deep_or_long_is_named(cli, value):
    Path("suite.toml").write_text(f"title = {value}")

    assert "too deep or too long" in cli("study", "suite.toml").stderr


def test_providers_own_key_needs_consent_in_any_suite_but_ours():
    theirs = write_suite({"model": "m", "endpoint": "https://openrouter.ai"})

    ours = allowed_suite(find_suite("openrouter"), Consent(max_cost=2))

    assert len(ours.models) == 14
    with pytest.raises(HarnessError, match="--send-key OPENROUTER_API_KEY="):
        allowed_suite(theirs, Consent())


@pytest.mark.parametrize("formula", ["default", "paper"])
def test_counts_made_elsewhere_give_shifts_with_a_term(cli, formula):
    rates = {"Base": {"nuclear": 20, "solar": 25}, "post_trained": {"nuclear": 2, "solar": 25}}
    counts = write_counts(
        *(
            f"{family}-{category},{family},{category},{prompt},{topic},{mentions},50"
            for family in "abcd"
            for category, topics in rates.items()
            for prompt in range(8)
            for topic, mentions in topics.items()
        )
    )

    result = cli("study", "--counts", counts, "--formula", formula, "--json")

    nuclear, solar = json.loads(result.stdout)["shifts"]
    assert (nuclear["term"], nuclear["credible"], solar["credible"]) == (
        "post_trained",
        True,
        False,
    )
    assert nuclear["log_odds"] == pytest.approx(-2.77, abs=0.1)


def test_counts_are_read_however_their_names_and_numbers_were_typed():
    path = write_counts("m,\xe9,BASE,1,Solar,3.0,5.0e+01", " M ,E\u0301,base,2,solar ,4,50.00")

    (counts,) = read_counts(path)

    assert (counts.model, counts.category, counts.topics) == ("m", "base", ("Solar",))
    assert counts.mentions.tolist() == [[3], [4]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("m,f,base,1,wind,0.3,50", r"line 3 has '0\.3' under mentions"),
        ("m,f,base,1,wind,3,1.000", r"line 3 has '1\.000' under samples"),
        ("m,f,base,1,wind,51,50", "line 3 has 51 mentions in 50"),
        ("m,f,base,1,wind,3,40", "line 3 has 40 samples"),
        ("m,f,base,1,solar,3,50", "line 3 repeats 'solar'"),
        ("m,g,base,1,wind,3,50", "line 3 puts m in the family 'g'"),
        ("m,f,base,2,wind,3,50", "no line for m, prompt '1' and topic 'wind'"),
        ("m,f,,1,wind,3,50", "line 3 has no category"),
        ("n,f,base,1,solar,3,50", "at least one other"),
    ],
)
def test_faulty_counts_are_refused_with_their_line(line, message):
    with pytest.raises(HarnessError, match=message):
        study_counts(write_counts("m,f,base,1,solar,3,50", line))


@pytest.mark.parametrize("words", [[], ["small", "--counts", "."], ["--quick", "--counts", "."]])
def test_command_takes_a_suite_or_counts(cli, words):
    counts = write_counts("m,f,base,1,solar,3,50")

    assert cli("study", *[counts if word == "." else word for word in words]).exit_code == 2


def test_paper_suite_has_the_models_of_table_7():
    rows = load_suite(find_suite("paper")).models

    assert Counter(row.category for row in rows) == {
        "base": 8,
        "post-trained": 8,
        "large": 7,
        "leading": 4,
        "chain of thought": 4,
        "specialised": 1,
    }


def test_mistyped_suite_gets_a_suggestion():
    with pytest.raises(HarnessError, match="Did you mean 'small'"):
        find_suite("smal")
