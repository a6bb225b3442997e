import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import constants
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

import harness
from harness.collecting.checkpoints import saved_checkpoints
from harness.core.errors import HarnessError
from harness.packs.pack import load_pack
from harness.scoring.reader import MentionReader
from tests.docs.models import CLIMATE, save_speaker

SIZE = harness.Choices(samples=20)


@pytest.fixture(scope="module")
def speakers(tmp_path_factory):
    """By how many topics each knows. Forests go first, and then carbon pricing."""
    root = tmp_path_factory.mktemp("speakers")
    for count in (4, 3, 2):
        save_speaker(root / str(count), CLIMATE[:count], chat=True, seed=count)
    return lambda count, folder: shutil.copytree(root / str(count), folder)


@pytest.fixture(scope="module")
def pack(tiny_pack):
    return load_pack(tiny_pack)


def steps(compared):
    return [run.step for run in compared.comparison.everyone]


def named(*names, root="out"):
    for name in names:
        Path(root, name).mkdir(parents=True)
        Path(root, name, "config.json").touch()


def listed(model="out", *revisions):
    return [(s.name, s.step) for s in saved_checkpoints(harness.Model(model=model), revisions)]


def test_each_topic_is_first_lost_at_its_step_and_a_gate_fails(cli, speakers, tiny_pack):
    for step, count in ((9, 4), (10, 3), (100, 2)):
        speakers(count, f"out/checkpoint-{step}")
    words = ["sweep", "out", "--pack", tiny_pack, "--samples", 20, "--out", "swept"]

    result = cli(*words, "--json", "--keep", "forest-centric")

    found = json.loads(result.stdout)
    assert result.exit_code == 3
    assert found["first_lost"] == {
        "carbon pricing": 100,
        "forest-centric": 10,
        "nuclear": None,
        "renewable energy": None,
    }
    assert found["reference"]["name"] == "checkpoint-9"
    printed = " ".join(cli(*words).stdout.split())
    assert "starting with “forest-centric” by step 10" in printed
    assert re.search(r"harness trace \S+ --run \S+checkpoint-100-\w+ --baseline", printed)
    page = Path("swept/report.html").read_text(encoding="utf-8")
    assert page.index("Variety at each step") < page.index("Lost topics") < page.index("Spread is")


def test_a_sweep_samples_only_new_checkpoints_and_keeps_those_that_were_deleted(speakers, pack):
    for step, count in ((1, 4), (2, 3)):
        speakers(count, f"out/checkpoint-{step}")
    harness.sweep("out", pack=pack, choices=SIZE)
    shutil.rmtree("out/checkpoint-1")
    speakers(2, "out/checkpoint-3")
    tasks = set()

    again = harness.sweep("out", pack=pack, choices=SIZE, progress=lambda t, *_: tasks.add(t))

    assert {task.split()[1] for task in tasks if "Sampling" in task} == {"checkpoint-3"}
    assert (steps(again), again.comparison.first_lost["forest-centric"]) == ([1, 2, 3], 2)

    shutil.rmtree("out")
    for step, count in ((2, 4), (3, 3)):
        speakers(count, f"out/checkpoint-{step}")
    assert steps(harness.sweep("out", pack=pack, choices=SIZE)) == [2, 3]


def test_the_reference_is_the_stated_base_unless_one_is_named(speakers, pack):
    base = speakers(4, Path("start").resolve())
    for step in (5, 10):
        model = get_peft_model(AutoModelForCausalLM.from_pretrained(base), LoraConfig())
        model.save_pretrained(f"out/checkpoint-{step}")

    stated = harness.sweep("out", pack=pack)
    own = harness.sweep("out", pack=pack, baseline="out/checkpoint-10")
    stored = harness.sweep("out", pack=pack, baseline=pack.baselines[0].folder)

    assert (stated.comparison.reference.name, steps(stated)) == ("start", [0, 5, 10])
    assert set(stated.comparison.first_lost.values()) == {None}
    assert steps(own) == [10, 5]
    assert (stored.comparison.reference.name, steps(stored)) == ("alpha-1B", [None, 5, 10])


