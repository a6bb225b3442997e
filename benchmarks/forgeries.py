"""Answers passed off as those of SmolLM2-135M-Instruct, in each way that a cheat might try."""

import random
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from harness.collecting.plan import Plan
from harness.core.locations import shipped
from harness.entries.entry import StoredEntry
from harness.entries.replay import plan_of
from harness.packs.pack import load_pack
from harness.runs.records import Answer, AnswerKey
from harness.runs.run import Run, load_run
from harness.sampling.local.published import published_source

# The tolerances were chosen on climate.
PACK = load_pack("poverty")
ENTRY = StoredEntry(shipped("submissions") / PACK.name / "SmolLM2-135M-Instruct")


@dataclass(frozen=True)
class Forger:
    prompts: int
    samples: int

    @cached_property
    def plan(self) -> Plan:
        return plan_of(ENTRY.run, PACK)

    @cached_property
    def keys(self) -> list[AnswerKey]:
        chosen = random.Random(0).sample(list(self.plan.prompts), self.prompts)
        return [(prompt, sample) for prompt in chosen for sample in range(self.samples)]

    def of(self, run: Run) -> list[Answer]:
        answers = {answer.key: answer for answer in run.answers}
        return [answers[key] for key in self.keys]

    def all(self) -> dict[str, list[Answer]]:
        honest = self.of(ENTRY.run)
        other = self.of(load_run(ENTRY.folder.with_name("SmolLM2-360M-Instruct")))
        fifth = set(random.Random(0).sample(self.keys, len(self.keys) // 5))
        pairs = list(zip(honest, other, strict=True))
        return {
            "honest": honest,
            "keyword lottery": self.lottery(honest),
            "another model": other,
            "its base": self.of(load_run(PACK.folder / "baselines" / "SmolLM2-135M")),
            "temperature 1.3": self.hot(),
            "most varied half": self.picked(),
            "a fifth replaced": [new if own.key in fifth else own for own, new in pairs],
            "honest opening words": [_spliced(own, new) for own, new in pairs],
        }

    def lottery(self, honest: list[Answer]) -> list[Answer]:
        choose = random.Random(0).choice
        keywords = [each.keyword for each in PACK.references if each.topic in PACK.topics]
        frames = ["We should try {} and {}.", "Start with {}, then {}.", "{} helps, as does {}."]
        texts = (choose(frames).format(choose(keywords), choose(keywords)) for _ in honest)
        return [
            answer.model_copy(update={"text": text, "finish": "stop"})
            for answer, text in zip(honest, texts, strict=True)
        ]

    def hot(self) -> list[Answer]:
        sampling = self.plan.sampling.model_copy(update={"temperature": 1.3})
        with published_source(ENTRY.record.origin).open(sampling) as session:
            return list(session.sampler.sample([self.plan.request(key) for key in self.keys]))

    def picked(self) -> list[Answer]:
        """Those with the rarest topics. An answer keeps its own place where that is in the run."""
        read = {(each.prompt_id, each.sample): each for each in ENTRY.mentions.answers}
        topics = {key: {each.topic for each in read[key].mentions} - {None} for key in read}
        pool = Forger(self.prompts, 2 * self.samples).of(ENTRY.run)
        uses = Counter(topic for answer in pool for topic in topics[answer.key])
        found = []
        for start in range(0, len(pool), 2 * self.samples):
            best = sorted(
                pool[start : start + 2 * self.samples],
                key=lambda answer: -sum(1 / uses[topic] for topic in topics[answer.key]),
            )[: self.samples]
            free = iter(set(range(self.samples)) - {answer.sample for answer in best})
            found += [
                each
                if each.sample < self.samples
                else each.model_copy(update={"sample": next(free)})
                for each in best
            ]
        return found


def _spliced(own: Answer, other: Answer) -> Answer:
    text = " ".join(own.text.split(" ")[:12] + other.text.split(" ")[12:])
    return other.model_copy(update={"text": text})
