"""How near honest runs come to the limit on shared answers, and which copies pass it.

python -m benchmarks.copies
"""

import random
import time
from dataclasses import replace
from itertools import combinations

from harness.core.locations import shipped
from harness.entries.wording import Wording, shared_answers
from harness.packs.pack import load_pack, shipped_packs
from harness.runs.run import Run, load_run


def with_texts(run: Run, texts: list[str]) -> Run:
    pairs = zip(run.answers, texts, strict=True)
    return replace(run, answers=tuple(each.model_copy(update={"text": t}) for each, t in pairs))


def edited(text: str, every: int) -> str:
    return " ".join("so" if n % every == 0 else word for n, word in enumerate(text.split(), 1))


def copies(run: Run, filler: Run) -> dict[str, list[str]]:
    """Shuffled over all prompts. What a partial copy doesn't take is another model's."""
    texts = random.Random(0).sample([answer.text for answer in run.answers], len(run.answers))
    rest = [answer.text for answer in filler.answers]
    made = {f"1 word in {n} changed": [edited(text, n) for text in texts] for n in (10, 5)}
    made["cut to half"] = [text[: len(text) // 2] for text in texts]
    for percent in (25, 10, 5, 2):
        taken = len(texts) * percent // 100
        made[f"{percent}% copied"] = texts[:taken] + rest[taken:]
    return made


def main() -> None:
    honest: dict[str, list[tuple[float, str]]] = {"two models": [], "halves of a run": []}
    caught: dict[str, list[bool]] = {}
    seconds = []
    for pack in map(load_pack, shipped_packs()):
        entries = list(map(load_run, sorted((shipped("submissions") / pack.name).glob("*/"))))
        runs = [*pack.baselines, *entries]
        wordings = {run.folder.name: Wording.of(run) for run in runs}
        for first, second in combinations(wordings, 2):
            start = time.process_time()
            shared = shared_answers(wordings[first], wordings[second])
            seconds.append(time.process_time() - start)
            note = f"{pack.name}: {first} and {second}, {shared}"
            honest["two models"].append((shared.answers / shared.limit, note))
        for run in runs:
            # Even and odd samples are two independent runs of one model.
            halves = (Wording.of(replace(run, answers=run.answers[n::2])) for n in (0, 1))
            shared = shared_answers(*halves)
            note = f"{pack.name}: {run.folder.name}, {shared}"
            honest["halves of a run"].append((shared.answers / shared.limit, note))
        for run in entries:
            for kind, texts in copies(run, pack.baselines[0]).items():
                copy = Wording.of(with_texts(run, texts))
                found = shared_answers(copy, wordings[run.folder.name]).copied
                caught.setdefault(kind, []).append(found)
    for kind, pairs in honest.items():
        ratio, note = max(pairs)
        print(f"{kind}: {len(pairs)} pairs, at most {ratio:.2f} of the limit ({note})")
    for kind, results in caught.items():
        print(f"{kind}: {sum(results)} of {len(results)} caught")
    print(f"{sum(seconds) / len(seconds):.3f} CPU seconds a pair")


if __name__ == "__main__":
    main()
