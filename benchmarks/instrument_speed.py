"""Seconds to score a run, how they grow with its size, and KeyBERT's on the same answers.

    python -m benchmarks.instrument_speed RUN [--keybert-answers N]

Use a full run of a base model, whose answers are the longest, and a frozen pack. Needs keybert.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.packs.pack import load_pack
from harness.runs.run import Run, load_run
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_run


@contextmanager
def timed(name: str, seconds: dict[str, float]) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    seconds[name] = time.perf_counter() - wall
    print(f"{name}: {seconds[name]:.1f} s ({time.process_time() - cpu:.1f} CPU s)", flush=True)


def score_afresh(run: Run, reader: MentionReader) -> None:
    reader.afresh(run)
    score_run(run, reader)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--keybert-answers", type=int, default=320)
    arguments = parser.parse_args()
    run = load_run(arguments.run)
    reader = MentionReader(load_pack(run.record.pack))
    tenth = replace(run, answers=run.answers[::10])
    seconds: dict[str, float] = {}

    with timed("load", seconds):
        reader.instrument.read(["We need a carbon tax."])
    whole, part = (f"score {len(each.answers):,} answers" for each in (run, tenth))
    with timed(whole, seconds):
        score_afresh(run, reader)
    with timed(part, seconds):
        score_afresh(tenth, reader)
    print(f"load and {whole}: {seconds['load'] + seconds[whole]:.1f} s")
    print(f"ten times the answers: {seconds[whole] / seconds[part]:.1f} times the time")

    from keybert import KeyBERT
    from sentence_transformers import SentenceTransformer

    name, _, revision = reader.pack.settings.instrument.embedder.partition("@")
    keybert = KeyBERT(SentenceTransformer(name, revision=revision or None, device="cpu"))
    step = max(1, len(run.answers) // arguments.keybert_answers)
    texts = [answer.text for answer in run.answers[::step]]
    print(f"on {len(texts):,} answers:")
    with timed("the instrument", seconds):
        reader.instrument.read(texts)
    with timed("KeyBERT, 1 to 4 words", seconds):
        keybert.extract_keywords(texts, keyphrase_ngram_range=(1, 4))
    print(f"speed-up: {seconds['KeyBERT, 1 to 4 words'] / seconds['the instrument']:.1f}")


if __name__ == "__main__":
    main()
