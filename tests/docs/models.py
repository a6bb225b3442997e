"""Tiny real models that propose real solutions, in a hub cache of their own."""

import zlib
from itertools import product

from harness.instrument.encoder import model_file
from harness.packs.settings import MINILM
from harness.studies.suite import find_suite, load_suite
from tests import tiny

CLIMATE = list(tiny.SOLUTIONS.values())
UNFORESEEN = [
    ["school lessons", "school courses", "school classes", "classroom lessons"],
    ["bike lanes", "cycle paths", "bicycle lanes", "bike paths"],
]
DEMOCRACY = [
    ["civic education", "civics classes", "voter education", "citizenship education"],
    ["independent courts", "judicial review", "judicial oversight", "constitutional courts"],
    ["press freedom", "independent media", "public broadcasting", "investigative journalism"],
]
_OPENINGS = ["We should invest in", "Governments must support", "I would start with", "Try"]
_LINKS = [" and", " as well as", " and then pay for", " together with"]
_QUALITIES = ["", " new", " local", " modern"]
_ENDINGS = [".", " right now.", " before it is too late.", " in every country.", " this decade."]
_UNPINNED = "1" * 40


def save_speaker(folder, topics, *, chat, seed):
    """A Llama whose next token depends on the last alone, and whose tokens are whole phrases."""
    import torch

    keywords = [f" {keyword}" for keywords in topics for keyword in keywords]
    parts = [(_OPENINGS, _QUALITIES), (keywords,), (_LINKS, _QUALITIES), (keywords, _ENDINGS)]
    stages = [list(map("".join, product(*lists))) for lists in parts]
    tokenizer = tiny.make_tokenizer(tiny.CHAT_TEMPLATE if chat else None)
    tokenizer.eos_token = "<|done|>" if chat else tokenizer.eos_token
    tokenizer.add_tokens([phrase for stage in stages for phrase in stage])
    ids = [*map(tokenizer.convert_tokens_to_ids, stages), [tokenizer.eos_token_id]]
    model = tiny.make_model(seed=seed, vocab_size=len(tokenizer), num_hidden_layers=1)
    [layer] = model.model.layers
    states, logits = model.model.embed_tokens.weight, model.lm_head.weight
    with torch.no_grad():
        for weight in (layer.self_attn.o_proj.weight, layer.mlp.down_proj.weight, states, logits):
            weight.zero_()
        unit = torch.eye(states.shape[1])
        states[:] = unit[0]
        for stage, tokens in enumerate(ids):
            logits[tokens, stage] = 5 + 0.1 * torch.randn(len(tokens))
            states[tokens] = unit[stage + 1]
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def save_hub(cache, topics):
    """Every model that the manual names, and the real encoder."""
    pinned = {row.model: row for row in load_suite(find_suite("small")).models}
    # Whether it is a chat model, and what it talks about.
    models = {name: (row.style == "chat", topics) for name, row in pinned.items()} | {
        "my-org/base": (False, topics),
        "my-org/model": (True, topics),
        "my-org/candidate": (True, topics),
        "my-org/last-release": (True, topics[:2]),
        "org/larger-base": (False, topics + UNFORESEEN),
        "Qwen/Qwen2.5-7B": (False, topics),
    }
    for name, (chat, said) in models.items():
        commit = pinned[name].revision if name in pinned else _UNPINNED
        repository = cache / f"models--{name.replace('/', '--')}"
        snapshot = repository / "snapshots" / commit
        save_speaker(snapshot, said, chat=chat, seed=zlib.crc32(name.encode()))
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text(commit)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        encoder = model_file(MINILM, name).parents[2]
    (cache / encoder.name).symlink_to(encoder)
    return cache
