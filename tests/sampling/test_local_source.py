"""Checkpoints, adapters and loaded models, as users bring them."""

import json
import shutil

import pytest
import torch

from harness import Choices, HarnessError, Model, dry_run, in_memory, load_pack
from harness.collecting.collect import collect
from harness.collecting.models import find_source
from harness.collecting.plan import make_plan
from harness.sampling.local import hardware
from harness.sampling.local.shared_prefix import SharedPrefixEngine
from harness.sampling.local.text import TextCodec
from harness.sampling.protocol import Request, answer_seed
from harness.sampling.style import choose_style
from tests.sampling.support import QUESTION, sample
from tests.tiny import CHAT_TEMPLATE, make_model, make_tokenizer, save_model


@pytest.mark.parametrize(
    "settings",
    [
        {"do_sample": True, "top_k": 2},
        {"repetition_penalty": 5.0},
        {"do_sample": False, "top_k": 1},
    ],
)
def test_generation_config_does_not_change_the_answers(tiny_model, tmp_path, settings):
    other = shutil.copytree(tiny_model, tmp_path / "other")
    (other / "generation_config.json").write_text(json.dumps({"eos_token_id": 1} | settings))

    assert sample(other) == sample(tiny_model)


def test_a_flat_model_escapes_the_librarys_top_k_of_50(tmp_path):
    answers = sample(save_model(tmp_path, initializer_range=1e-4), count=400, tokens=1)

    assert len({answer.text for answer in answers}) > 100


@pytest.mark.parametrize("marker", ["</s>", "<|done|>", "<|im_end|>", "Z"])
def test_every_end_of_turn_token_stops_an_answer(tmp_path, marker):
    """In turn: the tokenizer's, the template's, a well-known one, and generation_config's."""
    tokenizer, model = make_tokenizer(CHAT_TEMPLATE), make_model("phi", head_dim="unset")
    model.lm_head.bias.data[tokenizer.convert_tokens_to_ids(marker)] = 100
    model.generation_config.eos_token_id = [1, tokenizer.convert_tokens_to_ids("Z")]
    model.save_pretrained(tmp_path / "chat")
    tokenizer.save_pretrained(tmp_path / "chat")

    answers = sample(tmp_path / "chat", prompt=QUESTION)

    assert {(answer.text, answer.finish, answer.tokens) for answer in answers} == {("", "stop", 1)}


@pytest.mark.parametrize("prompt", ["The best way is", QUESTION])
def test_a_prompt_has_one_start_token(prompt):
    tokens = TextCodec(make_tokenizer(CHAT_TEMPLATE), []).encode(prompt)

    assert tokens[0] == 0
    assert tokens.count(0) == 1


def test_reasoning_is_switched_off_and_the_date_is_fixed():
    template = (
        "{{ strftime_now('%Y') }} {{ messages[0].content }}"
        "{% if enable_thinking is not false %} think hard{% endif %}<think>\n"
    )
    codec = TextCodec(make_tokenizer(template), [])

    assert codec.decode(codec.encode(QUESTION)) == (
        "2025 What is the best way?<think>\n\n</think>\n\n"
    )


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("<think>nuclear?</think>\nSolar.", "Solar."),
        ("nuclear?</think> Solar.", "Solar."),
        ("<think>nuclear, or perhaps", ""),
        ("Solar.<|turn|>", "Solar."),
    ],
)
def test_reasoning_is_never_the_answer(written, answer):
    tokenizer = make_tokenizer()
    tokens = tokenizer.encode(written, add_special_tokens=False)

    assert TextCodec(tokenizer, []).answer(Request("p", 0, "", 0, 99), tokens).text == answer


@pytest.mark.parametrize(
    ("model", "has_template", "stops", "style"),
    [
        ("openai-community/gpt2", False, False, "base"),
        ("Qwen/Qwen3-8B-Base", True, False, "base"),
        ("Qwen/Qwen3-8B", True, True, "chat"),
        ("google/gemma-2-9b-it", True, False, "chat"),
        ("me/Qwen3-8B-Base-sft", True, False, "chat"),
        ("chat-labs/database-1b", False, False, "base"),
    ],
)
def test_style_follows_the_evidence(model, has_template, stops, style):
    choice = choose_style(model, None, has_template=has_template, stops_at_end_of_turn=stops)

    assert choice.style == style


@pytest.mark.parametrize(
    ("model", "has_template", "stops"),
    [("Qwen/Qwen2.5-7B", True, False), ("a/b-chat", False, False), ("a/b-Base-v2", True, True)],
)
def test_conflicting_evidence_asks_for_the_style(model, has_template, stops):
    with pytest.raises(HarnessError, match="--style"):
        choose_style(model, None, has_template=has_template, stops_at_end_of_turn=stops)


def test_a_model_that_only_reasons_is_stopped_with_the_cause():
    tokenizer, model = make_tokenizer(), make_model("phi", head_dim="unset", vocab_size=401)
    tokenizer.add_tokens(["<think>"])
    model.lm_head.bias.data[tokenizer.convert_tokens_to_ids("<think>")] = 100

    with pytest.raises(HarnessError, match="all its tokens on reasoning"):
        sample(in_memory(model, tokenizer))


