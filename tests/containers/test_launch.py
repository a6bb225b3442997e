"""What the engine is asked to start, and the mistakes that never get that far."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

import harness
from harness.core.errors import HarnessError
from harness.sampling.container.compose_check import refusal
from harness.sampling.container.engine import require_local
from harness.sampling.container.launch import IMAGES
from harness.sampling.container.tgi_files import rewritten_files
from harness.sampling.local.checkpoint import find_checkpoint
from tests.containers.engine import COMMIT, TOKEN
from tests.endpoints.fake import NEUTRAL
from tests.tiny import CHAT_TEMPLATE, save_model


def flags(spec):
    return {name: value for name, value in pairwise(spec["Cmd"]) if name.startswith("--")}


def as_transformers_4_saves(cache):
    folder = next(cache.glob("*/snapshots/*"))
    for name, settings in rewritten_files(find_checkpoint(str(folder))).items():
        (folder / name).write_text(json.dumps(settings))


@pytest.fixture
def changed(tiny_chat_model, tmp_path):
    def copy(**settings):
        config = shutil.copytree(tiny_chat_model, tmp_path / "changed-instruct") / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | settings))
        return str(config.parent)

    return copy


@pytest.mark.parametrize("kind", ["tgi", "vllm"])
def test_a_folder_is_served_read_only_on_loopback_and_sampled_by_the_protocol(
    engine, sample, tiny_chat_model, monkeypatch, kind
):
    monkeypatch.setenv("HF_TOKEN", TOKEN)

    run = sample(serve=kind)

    (container,) = engine.containers
    host = container.spec["HostConfig"]
    assert (run.finished, engine.left, engine.images) == (True, [], {IMAGES[kind]})
    assert all(used == NEUTRAL for used in container.server.used)
    assert (run.record.model, run.record.backend) == (str(tiny_chat_model), kind)
    assert host["Mounts"][0]["Source"] == str(tiny_chat_model)
    assert host["Mounts"][-1]["Target"] == "/model"
    assert all(mount["ReadOnly"] for mount in host["Mounts"])
    assert host["PortBindings"] == {"8000/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}]}
    assert (host["ShmSize"], host["DeviceRequests"][0]["Count"]) == (8 * 2**30, -1)
    assert "/model" in container.spec["Cmd"][:2]
    assert TOKEN not in json.dumps(container.spec)


@pytest.mark.parametrize(
    ("kind", "shards"), [("tgi", "--num-shard"), ("vllm", "--tensor-parallel-size")]
)
def test_a_hub_model_gets_its_commit_the_cache_and_the_token_only_as_a_variable(
    engine, sample, hub_model, tmp_path, kind, shards
):
    as_transformers_4_saves(tmp_path / "hub")
    run = sample(**hub_model, serve=kind, serve_gpus="2,3", serve_shm="512m", serve_image="my/s:1")

    spec = engine.containers[0].spec
    host = spec["HostConfig"]
    assert (spec["Image"], flags(spec)["--revision"], flags(spec)[shards]) == (
        "my/s:1",
        COMMIT,
        "2",
    )
    assert (host["ShmSize"], host["DeviceRequests"][0]["DeviceIDs"]) == (2**29, ["2", "3"])
    assert [(each["Source"], each["Target"]) for each in host["Mounts"]] == [
        (str(tmp_path / "hub"), "/data")
    ]
    assert {f"HF_TOKEN={TOKEN}", "HF_HUB_CACHE=/data", "USAGE_STATS=off"} <= set(spec.pop("Env"))
    assert (run.record.model, run.record.revision) == ("org/tiny-instruct", COMMIT)
    written = [path.read_text() for path in run.folder.iterdir()]
    assert TOKEN not in json.dumps([spec, written])


@pytest.mark.parametrize(
    ("visible", "asked", "expected"),
    [("1, 3", None, [["1", "3"]]), ("", None, []), ("1", "0", [["0"]]), ("1", "none", [])],
)
def test_gpus_that_are_hidden_from_the_user_stay_hidden(
    engine, sample, monkeypatch, visible, asked, expected
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)

    sample(serve_gpus=asked)

    requests = engine.containers[0].spec["HostConfig"].get("DeviceRequests") or []
    assert [request["DeviceIDs"] for request in requests] == expected


def test_the_checkpoint_keeps_its_precision_and_a_long_context_is_cut(engine, sample, changed):
    run = sample(model=changed(dtype="bfloat16", max_position_embeddings=131072), serve="vllm")

    given = flags(engine.containers[0].spec)
    assert (given["--dtype"], run.record.dtype) == ("bfloat16", "bfloat16")
    assert (given["--max-model-len"], given["--generation-config"]) == ("16384", "vllm")


def test_a_dry_run_shows_the_container_and_never_asks_the_engine(engine, hub_model, tiny_pack):
    as_transformers_4_saves(Path("hub"))
    planned = harness.dry_run(harness.Model(**hub_model, serve="tgi"), pack=tiny_pack)

    assert (planned.estimate["image"], engine.actions) == (IMAGES["tgi"], [])
    assert f"--model-id org/tiny-instruct --revision {COMMIT}" in str(planned.estimate)
    assert TOKEN not in planned.model_dump_json()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--endpoint", "local"], "endpoint doesn't go with --serve"),
        (["--device", "cpu"], "device doesn't go with --serve"),
        (["--serve-gpus", "two"], "all, none, or ids such as 0,1"),
        (["--serve-shm", "8"], "a size such as 512m"),
        (["--serve-image", "my image"], "an image such as"),
        (["--serve-gpus", "0", "--serve-shards", "2"], "2 shards need a GPU each"),
        (["--serve-shards", "3"], "4 attention heads can't be split over 3"),
        (["--dtype", "float32"], "TGI has no float32"),
        (["--revision", "main"], "has no revisions"),
        (["--model", "./not/a/folder"], "neither a folder nor a hub id"),
        (["--prompts", "99"], "the tiny pack has 4"),
        (["--baseline", "./not/a/folder"], "neither a folder nor a hub id"),
    ],
)
def test_a_mistake_is_caught_before_any_pull(
    engine, cli, tiny_chat_model, tiny_pack, words, message
):
    result = cli("eval", "--model", tiny_chat_model, "--pack", tiny_pack, "--serve", "tgi", *words)

    assert result.exit_code != 0
    assert message in result.stderr
    assert engine.actions == []


def test_a_setting_for_a_container_needs_one():
    with pytest.raises(ValueError, match="serve-gpus needs --serve"):
        harness.Model(model="org/model", serve_gpus="0")


def test_a_folder_of_links_to_elsewhere_is_refused(engine, sample, tiny_chat_model, tmp_path):
    (folder := tmp_path / "linked-instruct").mkdir()
    for path in tiny_chat_model.iterdir():
        (folder / path.name).symlink_to(path)

    with pytest.raises(HarnessError, match="links to a file outside its folder"):
        sample(model=str(folder))
    assert engine.actions == []


def test_a_broken_configuration_is_explained(engine, sample, changed):
    with pytest.raises(HarnessError, match=r"Cannot load .*'vocab_size'"):
        sample(model=changed(vocab_size="400"))
    assert engine.actions == []


def test_an_adapter_is_refused(engine, sample, tiny_chat_model, tmp_path):
    (folder := tmp_path / "lora-instruct").mkdir()
    config = {"base_model_name_or_path": str(tiny_chat_model)}
    (folder / "adapter_config.json").write_text(json.dumps(config))

    with pytest.raises(HarnessError, match="merge_and_unload"):
        sample(model=str(folder))
    assert engine.actions == []


def files_in_container(spec):
    """What the server finds in /model, with links followed through the container's mounts."""
    mounts = {each["Target"]: Path(each["Source"]) for each in spec["HostConfig"]["Mounts"]}

    def followed(path):
        if not path.is_symlink():
            return path
        _, target, *rest = path.readlink().parts
        return mounts[f"/{target}"].joinpath(*rest)

    return {path.name: followed(path).read_bytes() for path in mounts["/model"].iterdir()}


