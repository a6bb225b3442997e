"""Inputs of one size for the commands' benchmark, made from the shipped climate answers.

They are recombined so that no two answers or runs are the same, and are no model's results.
"""

import json
import random
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import harness
from harness.collecting.plan import Choices, Plan, make_plan
from harness.core.locations import shipped
from harness.entries.entry import ENTRY_FILE, Entry, save_entry
from harness.packs.pack import BASELINES_FOLDER, SETTINGS_FILE
from harness.report.spreadsheets import count_rows, csv_text
from harness.runs.records import AnswerKey, Origin
from harness.runs.run import Run, load_run
from harness.scoring.mentions import Reading
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_reading
from harness.scoring.scores import SCORES_FILE
from tests import tiny
from tests.endpoints.fake import Fake, completion

PACK = harness.load_pack("climate")
ENTRY = shipped("submissions") / PACK.name / "SmolLM2-135M-Instruct"
TINY_MODEL_TOKENS = 8
_SENTENCE_END = re.compile(r"(?<=[a-z][.!?])\s+|\s*\n\s*")


@dataclass(frozen=True)
class Size:
    name: str
    prompts: int
    samples: int
    runs: int


SIZES = (Size("small", 16, 10, 2), Size("usual", 64, 50, 8), Size("large", 64, 500, 80))


@cache
def shipped_readings(style: str) -> list[Reading]:
    entries = map(load_run, sorted((shipped("submissions") / PACK.name).glob("*/")))
    runs = [run for run in (*PACK.baselines, *entries) if run.record.style == style]
    return list(map(MentionReader(PACK).read, runs))


