"""Every command and the Python API on small, usual and large inputs, each in a fresh process.

    python -m benchmarks.commands [--only PATTERN]... [--sizes SIZE]... [--costly]

Results are appended to a file as they finish, and the table shows the latest of each. It needs
Linux, and the dev and authoring extras.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import click
import psutil

from benchmarks import commands_meter
from benchmarks.commands_cases import EVERY, GROUPS, Case
from benchmarks.commands_inputs import SIZES, Inputs

Result = dict[str, Any]
BY_NAME = {case.name: case for cases in GROUPS.values() for case in cases}
_QUIET_CORES = 0.2


def others_cpu_seconds() -> float:
    """Of all but this process, which is also the endpoint's server."""
    used = psutil.cpu_times()
    return float(used.user + used.nice + used.system) - time.process_time()


def measure(case: Case, inputs: Inputs, done: set[str]) -> Result:
    if case.after and case.after not in done:
        measure(BY_NAME[case.after], inputs, done)
    words = [sys.executable, "-I", commands_meter.__file__, case.copies, *case.words(inputs)]
    before = others_cpu_seconds()
    ended = subprocess.run(
        list(map(str, words)),
        cwd=inputs.folder,
        env=os.environ | {"HARNESS_CACHE": str(inputs.folder / "cache")},
        capture_output=True,
        text=True,
        check=True,
    )
    done.add(case.name)
    cost = json.loads(ended.stdout)
    cost["other_cores"] = (others_cpu_seconds() - before - cost["cpu_seconds"]) / cost["seconds"]
    failed = cost.pop("status") != case.status or "Traceback" in ended.stderr
    error = {"error": ended.stderr[-500:]} if failed else {}
    return {"case": case.name, "size": inputs.size.name, **cost, **error}


def cell(case: Case, size: str, result: Result | None) -> str:
    if result is None:
        return "not run" if size in case.sizes else ""
    if "error" in result:
        return "failed"
    seconds = [result["seconds"], result["cpu_seconds"]]
    shown = [f"{each:.{1 if each < 10 else 0}f}" for each in seconds]
    shown[0] += "†" if result["other_cores"] > _QUIET_CORES and seconds[0] > 1 else ""
    return " / ".join([*shown, f"{result['megabytes'] / 1000:.2f}"])


def row(case: Case, latest: dict[tuple[str, str], Result]) -> str:
    found = [latest.get((case.name, size)) for size in EVERY]
    _, usual, large = (each and "error" not in each and each["cpu_seconds"] for each in found)
    growth = f"{large / usual:.1f}" if usual and large else ""
    cells = [cell(case, size, each) for size, each in zip(EVERY, found, strict=True)]
    command, comma, note = case.name.partition(", ")
    return f"| `{command}`{comma}{note} | {' | '.join(cells)} | {growth} |"


def tables(results: list[Result]) -> Iterator[str]:
    latest = {(each["case"], each["size"]): each for each in results}
    yield f"Seconds / CPU seconds / peak GB. † Other processes took over {_QUIET_CORES} cores."
    for title, cases in GROUPS.items():
        yield f"\n| {title} | Small | Usual | Large | Growth |\n{'| --- ' * 5}|"
        yield from (row(case, latest) for case in cases)


@click.command(help=__doc__)
@click.option(
    "--only", multiple=True, default=["*"], help="A case's name, or a pattern such as 'pack *'."
)
@click.option("--sizes", multiple=True, type=click.Choice(EVERY), default=EVERY)
@click.option("--costly", is_flag=True, help="Also the sizes that repeat another case's work.")
@click.option("--results", type=Path, default="runs/commands.jsonl", show_default=True)
def main(only: tuple[str, ...], sizes: tuple[str, ...], costly: bool, results: Path) -> None:
    cases = [case for name, case in BY_NAME.items() if any(map(partial(fnmatchcase, name), only))]
    if not cases:
        raise click.UsageError(f"--only matches none of: {'; '.join(BY_NAME)}.")
    results.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        log = stack.enter_context(results.open("a", buffering=1))
        worlds: list[tuple[Inputs, set[str]]] = [
            (Inputs(size, Path(stack.enter_context(tempfile.TemporaryDirectory())), stack), set())
            for size in SIZES
            if size.name in sizes
        ]
        for case in cases:
            for inputs, done in worlds:
                size = inputs.size.name
                if size in case.sizes and (costly or size not in case.costly):
                    result = measure(case, inputs, done)
                    print(json.dumps(result), file=log)
                    said = f"{case.name}, {size}: {cell(case, size, result)}"
                    click.echo(f"{said} {result.get('error', '')}", err=True)
    print(*tables(list(map(json.loads, results.read_text().splitlines()))), sep="\n")


if __name__ == "__main__":
    main()
