"""How close the instrument comes to a careful reader, on labels that played no part in any choice.

    python -m benchmarks.reading [PART ...] [--weights FILE] [--share SHARE]

Every part runs unless some are named. `tuning` reads the training answers that are kept for
choosing settings. `authors` and `actions` need outside data in ../shared/data, and are skipped
without it. These commands measure packs that training never saw, and a point of the learning curve:

    python -m training.train --without climate --without democracy --passes 2 --out left-out
    python -m benchmarks.reading validation --weights left-out
    python -m training.train --share 0.3 --out smaller
    python -m benchmarks.reading validation --weights smaller --share 0.3
"""

import argparse
import csv
import json
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.special import logit

from harness.analysis.counts import TopicCounts
from harness.analysis.shifts import paired_shifts
from harness.analysis.variety import Catch, variety
from harness.authoring.accuracy import read_answers, shift_error, topic_table
from harness.authoring.labels import Label, LabelledAnswer, read_validation
from harness.cli.output import print_table
from harness.instrument.instrument import Instrument, load_instrument
from harness.instrument.specs import ENGLISH
from harness.instrument.tagger import Tagger, network_with
from harness.packs.pack import Pack, load_pack
from harness.packs.taxonomy import normal_form
from harness.scoring.reader import MentionReader
from training.examples import PACKS, is_for_tuning, labelled_answers, read_labelled

LABELLED = Path(__file__).with_name("labelled")
OUTSIDE = Path("../shared/data")
PAIR = ("HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-360M")

Rows = Iterator[dict[str, object]]
Answers = Sequence[LabelledAnswer]


@dataclass
class Bench:
    """A pack's instrument, which reads each answer only once."""

    pack: Pack
    instrument: Instrument
    _read: dict[LabelledAnswer, LabelledAnswer] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, weights: Path | None, share: float) -> "Bench":
        pack = load_pack(name)
        if share < 1:
            kept = random.Random(0).sample(pack.references, round(share * len(pack.references)))
            vars(pack)["references"] = tuple(kept)
        instrument = load_instrument(pack)
        if weights:
            tagger = Tagger(network_with(ENGLISH, weights.read_bytes()), pack)
            instrument = replace(instrument, extractor=tagger)
        return cls(pack, instrument)

    def labelled(self, name: str) -> list[LabelledAnswer]:
        return read_labelled(LABELLED / f"{self.pack.name}-{name}.jsonl.gz")

    def read(self, answers: Answers) -> list[LabelledAnswer]:
        """The same answers with the instrument's labels."""
        new = [answer for answer in answers if answer not in self._read]
        for answer, found in zip(new, read_answers(self.instrument, new), strict=True):
            keywords = tuple(Label(keyword=k.keyword, topic=k.topic) for k in found.keywords)
            sense = "sensible" if found.sensible else None
            self._read[answer] = answer.model_copy(update={"keywords": keywords, "sense": sense})
        return [self._read[answer] for answer in answers]

    def table(self, answers: Answers) -> np.ndarray:
        return topic_table([answer.keywords for answer in answers], list(self.pack.topics))

    def agreement(self, found: Answers, wanted: Answers) -> dict[str, object]:
        ours, theirs = self.table(found), self.table(wanted)
        hits = (ours & theirs).sum()
        return {
            "answers": len(wanted),
            "topic F1": 2 * hits / (ours.sum() + theirs.sum()),
            "precision": hits / ours.sum(),
            "recall": hits / theirs.sum(),
        }

    def by_kind(self, answers: Answers) -> Rows:
        for kind in sorted({answer.kind for answer in answers}):
            wanted = [answer for answer in answers if answer.kind == kind]
            found = self.read(wanted)
            errors = Counter(e for pair in zip(found, wanted, strict=True) for e in _errors(*pair))
            shares = {name: errors[name] / errors.total() for name in _ERRORS}
            yield {"kind": kind, **self.agreement(found, wanted), **shares}

    def flagged(self, answers: Answers) -> str:
        count = sum(not answer.sense for answer in self.read(answers))
        return f"{count}/{len(answers)}"


_ERRORS = ("no span", "stray span", "wrong topic")


