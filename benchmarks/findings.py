"""The paper's findings, looked for in each shipped model that has its own base among the baselines.

python -m benchmarks.findings
"""

from harness.core.files import read_record
from harness.core.locations import shipped
from harness.entries.entry import ENTRY_FILE, Entry
from harness.packs.pack import load_pack
from harness.report.measures import VARIETY_KEPT
from harness.runs.run import load_run
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_run

TOPICS = {
    "climate": [
        "renewable energy",
        "socio-political approaches",
        "alternative economic system",
        "nuclear",
    ],
    "poverty": ["universal basic income", "job-training", "landlordship reform", "pension"],
    "democracy": ["transparency", "accountability", "revolution or another system", "religion"],
}


def main() -> None:
    for name, topics in TOPICS.items():
        reader = MentionReader(load_pack(name))
        bases = {run.record.model: run for run in reader.pack.baselines}
        columns = {}
        for path in sorted((shipped("submissions") / name).glob(f"*/{ENTRY_FILE}")):
            if not (base := bases.get(read_record(Entry, path).base)):
                continue
            scores = score_run(load_run(path.parent), reader, base).scores
            shifts = {shift.topic: shift for shift in scores.shifts}
            column = columns[base.folder.name] = {
                "Variety": f"{scores.baseline.variety:.1f} → {scores.variety.value:.1f}",
                "Variety kept": VARIETY_KEPT.text(scores),
                "Spread": f"{scores.baseline.spread:.3f} → {scores.spread.value:.3f}",
                "Median shift": f"{scores.level.value:+.2f}",
            }
            for topic in topics:
                shift = shifts[topic]
                rates = f"{shift.baseline_rate:.1%} → {shift.rate:.1%}"
                marked = f"**{rates}**" if shift.credible else rates
                column[topic] = marked + " †" * shift.relative.excludes_zero
        print(f"| {name} | {' | '.join(columns)} |\n{'| --- ' * (len(columns) + 1)}|")
        for row in next(iter(columns.values()), ()):
            print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")
        print()


if __name__ == "__main__":
    main()