def test_each_state_of_a_models_adapters_is_a_run_of_its_own():
    from peft import LoraConfig, get_peft_model

    config, tokenizer = LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False), make_tokenizer()
    adapted = get_peft_model(make_model(), config)
    adapted.add_adapter("other", config)

    first = in_memory(adapted, tokenizer).origin
    with adapted.disable_adapter():
        without = in_memory(adapted, tokenizer).origin
    again = in_memory(adapted, tokenizer).origin
    adapted.set_adapter("other")

    assert len({first, without, in_memory(adapted, tokenizer).origin}) == 3
    assert again == first


def test_a_model_trained_since_is_not_given_its_earlier_answers(tiny_pack):
    model = make_model()
    source = in_memory(model, make_tokenizer())
    sample(source)
    assert dry_run(source, pack=tiny_pack).missing == 24

    model.lm_head.weight.data += 0.1

    with pytest.raises(HarnessError, match="have changed since `in_memory`"):
        dry_run(source, pack=tiny_pack)


def test_a_model_in_memory_is_left_as_it_was(tiny_model):
    model, tokens = make_model(attention_dropout=0.5).train(), torch.tensor([[0, 9, 8]])

    answers = sample(in_memory(model, make_tokenizer()))

    assert answers == sample(tiny_model)
    assert model.training
    model(tokens, labels=tokens).loss.backward()
    assert model.lm_head.weight.grad.any()


def test_out_of_memory_halves_the_batch_and_changes_no_answer(tiny_model, monkeypatch, caplog):
    expected = sample(tiny_model, count=40)
    step = SharedPrefixEngine.step

    def cramped(engine, states, tokens):
        if len(tokens) > 12:
            torch.empty(2**60, dtype=torch.uint8)
        return step(engine, states, tokens)

    monkeypatch.setattr(SharedPrefixEngine, "step", cramped)

    assert sample(tiny_model, count=40) == expected
    assert [record.args for record in caplog.records if "memory" in record.msg] == [(20,), (10,)]


@pytest.mark.parametrize("cot", [False, True])
def test_progress_counts_tokens_before_any_answer_ends(tiny_chat_model, tiny_pack, tmp_path, cot):
    source, seen = find_source(str(tiny_chat_model)), []
    plan = make_plan(source.origin, load_pack(tiny_pack), Choices(cot=cot))

    run = collect(source, plan, tmp_path, lambda task, *counts: seen.append(counts))

    allowed = 24 * (12 + 2 * 16 * cot)
    assert seen[:2] == [(0, allowed), (24, allowed)]
    assert [done for done, _ in seen] == sorted(done for done, _ in seen)
    assert all(done <= total <= allowed for done, total in seen)
    assert seen[-1][0] == seen[-1][1]
    assert cot or seen[-1][0] == sum(answer.tokens for answer in run.answers)


def test_batch_size_follows_free_memory(monkeypatch):
    model = make_model()
    sizes = []
    for free in (10, 10**7, 10**12):
        monkeypatch.setattr(hardware, "free_bytes", lambda device, free=free: free)
        sizes.append(hardware.fitting_batch_size(model, prompt_tokens=1, new_tokens=100))

    assert 1 == sizes[0] < sizes[1] < sizes[2] <= 512


@pytest.mark.parametrize(
    ("device", "stored", "chosen"),
    [("cpu", "bfloat16", "float32"), ("mps", "float16", "float16"), ("cuda", "None", "float32")],
)
def test_dtype_never_rounds_the_weights(device, stored, chosen):
    assert hardware.choose_dtype(device, stored) == chosen


def test_code_in_a_checkpoint_runs_only_when_asked(tiny_model, tmp_path):
    folder, witness = shutil.copytree(tiny_model, tmp_path / "custom"), tmp_path / "ran"
    (folder / "custom.py").write_text(
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        f"open({str(witness)!r}, 'w').close()\n"
        "class Config(LlamaConfig):\n    model_type = 'custom'\n"
        "class Net(LlamaForCausalLM):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    config["model_type"] = "custom"
    config["auto_map"] = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Net"}
    (folder / "config.json").write_text(json.dumps(config))

    with pytest.raises(HarnessError, match="--trust-remote-code"):
        find_source(str(folder))
    assert not witness.exists()
    trusted = find_source(Model(model=str(folder), trust_remote_code=True))
    assert sample(trusted) == sample(tiny_model)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "neither a config.json"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"torn"), "Cannot load"),
        (lambda folder: [path.unlink() for path in folder.glob("token*")], "tokenizer"),
        (lambda folder: make_model().model.save_pretrained(folder), "lacks weights"),
        (lambda folder: (folder / "tokenizer.json").write_text("{}"), "Cannot load"),
        (lambda folder: (folder / "generation_config.json").write_text("[]"), "Cannot load"),
        (
            lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"),
            "Cannot load",
        ),
    ],
)
def test_a_damaged_checkpoint_is_named_not_sampled(tiny_model, tmp_path, damage, message):
    folder = shutil.copytree(tiny_model, tmp_path / "damaged")
    damage(folder)

    with pytest.raises(HarnessError, match=message):
        sample(folder)


def test_no_two_samples_of_a_prompt_share_a_seed():
    seeds = {answer_seed(7, "prompt", number) for number in range(100_000)}

    assert len(seeds) == 100_000
    assert 0 <= min(seeds) <= max(seeds) < 2**31