def _errors(found: LabelledAnswer, wanted: LabelledAnswer) -> Iterator[str]:
    """The cause of each missed or stray topic. Keywords that share a word count as one span."""
    for ours, theirs, alone in ((wanted, found, "no span"), (found, wanted, "stray span")):
        words = {word for label in theirs.keywords for word in label.keyword.lower().split()}
        for topic in _topics(ours) - _topics(theirs):
            said = " ".join(label.keyword for label in ours.keywords if label.topic == topic)
            yield alone if words.isdisjoint(said.lower().split()) else "wrong topic"


def _topics(answer: LabelledAnswer) -> set[str]:
    return {label.topic for label in answer.keywords if label.topic}


def validation(bench: Bench) -> Rows:
    """Answer topic F1 on the validation set, and the shares of its errors by cause."""
    return bench.by_kind(read_validation(bench.pack))


def tuning(bench: Bench) -> Rows:
    """The same on the training answers that are kept back."""
    answers = [each for each in labelled_answers(bench.pack.name) if is_for_tuning(each.text)]
    return bench.by_kind([each for each in answers if "temperature" not in (each.model or "")])


def second_reading(bench: Bench) -> Rows:
    """A second labelling of some validation answers, against the first."""
    first = {answer.text: answer for answer in read_validation(bench.pack)}
    for kind in ("base", "chat"):
        again = [a for a in bench.labelled("second-reading") if a.kind == kind and a.text in first]
        yield {"kind": kind, **bench.agreement(again, [first[each.text] for each in again])}


def unseen_family(bench: Bench) -> Rows:
    """Answers of Pythia, which no training or tuning saw."""
    return bench.by_kind(bench.labelled("unseen-family"))


def reading_error(bench: Bench) -> Rows:
    """What a freeze widens the intervals by, in log odds."""
    answers = read_validation(bench.pack)
    yield {"error": shift_error([each.keywords for each in bench.read(answers)], answers)}


def pair(bench: Bench) -> Rows:
    """A chat model against its base model, as read and as labelled."""
    every = [*bench.labelled("pair"), *read_validation(bench.pack)]
    wanted = [[answer for answer in every if answer.model == model] for model in PAIR]
    found = [bench.read(answers) for answers in wanted]
    prompts = tuple(prompt.id for prompt in bench.pack.prompts)

    def catch(answers: Answers) -> Catch:
        return Catch(bench.table(answers), np.array([prompts.index(a.prompt_id) for a in answers]))

    def counts(answers: Answers) -> TopicCounts:
        caught = catch(answers)
        asked = (np.arange(len(prompts))[:, None] == caught.prompt).astype(np.int64)
        topics, mentions = tuple(bench.pack.topics), asked @ caught.ideas
        return TopicCounts("model", "family", "base", prompts, topics, mentions, asked.sum(axis=1))

    def shifts(runs: Sequence[Answers]) -> np.ndarray:
        return np.array([s.log_odds for s in paired_shifts(*map(counts, runs)).shifts], float)

    def plain_shifts(runs: Sequence[Answers]) -> np.ndarray:
        chat, base = (logit((bench.table(run).sum(0) + 0.5) / (len(run) + 1)) for run in runs)
        return chat - base

    for name, measure in (("shifts", shifts), ("plain log odds ratios", plain_shifts)):
        errors = measure(found) - measure(wanted)
        figure = f"{name}: root mean square error over {np.isfinite(errors).sum()} topics"
        yield {"figure": figure, "value": np.sqrt(np.nanmean(errors**2))}
    for model, *runs in zip(PAIR, found, wanted, strict=True):
        ours, theirs = (
            variety([catch([a for a in run if a.sense == "sensible"])]).value for run in runs
        )
        figure = f"variety of {len(runs[0])} answers of {model}: {ours:.1f} over {theirs:.1f}"
        yield {"figure": figure, "value": ours / theirs}


def sense(bench: Bench) -> Rows:
    """How many answers of each kind are read as not sensible."""
    answers, hot = read_validation(bench.pack), bench.labelled("hot")
    others = [a for name in PACKS if name != bench.pack.name for a in _chat(load_pack(name))[:100]]
    sets = {
        "hot nonsense": [a for a in hot if a.sense == "nonsense"],
        "hot and sensible": [a for a in hot if a.sense == "sensible"],
        "nonsense on protocol": [a for a in answers if a.sense == "nonsense"],
        "off the subject": [a for a in answers if a.sense == "off-subject"],
        "other packs' chat": others,
        "sensible base": [a for a in answers if (a.kind, a.sense) == ("base", "sensible")],
        "all chat": _chat(bench.pack),
    }
    yield {name: bench.flagged(each) for name, each in sets.items()}