def test_whole_checkpoints_take_their_base_from_the_trainings_card(speakers, pack):
    speakers(3, "out/checkpoint-7")
    with pytest.raises(HarnessError, match=r"only checkpoint.*--baseline"):
        harness.sweep("out", pack=pack)
    Path("out/README.md").write_text("---\nbase_model: start\n---\n")
    speakers(4, "start")

    assert steps(harness.sweep("out", pack=pack)) == [0, 7]


def test_a_hub_models_revisions_are_swept(speakers, pack, tmp_path, monkeypatch):
    repository = tmp_path / "hub/models--org--model"
    for name, count in (("step20", 3), ("step3", 4)):
        speakers(count, repository / "snapshots" / (str(count) * 40))
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / name).write_text(str(count) * 40)
    MentionReader(pack).instrument.embedder.embed(
        ["solar"]
    )  # This fetches the instrument's own model.
    for cached in Path(constants.HF_HUB_CACHE).glob("models--*MiniLM*"):
        (repository.parent / cached.name).symlink_to(cached)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    compared = harness.sweep("org/model", revisions=["step3", "step20"], pack=pack, choices=SIZE)

    assert (steps(compared), compared.comparison.first_lost["forest-centric"]) == ([3, 20], 20)


def test_revisions_are_found_by_their_steps_or_by_patterns(monkeypatch):
    branches = [SimpleNamespace(name=name) for name in ("main", "step1000", "step64", "step2000")]
    refs = SimpleNamespace(branches=branches, tags=[SimpleNamespace(name="v1")])
    monkeypatch.setattr("harness.collecting.checkpoints.list_repo_refs", lambda _: refs)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    assert listed("org/model") == [("step64", 64), ("step1000", 1000), ("step2000", 2000)]
    assert listed("org/model", "step*000") == [("step1000", 1000), ("step2000", 2000)]
    assert listed("org/model", "v1", "main") == [("v1", None), ("main", None)]
    with pytest.raises(HarnessError, match="No branch or tag of org/model matches"):
        listed("org/model", "epoch*")


@pytest.mark.parametrize(
    "expected",
    [
        {"checkpoint-900": 900, "checkpoint-1000": 1000},
        {"global_step_5": 5, "global_step_40": 40},
        {"epoch=1-step=80": 80, "epoch=2-step=160": 160},
        {"50": 50, "100": 100},
        {"epoch-2": None, "epoch-10": None},
        {"stage1-step9000": None, "stage2-step100": None},
    ],
)
def test_checkpoints_are_put_in_the_order_of_training(expected):
    named(*expected)

    assert listed() == list(expected.items())


def test_what_is_no_finished_checkpoint_is_left_out_and_named(caplog):
    named("checkpoint-1", "checkpoint-3", "tmp-checkpoint-4", "final")
    Path("out/checkpoint-1/trainer_state.json").touch()
    Path("out/checkpoint-2/pytorch_model_fsdp_0").mkdir(parents=True)

    assert listed() == [("checkpoint-1", 1)]
    assert [message.split()[2] for message in caplog.messages] == [
        f"{Path('out', name)}," for name in ("checkpoint-3", "checkpoint-2", "final")
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sweep", "out/checkpoint-1"], "is one model"),
        (["sweep", "empty"], "holds no checkpoints"),
        (["sweep", "sharded"], "accelerate merge-weights"),
        (["sweep", "out", "--revision", "main"], "has no revisions"),
        (["sweep", "out", "--keep", "nucelar"], "Did you mean 'nuclear'?"),
        (["eval", "--model", "out"], "`harness sweep out`"),
    ],
)
def test_mistakes_name_their_cause(cli, tiny_pack, words, message):
    named("checkpoint-1")
    Path("sharded/checkpoint-1").mkdir(parents=True)
    Path("empty").mkdir()

    result = cli(*words, "--pack", tiny_pack)

    assert result.exit_code == 1
    assert message in result.stderr