def spliced(run: Run, count: int) -> Iterator[str]:
    """Answers as long as the run's, in which each sentence joins halves of two of its sentences.

    The instrument reads a repeated sentence only once, so none comes twice.
    """
    chance, seen = random.Random(0), set()
    sentences = [_SENTENCE_END.split(answer.text.strip()) for answer in run.answers]
    pool = [sentence.split(" ") for answer in sentences for sentence in answer]

    def new_sentence() -> str:
        while True:
            first, second = chance.sample(pool, 2)
            text = " ".join(first[: len(first) // 2] + second[len(second) // 2 :])
            if text not in seen:
                seen.add(text)
                return text

    for _ in range(count):
        yield "\n".join(new_sentence() for _ in chance.choice(sentences))


def mixed_reading(folder: Path, number: int) -> Reading:
    """Each prompt's answers and keywords come from one shipped run. Even numbers are base runs."""
    sources = shipped_readings("chat" if number % 2 else "base")
    chance, first = random.Random(number), sources[0]
    source = {prompt_id: chance.choice(sources) for prompt_id in first.prompt_ids}
    rows = [(row, source[answer.prompt_id]) for row, answer in enumerate(first.run.answers)]
    record = first.run.record.model_copy(update={"model": f"org/{folder.name}"})
    run = Run(folder, record, tuple(each.run.answers[row] for row, each in rows))
    parts = {
        "answers_hash": run.answers_hash,
        "endings_hash": run.endings_hash,
        "answers": tuple(each.mentions.answers[row] for row, each in rows),
        "spreads": {id_: each.mentions.spreads[id_] for id_, each in source.items()},
    }
    return replace(first, run=run, mentions=first.mentions.model_copy(update=parts))


@dataclass(frozen=True)
class Inputs:
    """Each is made when a case first asks for it."""

    size: Size
    folder: Path
    servers: ExitStack

    @property
    def choices(self) -> Choices:
        return Choices(prompts=self.size.prompts, samples=self.size.samples)

    @cached_property
    def answers_file(self) -> Path:
        rows = ({"prompt_id": key[0], "text": text} for key, text in self._answers.items())
        return self._written("answers.jsonl", "\n".join(map(json.dumps, rows)))

    @cached_property
    def endpoint(self) -> str:
        """A server that replies at once, with the answers of the file."""
        texts = {self._plan.request(key).seed: text for key, text in self._answers.items()}

        def reply(body: dict[str, Any]) -> object:
            return completion(texts[body["seed"]]) if body.get("seed") in texts else None

        server = Fake("vllm", reply=reply)
        self.servers.callback(server.close)
        return f"{server.url}/v1"

    @cached_property
    def tiny_model(self) -> Path:
        return Path(tiny.save_model(self.folder / "tiny"))

    @cached_property
    def checkpoints(self) -> Path:
        """A trainer's output folder, with as many checkpoints as this size has runs."""
        for step in range(1, self.size.runs + 1):
            tiny.save_model(self.folder / "training" / f"checkpoint-{step}", seed=step)
        return self.folder / "training"

    def question_file(self, style: str) -> Path:
        """Rows of prompt and text, as `ask` takes them from a base or a chat model."""
        keys = self._plan.keys
        texts = spliced(shipped_readings(style)[0].run, len(keys))
        rows = (
            {"prompt": self._plan.turns(prompt_id)[-1], "text": text}
            for (prompt_id, _), text in zip(keys, texts, strict=True)
        )
        return self._written(f"{style}.jsonl", "\n".join(map(json.dumps, rows)))

    @cached_property
    def short_pack(self) -> Path:
        """A random model never stops, and its answers would take as long to read as a base's."""
        folder = self.pack_copy("short")
        text = (folder / SETTINGS_FILE).read_text()
        limit = "max_new_tokens = {}".format
        usual = PACK.settings.protocol.max_new_tokens
        (folder / SETTINGS_FILE).write_text(text.replace(limit(usual), limit(TINY_MODEL_TOKENS)))
        return folder

    def pack_copy(self, name: str, *without: str) -> Path:
        folder = self.folder / "packs" / name
        if not folder.exists():
            shutil.copytree(PACK.folder, folder, ignore=shutil.ignore_patterns(*without))
        return folder

    def draft_pack(self, name: str) -> Path:
        others = {path.name for path in PACK.folder.iterdir()} - {SETTINGS_FILE}
        return self.pack_copy(name, *others)

    def pack_without_baselines(self, name: str) -> Path:
        return self.pack_copy(name, BASELINES_FOLDER)

    @cached_property
    def own_pack(self) -> Path:
        """With the base runs as its baselines. They have been read, as `eval` leaves them."""
        folder = self.pack_without_baselines("own")
        of_entries = shutil.ignore_patterns(ENTRY_FILE, SCORES_FILE)
        for run in self.runs[::2]:
            shutil.copytree(run, folder / BASELINES_FOLDER / run.name, ignore=of_entries)
        return folder

    @cached_property
    def runs(self) -> list[Path]:
        """Entries, in pairs of a base and a chat model of one family."""
        baselines = MentionReader(PACK).baselines
        for reading in self._readings:
            save_entry(score_reading(reading, baselines, PACK), Entry(), reading.run.folder)
        return [reading.run.folder for reading in self._readings]

    @property
    def submissions(self) -> Path:
        return self.runs[0].parent.parent

    @cached_property
    def suite(self) -> Path:
        rows = (f"[[models]]\nrun = {json.dumps(str(run))}\n" for run in self.runs)
        return self._written("suite.toml", "".join(rows))

    @cached_property
    def counts(self) -> Path:
        rows = [row for reading in self._readings for row in count_rows(reading.counts)]
        return self._written("counts.csv", csv_text(rows))

    @cached_property
    def _readings(self) -> list[Reading]:
        shelf = self.folder / "entries" / PACK.name
        return [
            mixed_reading(shelf / f"Mixed{number // 2}-{('Base', 'Chat')[number % 2]}", number)
            for number in range(self.size.runs)
        ]

    @cached_property
    def _plan(self) -> Plan:
        return make_plan(Origin(model="", backend="", style="chat"), PACK, self.choices)

    @cached_property
    def _answers(self) -> dict[AnswerKey, str]:
        keys = self._plan.keys
        return dict(zip(keys, spliced(load_run(ENTRY), len(keys)), strict=True))

    def _written(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name
