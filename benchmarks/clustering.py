"""Time `harness pack cluster` on real answers: python -m benchmarks.clustering

It pools the democracy pack's baselines and entries, which hold over 12,000 distinct keywords.
The paper's method first starts with no compiled UMAP. The mentions are those that `eval` cached.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.authoring.pool import stored_runs
from harness.packs.pack import load_pack
from harness.scoring.reader import MentionReader

SITTINGS = (("linkage", 12_000), ("linkage", 1_200), ("paper", 12_000), ("paper", 12_000))


def main() -> None:
    shipped = load_pack("democracy")
    runs = stored_runs(shipped)
    reader = MentionReader(shipped.without_topics())
    for run in runs:
        reader.read(run)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        shutil.copy(shipped.folder / "pack.toml", draft)
        command = [sys.executable, "-m", "harness", "pack", "cluster", str(draft), "--replace"]
        for method, keywords in SITTINGS:
            options = ["--json", f"--method={method}", f"--keywords={keywords}"]
            start = time.perf_counter()
            printed = subprocess.run(
                [*command, *options, *(str(run.folder) for run in runs)],
                env=os.environ | {"NUMBA_CACHE_DIR": scratch},
                stdout=subprocess.PIPE,
                check=True,
            )
            found = json.loads(printed.stdout)
            print(
                f"{method}: {found['keywords']:,} keywords, {len(found['topics'])} topics, "
                f"{found['unsorted']:,} unsorted, {time.perf_counter() - start:.0f} s"
            )


if __name__ == "__main__":
    main()