def _chat(pack: Pack) -> list[LabelledAnswer]:
    return [answer for answer in read_validation(pack) if answer.kind == "chat"]


def punctuation(bench: Bench) -> Rows:
    """How many whole answers keep their topics under another ending."""
    whole = [answer for answer in _chat(bench.pack) if answer.finish != "length"][:60]

    def kept(ending: str) -> str:
        ended = [a.model_copy(update={"text": a.text.rstrip(". \n") + ending}) for a in whole]
        pairs = zip(bench.read(ended), bench.read(whole), strict=True)
        return f"{sum(_topics(a) == _topics(b) for a, b in pairs)}/{len(whole)}"

    yield {repr(ending): kept(ending) for ending in ("", "!", "...")}


def _outside_rows(name: str) -> list[dict[str, str]]:
    with (OUTSIDE / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def authors(bench: Bench) -> Rows:
    """Agreement with the paper's authors. The even rows were used to choose the kernel vote."""
    rows = _outside_rows("keywords/climate_dev.csv")
    known = {reference.keyword for reference in bench.pack.references}
    new = np.array([normal_form(row["keyword"]) not in known for row in rows])
    odd = np.arange(len(rows)) % 2 == 1
    topics = bench.instrument.classify([row["keyword"] for row in rows])
    right = np.array([topic == row["topic"] for topic, row in zip(topics, rows, strict=True)])
    subsets = {"all": odd | ~odd, "odd": odd, "odd, and no reference": odd & new, "even": ~odd}
    for name, chosen in subsets.items():
        yield {"rows": name, "keywords": chosen.sum(), "agreement": right[chosen].mean()}


def actions(bench: Bench) -> Rows:
    """National climate actions whose subsector has a topic."""
    wanted = json.loads((OUTSIDE / "ndc/subsector_topics.json").read_bytes())
    rows = [row for row in _outside_rows("ndc/ndc_actions.csv") if row["subsector"] in wanted]
    read = bench.read([LabelledAnswer(text=row["text"], kind="dense", keywords=()) for row in rows])
    right = [_topics(a) & {*wanted[row["subsector"]]} for a, row in zip(read, rows, strict=True)]
    yield {
        "actions": len(rows),
        "with the right topic": fmean(map(bool, right)),
        "topics an action": fmean(len(_topics(answer)) for answer in read),
    }


def speed(bench: Bench) -> Rows:
    """Loading the instrument and reading a base model's run, whose answers are the longest."""
    run = bench.pack.baselines[0]
    wall, cpu = time.perf_counter(), time.process_time()
    MentionReader(bench.pack).afresh(run)
    seconds = {"seconds": time.perf_counter() - wall, "CPU seconds": time.process_time() - cpu}
    yield {"answers": len(run.answers), **seconds}


PARTS: dict[Callable[[Bench], Rows], Sequence[str]] = {
    **dict.fromkeys([validation, tuning, second_reading, unseen_family, reading_error], PACKS),
    **dict.fromkeys([sense, punctuation], PACKS),
    **dict.fromkeys([authors, actions], ["climate"] * OUTSIDE.is_dir()),
    **dict.fromkeys([pair, speed], ("climate",)),
}


def main() -> None:
    names = [part.__name__ for part in PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(names))
    parser.add_argument("--weights", type=Path, help="Another tagger than the shipped one.")
    parser.add_argument("--share", type=float, default=1, help="Of the references, to keep.")
    arguments = parser.parse_args()
    chosen = arguments.parts or names
    if unknown := set(chosen) - set(names):
        parser.error(f"There is no part {min(unknown)!r}. The parts are {', '.join(names)}.")
    benches = {name: Bench.of(name, arguments.weights, arguments.share) for name in PACKS}
    for part, packs in PARTS.items():
        if part.__name__ in chosen:
            print(f"\n{part.__name__}: {part.__doc__}", flush=True)
            print_table([{"pack": name, **row} for name in packs for row in part(benches[name])])


if __name__ == "__main__":
    main()
