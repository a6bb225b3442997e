"""Checkpoints and adapters as training tools leave them: the trained model, or the true cause."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from peft import IA3Config, LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file

from harness import HarnessError, Model, in_memory
from harness.collecting.models import find_source
from harness.sampling.local.sampler import choose_engine
from harness.sampling.local.shared_prefix import SharedPrefixEngine
from harness.sampling.local.text import TextCodec
from tests.sampling.support import QUESTION, sample
from tests.tiny import CHAT_TEMPLATE, make_model, make_tokenizer, save_model

TUNED = Path("tuned")
ADAPTER = TUNED / "adapter_model.safetensors"
TEXT = {
    **{"vocab_size": 400, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2},
    **{"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8},
    **{"initializer_range": 0.3, "bos_token_id": 0, "eos_token_id": 1},
}
SIGHT = {"hidden_size": 16, "intermediate_size": 16}
QWEN_SIGHT = SIGHT | {"depth": 1, "num_heads": 2, "out_hidden_size": 32}
MROPE = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}}
LINEAR = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2}
HYBRID = LINEAR | {
    "linear_num_value_heads": 2,
    "layer_types": ["linear_attention", "full_attention"],
}
PIXTRAL = {"model_type": "pixtral", "num_hidden_layers": 1, "num_attention_heads": 2, "head_dim": 8}
MULTIMODAL = {
    "mistral3": ({"model_type": "mistral"}, SIGHT | PIXTRAL | {"image_size": 28, "patch_size": 14}),
    "qwen2_5_vl": (MROPE, QWEN_SIGHT),
    "qwen3_vl": (MROPE, QWEN_SIGHT | {"deepstack_visual_indexes": [0]}),
    "qwen3_5": (HYBRID, QWEN_SIGHT),
}


def save_multimodal(folder, kind):
    text, sight = MULTIMODAL[kind]
    config = transformers.AutoConfig.for_model(
        kind, text_config=TEXT | text, vision_config=dict(sight), tie_word_embeddings=False
    )
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)
    return transformers.AutoModelForImageTextToText.from_pretrained(folder)


def load(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder)


def train(model, tokenizer=None, kind=LoraConfig, **settings):
    """Save an adapter as `TUNED`. Returns it, and the answers of the model that was trained."""
    adapted = get_peft_model(model, kind(task_type="CAUSAL_LM", **settings))
    torch.manual_seed(1)
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight.data += 0.2 * torch.randn_like(weight)
    adapted.save_pretrained(TUNED)
    if tokenizer:
        tokenizer.save_pretrained(TUNED)
    return adapted, sample(in_memory(adapted, tokenizer or make_tokenizer(), style="base"))


def change_tensors(path, change):
    changed = {name: tensor.clone() for name, tensor in change(load_file(path)).items()}
    save_file(changed, path, {"format": "pt"})


def rename(path, old, new):
    change_tensors(path, lambda found: {name.replace(old, new, 1): found[name] for name in found})


def change_settings(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"use_dora": True, "target_modules": "all-linear"},
        {"target_modules": ["embed_tokens", "lm_head", "q_proj"]},
        {"modules_to_save": ["norm", "lm_head"], "rank_pattern": {"layers.0.self_attn.q_proj": 2}},
        {"kind": IA3Config},
    ],
)
@pytest.mark.filterwarnings("ignore:Setting `save_embedding_layers`")
def test_an_adapter_gives_the_answers_of_its_merged_model(tiny_model, settings):
    adapted, trained = train(load(tiny_model), **settings)
    merged = sample(in_memory(adapted.merge_and_unload(), make_tokenizer()))

    assert sample(TUNED) == trained == merged != sample(tiny_model)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("base_model.model.", ""),
        ("base_model.", "module.base_model."),
        ("base_model.model.", "base_model.model._orig_mod."),
        ("base_model.model.", "base_model.model.base_model.model."),
        ("base_model.model.", "base_model.model.policy."),
        (".self_attn", "._checkpoint_wrapped_module.self_attn"),
        (".weight", ".default.weight"),
        ("model.layers", "language_model.model.layers"),
    ],
)
def test_a_wrappers_prefix_changes_nothing(tiny_model, old, new):
    _, trained = train(load(tiny_model))
    rename(ADAPTER, old, new)

    assert sample(TUNED) == trained


@pytest.mark.parametrize("prefix", ["module.", "_orig_mod.", "module._orig_mod."])
def test_a_whole_model_saved_inside_a_wrapper_loads(tiny_model, prefix):
    rename(shutil.copytree(tiny_model, TUNED) / "model.safetensors", "", prefix)

    assert sample(TUNED) == sample(tiny_model)


def with_copy(old, new):
    return lambda found: (
        found | {name.replace(old, new): -found[name] for name in found if old in name}
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (with_copy("layers.1", "layers.7"), "no place in its base model, such as model.layers.7"),
        (with_copy("q_proj", "o_proj"), "no place in its base model, such as .*o_proj"),
        (with_copy("model.layers.1", "mtp.layers.1"), "no place in its base model, such as .*mtp"),
        (with_copy("base_model.", "module.base_model."), "two different weights"),
        (lambda found: dict(sorted(found.items())[1:]), "lacks weights .* model.layers.0"),
        (lambda found: dict.fromkeys(found, torch.zeros(0)), "DeepSpeed"),
        (lambda found: {}, "holds no weights"),
        (lambda found: dict.fromkeys(found, torch.ones(8, 9)), "don't fit its base model"),
    ],
)
def test_an_adapter_that_would_load_in_part_is_refused(tiny_model, change, cause):
    train(load(tiny_model))
    change_tensors(ADAPTER, change)

    with pytest.raises(HarnessError, match=cause):
        sample(TUNED)


def test_an_adapter_that_needs_its_wrapper_is_refused(tiny_model):
    train(load(tiny_model))
    change_settings(TUNED / "adapter_config.json", alora_invocation_tokens=[5])

    with pytest.raises(HarnessError, match="activated LoRA"):
        sample(TUNED)


@pytest.mark.parametrize("beside", ["config", "base", "merged", "merged in 16 bits", "own base"])
def test_an_adapter_is_applied_once_whatever_lies_beside_it(tiny_model, beside):
    adapted, trained = train(load(tiny_model), make_tokenizer())
    if beside == "config":
        shutil.copy(tiny_model / "config.json", TUNED)
    elif beside.startswith("merged"):
        dtype = torch.float32 if beside == "merged" else torch.bfloat16
        adapted.merge_and_unload().to(dtype).save_pretrained(TUNED)
    else:
        shutil.copytree(tiny_model, TUNED, dirs_exist_ok=True)
    if beside == "own base":
        change_settings(TUNED / "adapter_config.json", base_model_name_or_path="tuned")

    assert sample(TUNED) == trained


@pytest.mark.parametrize("doubt", ["other weights", "no base"])
def test_weights_that_may_hold_the_adapter_are_refused_and_the_remedy_works(tiny_model, doubt):
    train(load(tiny_model), make_tokenizer())
    make_model(seed=5).save_pretrained(TUNED)
    if doubt == "no base":
        change_settings(TUNED / "adapter_config.json", base_model_name_or_path="/gone/base")

    with pytest.raises(HarnessError, match=r"move the adapter_\* files out"):
        sample(TUNED)
    (TUNED / "adapter_config.json").rename("adapter_config.json")
    with pytest.raises(HarnessError, match=r"no adapter_config\.json"):
        sample(TUNED)
    ADAPTER.unlink()
    assert sample(TUNED) == sample(in_memory(make_model(seed=5), make_tokenizer()))


@pytest.mark.parametrize("base", [None, "", "adapter", ["a list"]])
def test_an_adapter_without_a_whole_base_model_is_refused(tiny_model, base):
    shutil.copytree(tiny_model, ".", dirs_exist_ok=True)
    Path("adapter").mkdir()
    Path("adapter/adapter_config.json").write_text(json.dumps({"base_model_name_or_path": base}))

    with pytest.raises(HarnessError, match="Set base_model_name_or_path"):
        find_source("adapter")


def test_a_stale_revision_is_ignored_for_a_folder_and_named_for_a_hub_id(tiny_model, monkeypatch):
    _, trained = train(load(tiny_model), revision="stale")
    assert sample(TUNED) == trained

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    change_settings(TUNED / "adapter_config.json", base_model_name_or_path="org/base")
    with pytest.raises(HarnessError, match="revision 'stale' is stale, set that to null"):
        sample(TUNED)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (400, {}),
        (448, {"modules_to_save": ["embed_tokens", "lm_head"]}),
        (400, {"target_modules": ["embed_tokens", "lm_head"]}),
        (400, {"trainable_token_indices": [400]}),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning:peft")
def test_an_adapter_keeps_its_resized_embeddings(rows, settings, tied):
    model = load(save_model(Path("base"), vocab_size=rows, tie_word_embeddings=tied))
    tokenizer = make_tokenizer()
    tokenizer.add_tokens(["<tool>"])
    model.resize_token_embeddings(401, mean_resizing=False)
    adapted, _ = train(model, tokenizer, **settings)

    asked = {"prompt": "Use <tool> to"}
    assert sample(TUNED, **asked) == sample(in_memory(adapted, tokenizer), **asked)


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
def test_embeddings_that_were_not_saved_are_never_left_random(tiny_model):
    model, tokenizer = load(tiny_model), make_tokenizer()
    tokenizer.add_tokens(["<tool>"])
    model.resize_token_embeddings(401, mean_resizing=False)
    train(model, tokenizer)

    for lost, cause in [("lm_head", "adds 1 tokens"), ("embed_tokens", "'<tool>'.*no embedding")]:
        change_tensors(
            ADAPTER, lambda found, lost=lost: {k: v for k, v in found.items() if lost not in k}
        )
        with pytest.raises(HarnessError, match=cause):
            sample(TUNED, prompt="Use <tool> to")


def test_an_adapter_whose_tokenizer_lost_the_template_uses_its_bases(tiny_chat_model):
    train(load(tiny_chat_model), make_tokenizer())

    tuned, base = (find_source(Model(model=str(f), style="chat")) for f in (TUNED, tiny_chat_model))

    assert tuned.render(QUESTION) == base.render(QUESTION)


def test_a_processors_template_that_takes_only_parts_gets_the_question(tiny_model):
    parts = "{% for part in message.content %}{{ part.text }}{% endfor %}"
    template = CHAT_TEMPLATE.replace("{{ message.content }}", parts)
    folder = shutil.copytree(tiny_model, Path("vision-instruct"))
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": template}))
    plain = TextCodec(make_tokenizer(CHAT_TEMPLATE), [])

    assert find_source(str(folder)).render(QUESTION) == plain.decode(plain.encode(QUESTION))


@pytest.mark.parametrize("kind", MULTIMODAL)
def test_a_multimodal_model_and_an_adapter_on_it_are_sampled_as_text_models(kind):
    model = save_multimodal("base", kind)
    untrained = sample(in_memory(model, make_tokenizer()))
    # The fast engine is taken only if it gives the logits of a plain forward pass.
    with torch.inference_mode():
        fast = isinstance(choose_engine(model, (0, 50, 60), 20), SharedPrefixEngine)
    _, trained = train(
        model,
        target_modules=r".*(language_model.*(down|q)_proj|visual.*qkv|vision_tower.*q_proj)",
        alpha_pattern={r"language_model\.layers\.1\.mlp\.down_proj": 40},
    )

    assert sample(Path("base")) == untrained != trained == sample(TUNED)
    assert fast


def test_an_adapter_in_an_older_multimodal_layout_loads():
    layers = [f"layers.{number}.mlp.down_proj" for number in (0, 1)]
    _, trained = train(
        save_multimodal("base", "mistral3"), target_modules=[f"language_model.{n}" for n in layers]
    )
    rename(ADAPTER, "model.language_model.", "language_model.model.")
    older = [f"language_model.model.{layer}" for layer in layers]
    change_settings(TUNED / "adapter_config.json", target_modules=older)

    assert sample(TUNED) == trained


@pytest.mark.parametrize("rows", [300, 5000])
def test_another_models_tokenizer_is_refused(rows):
    with pytest.raises(HarnessError, match=f"400 tokens, and the weights have {rows:,}"):
        sample(save_model(TUNED, vocab_size=rows))


def test_a_tensor_that_the_configuration_leaves_out_is_refused():
    change_settings(save_model(TUNED, attention_bias=True) / "config.json", attention_bias=False)

    with pytest.raises(HarnessError, match=r"no place for, such as .*k_proj\.bias"):
        sample(TUNED)


@pytest.mark.parametrize(
    ("files", "named", "cause"),
    [
        (["out/tuned.Q8_0.gguf"], "out/tuned.Q8_0.gguf", "GGUF file.*--endpoint"),
        (["out/model.safetensors"], "out/model.safetensors", "Name the folder"),
        (["out/step-900/config.json", "out/step-1000/config.json"], "out", "as out/step-1000"),
    ],
)
def test_what_is_not_a_checkpoint_is_named(files, named, cause):
    for path in map(Path, files):
        path.parent.mkdir(parents=True)
        path.touch()

    with pytest.raises(HarnessError, match=cause):
        find_source(named)


@pytest.mark.parametrize(
    ("settings", "recorded", "remedy"),
    [
        ({"quant_method": "gptq", "bits": 4}, "gptq 4-bit", "pip install -U optimum gptqmodel"),
        ({"quant_method": "awq", "bits": 4}, "awq 4-bit", "pip install -U gptqmodel"),
        ({"load_in_8bit": True}, "bitsandbytes 8-bit", "pip install -U bitsandbytes"),
        (
            {
                "quant_method": "compressed-tensors",
                "config_groups": {"a": {"weights": {"num_bits": 8}}},
            },
            "compressed-tensors 8-bit",
            "pip install -U compressed-tensors",
        ),
        ({"quant_method": "made-up"}, "made-up", "transformers can't run"),
    ],
)
def test_quantisation_is_recorded_and_its_library_named(tiny_model, settings, recorded, remedy):
    config = shutil.copytree(tiny_model, TUNED) / "config.json"
    change_settings(config, quantization_config=settings)

    assert (
        find_source(Model(model="tuned", dtype="bfloat16")).origin.dtype == f"bfloat16, {recorded}"
    )
    with pytest.raises(HarnessError, match=remedy):
        sample(TUNED)
