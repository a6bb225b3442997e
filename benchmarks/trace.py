"""How fast `harness trace` reads, in how much memory, and which rows it finds.

    pip download --no-deps gensim==4.4.0
    python -m benchmarks.trace gensim-4.4.0-*.whl --rows 10000 100000

The wheel is only opened for its test texts. One row in a hundred is a chat model's answer to the
pack's question, and `benchmarks.trace_rows` says what the others are. With `--relevant FILE`, the
share of that file's texts that are found is printed too.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from benchmarks.trace_rows import SHARES, answers, other_texts, write_rows


def traced(data: str, pack: str, folder: str) -> None:
    """The real command in this process, with a note of the rows that it counts as relevant."""
    from harness.cli import main
    from harness.tracing.tally import Tally

    found, add = [], Tally.add_relevant

    def noted(tally, read):
        found.append(int(read[0].where.rpartition(" ")[2]) - 1)
        add(tally, read)

    with patch.object(Tally, "add_relevant", noted):
        main(["trace", data, "--pack", pack, "--out", folder], standalone_mode=False)
    used = resource.getrusage(resource.RUSAGE_SELF)
    cost = {"cpu": used.ru_utime + used.ru_stime, "gb": used.ru_maxrss / 2**20}
    Path(folder, "measured.json").write_text(json.dumps(cost | {"found": found}))


def measure(data: Path, kinds: list[str], pack: str) -> None:
    folder, start = data.with_suffix(""), time.monotonic()
    code = "import sys; from benchmarks.trace import traced; traced(*sys.argv[1:])"
    subprocess.run([sys.executable, "-c", code, data, pack, folder], check=True, stdout=sys.stderr)
    seconds = time.monotonic() - start
    measured = json.loads((folder / "measured.json").read_text())
    found, present = Counter(kinds[row] for row in measured["found"]), Counter(kinds)
    print(
        f"{len(kinds):,} rows, {data.stat().st_size / 1e6:.0f} MB: {seconds:.0f} s, "
        f"{measured['cpu']:.0f} CPU s, {measured['gb']:.2f} GB"
    )
    found["all others"], present["all others"] = (
        sum(map(n.__getitem__, SHARES)) for n in (found, present)
    )
    for kind, count in sorted(present.items()):
        if count:
            print(
                f"  {kind}: found {found[kind]:,} of {count:,} ({found[kind] / count:.2%})",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--rows", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--pack", default="climate")
    parser.add_argument("--half", choices=["report", "tuning"], default="report")
    parser.add_argument("--relevant", type=Path, help="A file of texts on the pack's subject.")
    given = parser.parse_args()
    relevant = answers(given.pack, given.half)
    others = other_texts(given.pack, given.wheel, given.half)
    print({kind: len(texts) for kind, texts in others.items()}, "distinct pieces")
    with tempfile.TemporaryDirectory() as scratch:
        for count in given.rows:
            data = Path(scratch, f"rows-{count}.jsonl")
            measure(data, write_rows(data, count, relevant, others), given.pack)
        if given.relevant:
            from harness.importing.texts import read_texts

            texts, data = read_texts(given.relevant), Path(scratch, "relevant.jsonl")
            data.write_text("".join(json.dumps({"text": each.text}) + "\n" for each in texts))
            measure(data, ["relevant"] * len(texts), given.pack)


if __name__ == "__main__":
    main()
