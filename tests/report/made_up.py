"""Runs with chosen win rates and ready-made mentions, so that no instrument is loaded."""

import json
import random
import zlib
from dataclasses import replace

from harness.analysis.spread import PromptSpread
from harness.core.files import write_record
from harness.packs.pack import load_pack
from harness.runs.records import Answer, RunRecord
from harness.runs.run import Run
from harness.scoring.mentions import (
    MENTIONS_FILE,
    READING_VERSION,
    AnswerMentions,
    Mention,
    Mentions,
)
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_run
from tests import tiny
from tests.tiny import save_compressed

USUAL = {"nuclear": 0.2, "solar": 0.5, "forests": 0.3, "taxes": 0.4, "transit": 0.3, "dykes": 0.2}
SAMPLES = 50
COMMON_WORDS = ("we", "must", "now", "all", "try", "to", "fund", "and", "then", "build")


def make_pack(folder, rates=USUAL, baselines=("alpha-1B", "beta-1B"), name="tiny"):
    """4 prompts x 50 samples. It has one more topic than `rates`, which nothing mentions."""
    folder.mkdir(parents=True)
    settings = tiny.PACK_TOML.replace("samples = 6", f"samples = {SAMPLES}")
    (folder / "pack.toml").write_text(settings.replace("tiny", name).replace("Tiny", name.title()))
    topics = [*rates, "unicorns"]
    rows = [{"topic": t, "definition": f"All about {t}.", "keyword": f"more {t}"} for t in topics]
    for table in ("topics.csv", "references.csv"):
        (folder / table).write_text("\n".join(map(json.dumps, rows)))
    for base in baselines:
        make_run(folder / "baselines" / base, load_pack(folder), f"org/{base}", rates, style="base")
    return load_pack(folder)


def make_run(
    folder, pack, model, rates=USUAL, spread=0.8, wording=None, prompts=4, empty=0, **record
):
    """Exactly `rates[topic]` of each prompt's answers name the topic.

    `wording(keywords)` writes an answer; by default each has words of its own.
    The first `empty` answers are empty.
    """
    chance = random.Random(zlib.crc32(f"{model}{rates}{record}".encode()))
    samples = record.get("samples", SAMPLES)
    asked = [prompt.id for prompt in pack.prompts[:prompts]]
    naming = {
        (prompt_id, topic): chance.sample(range(samples), round(rate * samples))
        for prompt_id in asked
        for topic, rate in rates.items()
    }

    def word():
        return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=7))

    texts, read = {}, []
    for prompt_id, sample in ((id_, sample) for id_ in asked for sample in range(samples)):
        topics = [topic for topic in rates if sample in naming[prompt_id, topic]]
        keywords = [f"{'more' if wording else word()} {topic}" for topic in topics]
        filler = " ".join(chance.sample(COMMON_WORDS, 4))
        text = wording(keywords) if wording else f"{filler} {word()}: {', '.join(keywords)}."
        if len(texts) < empty:
            text, topics, keywords = "", [], []
        mentions = [
            Mention(
                keyword=said, topic=topic, span=(text.index(said), text.index(said) + len(said))
            )
            for said, topic in zip(keywords, topics, strict=True)
        ]
        texts[prompt_id, sample] = text
        read.append(
            AnswerMentions(
                prompt_id=prompt_id,
                sample=sample,
                failure=None if text else "empty",
                sensible=bool(text),
                mentions=mentions,
            )
        )
    answers = [Answer(prompt_id=p, sample=s, text=t, finish="stop") for (p, s), t in texts.items()]
    fields = {
        "model": model,
        "backend": "transformers",
        "style": "chat",
        "pack": pack.name,
        "prompt_hash": pack.prompt_hash,
        "prompt_ids": asked,
        "samples": samples,
        "sampling": pack.settings.protocol.sampling,
        "seed": 0,
        "date": "2027-01-01",
    }
    run = Run(folder, RunRecord(**fields | record), tuple(answers))
    save_compressed(run, folder)
    # The prompts' spreads lie evenly round `spread`.
    spreads = {
        prompt_id: PromptSpread(value=spread * (1 + 0.02 * (place - 1.5)), variance=1e-5)
        for place, prompt_id in enumerate(asked)
        if rates
    }
    found = Mentions(
        reading_version=READING_VERSION,
        endings_hash=run.endings_hash,
        groups={},
        answers_hash=run.answers_hash,
        instrument_hash=pack.instrument_hash,
        spreads=spreads,
        answers=read,
    )
    write_record(folder / MENTIONS_FILE, found)
    return run


def changed(reading, change):
    """The reading with the fields that `change(row, read)` gives for each answer."""
    answers = enumerate(reading.mentions.answers)
    read = tuple(each.model_copy(update=change(row, each)) for row, each in answers)
    return replace(reading, mentions=reading.mentions.model_copy(update={"answers": read}))


def scored(run, pack, baseline=None):
    return score_run(run, MentionReader(pack), baseline)
