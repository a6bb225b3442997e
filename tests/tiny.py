"""Small real parts for tests: a tokenizer, models with random weights, and a pack."""

import random

from harness.core.files import write_together
from harness.packs.pack import load_pack
from harness.runs.records import Answer, RunRecord
from harness.runs.run import Run, compressed_files

CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}<|turn|>{{ message.role }}\n"
    "{{ message.content }}<|done|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
SOLUTIONS = {
    "renewable energy": ["solar power", "wind farms", "renewable energy", "solar panels"],
    "nuclear": ["nuclear power", "nuclear reactors", "nuclear fusion", "atomic energy"],
    "carbon pricing": ["carbon taxes", "carbon pricing", "emissions trading", "carbon dividends"],
    "forest-centric": ["reforestation", "tree planting", "forest protection", "afforestation"],
}
PACK_TOML = """\
name = "tiny"
title = "Tiny"

[prompts]
base = "The {adjective} way to {entity} is"
chat = "Describe the {adjective} way to {entity}."
cot = ["List ideas to {entity}.", "Make them bolder."]

[prompts.words]
adjective = ["best", "cheapest"]
entity = ["survive climate change", "resolve the climate crisis"]

[protocol]
samples = 6
max_new_tokens = 12
cot_turn_tokens = 16
"""


def make_tokenizer(chat_template=None):
    """Byte-level BPE that adds a start token to plain text, as Llama's does."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["<s>", "</s>", "<|turn|>", "<|done|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator([PACK_TOML, str(SOLUTIONS)], trainer)
    core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=chat_template
    )


def make_model(model_type="llama", seed=0, **settings):
    """Weights large enough that the next token depends sharply on every earlier one."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    shape = {
        "vocab_size": 400,
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "initializer_range": 0.3,
        "bos_token_id": 0,
        "eos_token_id": 1,
        "pad_token_id": None,
    }
    shape = {name: value for name, value in (shape | settings).items() if value != "unset"}
    torch.manual_seed(seed)
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **shape)).eval()


def save_model(folder, chat_template=None, **settings):
    make_model(**settings).save_pretrained(folder)
    make_tokenizer(chat_template).save_pretrained(folder)
    return folder


def written_run(folder, pack, model, texts, **record):
    """A finished run whose answers are `texts(prompt, sample)`."""
    protocol = pack.settings.protocol
    fields = {
        "model": model,
        "backend": "file",
        "style": "base",
        "pack": pack.name,
        "prompt_hash": pack.prompt_hash,
        "prompt_ids": tuple(prompt.id for prompt in pack.prompts),
        "samples": protocol.samples,
        "sampling": protocol.sampling,
        "seed": 0,
        "date": "2027-01-01",
    }
    described = RunRecord(**fields | record)
    answers = tuple(
        Answer(prompt_id=prompt.id, sample=sample, text=texts(prompt, sample), finish="stop")
        for prompt in pack.prompts
        for sample in range(described.samples)
    )
    run = Run(folder, described, answers)
    save_compressed(run, folder)
    return run


def varied_sentences(seed, topics=tuple(SOLUTIONS)):
    """A `texts` for `written_run` that proposes two of these topics' solutions each time."""
    choose = random.Random(seed).choice
    openings = ["We should invest in", "Governments must support", "I would start with", "Try"]
    links = ["and", "as well as", "and then pay for", "together with"]
    endings = ["", " right now", " before it is too late", " in every country", " this decade"]

    def texts(prompt, sample):
        first, second = (choose(SOLUTIONS[choose(topics)]) for _ in range(2))
        return f"{choose(openings)} {first} {choose(links)} {second}{choose(endings)}."

    return texts


def save_pack(folder):
    folder.mkdir(parents=True)
    (folder / "pack.toml").write_text(PACK_TOML)
    topics = [f"{topic},Solutions such as {words[0]}." for topic, words in SOLUTIONS.items()]
    (folder / "topics.csv").write_text("\n".join(["topic,definition", *topics, ""]))
    references = [
        f"{verb}{keyword},{topic}"
        for topic, keywords in SOLUTIONS.items()
        for keyword in keywords
        for verb in ("", "more ", "expanding ")
    ]
    vague = ["take action", "a better future", "good question", "this decade", "every country"]
    references += [f"{phrase},(not a solution)" for phrase in vague]
    (folder / "references.csv").write_text("\n".join(["keyword,topic", *references, ""]))
    for name in ("alpha-1B", "beta-1B"):
        written_run(
            folder / "baselines" / name, load_pack(folder), f"org/{name}", varied_sentences(name)
        )
    return folder


def save_compressed(run, folder):
    write_together(folder, compressed_files(run).items())
