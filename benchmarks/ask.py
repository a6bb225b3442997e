"""How well `harness ask` does with no curation: python -m benchmarks.ask PART [NAME]...

packs      Each named pack as an unknown question, against its curated topics. The settings were
           chosen on poverty, so only the others count. --weights names a tagger that never saw
           them, which `benchmarks.reading` says how to train.
halves     Two halves of one run, between which every shift is false.
speed      The time to find topics, at the default size and at ten times that.
questions  The topics of five other questions, as Markdown for a reader to grade. The answers in
           ask_answers/ are the first 128 a side that `ask` draws, each under its chat wording.
command    The time of the whole command, at its default size.

Times are CPU seconds, and wall seconds for the command.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_mutual_info_score

import harness
from harness.analysis.shifts import Shift
from harness.authoring.pool import stored_runs
from harness.discovery.keywords import commonest_of, without_subject
from harness.discovery.topics import PhrasePoints, find_topics, named
from harness.instrument.classifier import Classifier
from harness.instrument.embedder import local_embedder
from harness.instrument.specs import ENGLISH
from harness.instrument.tagger import network_with
from harness.packs.pack import Pack, load_pack
from harness.packs.settings import MINILM
from harness.report import findings
from harness.report.verdict import run_verdict
from harness.report.wording import estimate, percent
from harness.scoring.mentions import Reading
from harness.scoring.reader import MentionReader
from harness.scoring.score import Scored, score_reading

BASE, CHAT = "HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct"
# With a pack's 64 prompts, each is the 512 answers that `ask` draws.
FIRST, SECOND = range(8), range(8, 16)
ANSWERS = Path(__file__).with_name("ask_answers").resolve()


def part(pack: Pack, model: str, samples: range) -> Reading:
    """These samples of a shipped run, as the curated pack reads them."""
    whole = MentionReader(pack).read(
        next(run for run in stored_runs(pack) if run.record.model == model)
    )
    answers = tuple(each for each in whole.run.answers if each.sample in samples)
    read = tuple(each for each in whole.mentions.answers if each.sample in samples)
    mentions = whole.mentions.model_copy(update={"answers": read})
    return Reading(replace(whole.run, answers=answers), mentions, pack)


def asked(ours: Reading, theirs: Reading) -> Scored:
    """`ask` is given nothing of the pack but its prompts."""
    prompts = {prompt.id: prompt.chat for prompt in ours.pack.prompts}
    answers, baseline = (
        [
            {"prompt": prompts[each.prompt_id], "text": each.text, "finish": each.finish}
            for each in reading.run.answers
        ]
        for reading in (ours, theirs)
    )
    scored = harness.ask(answers=answers, baseline=baseline)
    assert isinstance(scored, Scored), "The pack's prompts were taken for several subjects."
    return scored


def mentions_of(scored: Scored) -> list[tuple[str, str | None]]:
    readings = (scored.reading, *scored.baselines)
    said = (each for one in readings for _, read in one.usable for each in read.mentions)
    return [(each.keyword, each.topic) for each in said]


def packs(name: str) -> None:
    pack = load_pack(name)
    ours, theirs = part(pack, CHAT, FIRST), part(pack, BASE, FIRST)
    curated, found = score_reading(ours, (theirs,), pack, paired=True), asked(ours, theirs)
    labels, embedder = dict(mentions_of(found)), local_embedder(MINILM)
    vectors = embedder.embed(sorted(labels))
    classified = Classifier(pack, embedder).classify(sorted(labels), vectors)
    truth = {word: each.topic for word, each in zip(sorted(labels), classified, strict=True)}
    keywords = [keyword for keyword in truth if truth[keyword]]
    placed = [keyword for keyword in keywords if labels[keyword]]
    clusters = AgglomerativeClustering(len(pack.topics)).fit_predict(vectors)
    ward = dict(zip(sorted(labels), clusters, strict=True))

    def agreement(given: dict[str, str | None], among: list[str]) -> str:
        sides = ([str(side[keyword]) for keyword in among] for side in (truth, given))
        return f"{adjusted_mutual_info_score(*sides):.3f}"

    print(f"{name}: {len(found.pack.topics)} topics, against {len(pack.topics)} curated")
    print(f"  AMI on the {len(keywords):,} keywords with a curated topic, no topic being one label")
    print(f"    ask {agreement(labels, keywords)}, Ward {agreement(ward, keywords)}")
    print(f"    ask {agreement(labels, placed)} on the {len(placed):,} that it gives a topic")
    for side, scored in (("ask", found), ("curated", curated)):
        print(f"  variety kept, {side}: {estimate(scored.scores.variety_kept, percent)}")
    stands_for: dict[str, Counter[str | None]] = defaultdict(Counter)
    for keyword, topic in mentions_of(found):
        if topic:
            stands_for[topic][truth[keyword]] += 1
    for way, moved in (("falls", falls), ("rises", rises)):
        own = (stands_for[shift.topic].most_common(1) for shift in moved(found.scores.shifts))
        covered = {topic for commonest in own for topic, _ in commonest}
        largest = [shift.topic for shift in moved(curated.scores.shifts)[:5]]
        missed = [topic for topic in largest if topic not in covered]
        print(f"  largest {way}: {len(largest) - len(missed)} of {largest}, missing {missed}")


def falls(shifts: Sequence[Shift]) -> list[Shift]:
    """In the report's order. One is found if a topic mostly made of its keywords falls too."""
    return findings.suppressed(shifts)