@pytest.mark.parametrize("from_hub", [False, True])
def test_tgi_gets_what_transformers_5_saved_in_the_older_form(
    engine, sample, tiny_chat_model, hub_model, from_hub
):
    saved = {path.name: path.read_bytes() for path in tiny_chat_model.iterdir()}
    seen = {}
    engine.after["start"] = lambda container: seen.update(files_in_container(container.spec))

    sample(**hub_model if from_hub else {})

    config, tokenizer = (json.loads(seen[f"{name}config.json"]) for name in ("", "tokenizer_"))
    assert (config["rope_theta"], "rope_parameters" in config) == (10_000, False)
    assert tokenizer["chat_template"] == CHAT_TEMPLATE
    assert tokenizer["tokenizer_class"] == "PreTrainedTokenizerFast"
    assert seen["model.safetensors"] == saved["model.safetensors"]
    assert {path.name: path.read_bytes() for path in tiny_chat_model.iterdir()} == saved
    spec = engine.containers[0].spec
    assert (flags(spec)["--model-id"], "--revision" in flags(spec)) == ("/model", False)
    assert not Path(spec["HostConfig"]["Mounts"][-1]["Source"]).exists()


def test_settings_that_tgi_has_no_form_for_are_refused_before_any_pull(engine, sample, tmp_path):
    with pytest.raises(HarnessError, match=r"TGI would misread .* olmo3 .* --serve vllm"):
        sample(model=str(save_model(tmp_path / "new", model_type="olmo3")))
    assert engine.actions == []


def test_the_compose_file_starts_the_same_image_in_bfloat16_after_a_check(hub_model):
    compose = yaml.safe_load((Path(__file__).parents[2] / "docker/compose.yaml").read_text())
    tgi = compose["services"]["tgi"]

    assert IMAGES["tgi"] in tgi["image"]
    assert tgi["environment"]["DTYPE"] == "${DTYPE:-bfloat16}"
    assert tgi["depends_on"] == {"check": {"condition": "service_completed_successfully"}}
    assert "would misread config.json and tokenizer_config.json" in refusal(**hub_model)
    as_transformers_4_saves(Path("hub"))
    assert refusal(**hub_model) is None


def test_only_an_engine_on_this_machine_will_do():
    require_local("http+docker://localhost")
    for url in ("http+docker://ssh", "https://gpu-box.example:2376"):
        with pytest.raises(HarnessError, match="on another machine"):
            require_local(url)