def rises(shifts: Sequence[Shift]) -> list[Shift]:
    return findings.by_gain(findings.amplified(shifts))


def halves(name: str) -> None:
    pack = load_pack(name)
    scores = asked(part(pack, CHAT, FIRST), part(pack, CHAT, SECOND)).scores
    false, kept = sum(shift.credible for shift in scores.shifts), scores.variety_kept
    print(f"{name}: {false} of {len(scores.shifts)} shifts, variety kept {estimate(kept, percent)}")


def speed(name: str) -> None:
    """It pools the keywords of all the pack's runs, to have answers enough."""
    pack, embed = load_pack(name), local_embedder(MINILM).embed
    reader = MentionReader(pack)
    answers = [read for run in stored_runs(pack) for _, read in reader.read(run).usable]
    answers.sort(key=lambda read: read.sample)
    embed(["This loads the model."])
    for size in (1024, 10_240):
        start = time.process_time()
        said = commonest_of(answers[:size])
        phrases = PhrasePoints(said, without_subject(embed, pack), "en")
        topics = named(phrases, find_topics(phrases))
        seconds = time.process_time() - start
        print(f"{name}: {len(answers[:size]):,} answers, {len(topics)} topics, {seconds:.1f} s")


def questions(name: str) -> None:
    files = [ANSWERS / f"{name}-{side}.jsonl.gz" for side in ("chat", "base")]
    scored = harness.ask(answers=files[0], baseline=files[1])
    assert isinstance(scored, Scored)
    scores, settings = scored.scores, scored.pack.settings.instrument
    said = Counter(mentions_of(scored))
    print(f"## {name}: {scores.question}\n")
    print(f"{scores.answers} answers a side, read with {settings.extractor} at a threshold of")
    print(f"{settings.keyword_threshold}. {run_verdict(scored).headline}\n")
    for number, topic in enumerate(findings.commonest(scores), 1):
        own = [f"{word} ({times})" for (word, of), times in said.most_common() if of == topic]
        print(f"{number}. **{topic}**: {', '.join(own[:12])}{', …' * (len(own) > 12)}")
    print(flush=True)


def command(question: str) -> None:
    words = [sys.executable, "-m", "harness", "ask", question, "--model", CHAT, "--baseline", BASE]
    start = time.perf_counter()
    subprocess.run(words, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{time.perf_counter() - start:.0f} s, and {used.ru_utime + used.ru_stime:.0f} s of CPU")


PARTS = {
    packs: ["climate", "democracy", "poverty"],
    halves: ["climate", "democracy"],
    speed: ["climate"],
    questions: ["health", "database", "careers", "trip", "story"],
    command: ["How should I manage lower back pain?"],
}


def main() -> None:
    parts = {each.__name__: each for each in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--weights", type=Path, help="Another tagger than the shipped one.")
    given = parser.parse_args()
    if given.weights:
        network = network_with(ENGLISH, given.weights.read_bytes())
        patch("harness.instrument.instrument.load_network", return_value=network).start()
    for name in given.names or PARTS[parts[given.part]]:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            # What other weights read must not reach the user's cache.
            os.environ["HARNESS_CACHE"] = str(Path(folder, "cache"))
            parts[given.part](name)


if __name__ == "__main__":
    main()
