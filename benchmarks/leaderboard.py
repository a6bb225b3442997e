"""The leaderboard with 500 generated entries, timed in real Chromium.

    python -m benchmarks.leaderboard

The entries are the shipped climate ones with their figures jittered. They live in a temporary
folder, and are no model's results.
"""

import json
import os
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import click
import psutil
from playwright.sync_api import Browser, Page

from harness.core.files import write_record
from harness.core.locations import shipped
from harness.entries.entry import load_entry
from harness.entries.ledger import DEFAULT_LEDGER, Ledger, LedgerFile
from tests.browser import chromium, served

PACK = "climate"
CATEGORIES = ("post-trained", "large", "leading", "specialised")
REPEATS = 5
FILTER = ".st-key-control-category"
ROWS = "[...document.querySelectorAll('tr[data-model]')]"


def generate(root: Path, count: int) -> None:
    chance = random.Random(0)
    originals = [
        shutil.copytree(folder, root / "originals" / folder.name)
        for folder in sorted((shipped("submissions") / PACK).iterdir())
    ]
    ledger, lines = Ledger(root / DEFAULT_LEDGER), {}
    for number in range(count):
        original, family = originals[number % len(originals)], number % 60
        model = f"org-{family % 25}/Generated{family}-{number}"
        folder = root / "submissions" / PACK / f"generated-{number}"
        folder.mkdir(parents=True)
        for path in original.glob("*.gz"):
            os.link(path, folder / path.name)
        files = {path.name: json.loads(path.read_text()) for path in original.glob("*.json")}
        files["run.json"]["model"] = files["scores.json"]["model"] = model
        files["entry.json"] |= {
            "organisation": model.partition("/")[0],
            "family": f"Generated{family}",
            "category": chance.choice(CATEGORIES),
            "billions": chance.choice([0.5, 3, 8, 70, 400]),
        }
        jitter(files["scores.json"], chance)
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content, indent=2))
        if number % 5:  # The rest are self-reported.
            lines[model] = ledger.line(load_entry(folder)).model_copy(update={"reproduced": True})
    write_record(ledger.path, LedgerFile(entries=lines))


def jitter(scores: dict[str, Any], chance: random.Random) -> None:
    factor = chance.uniform(0.85, 1.05)
    for measure in ("variety", "variety_kept", "spread", "retention", "spread_by_prompt"):
        scores[measure] = {key: value * factor for key, value in scores[measure].items()}
    for shift in scores["shifts"]:
        shift["rate"] = min(1, shift["rate"] * chance.lognormvariate(0, 0.3))
        scores["win_rates"][shift["topic"]] = shift["rate"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the server, the browser and their driver."""

    @classmethod
    def so_far(cls) -> "Cost":
        cpu = 0.0
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                cpu += sum(child.cpu_times()[:4])
        return cls(time.perf_counter(), cpu)

    def since(self) -> "Cost":
        return Cost(*(now - then for now, then in zip(Cost.so_far(), self, strict=True)))


def timed(page: Page, act: Callable[[], object], shown: str) -> Cost:
    """From the act until `shown` is true of the page, and the next frame is drawn."""
    start = Cost.so_far()
    act()
    page.wait_for_function(f"() => {shown}")
    page.evaluate("() => new Promise(requestAnimationFrame)")
    return start.since()


def first_page(page: Page, address: str) -> Cost:
    """Until the table and the filters are both there."""
    ready = f"{ROWS}.length === 50 && document.querySelector('{FILTER} input')"
    return timed(page, partial(page.goto, f"{address}/?pack={PACK}", wait_until="commit"), ready)


def filters(page: Page) -> Iterator[Cost]:
    for category in (*CATEGORIES[1:], *CATEGORIES[1:3]):
        page.locator(f"{FILTER} input").click()
        option = page.get_by_role("option", name=category, exact=True)
        option.hover()
        page.wait_for_timeout(300)
        yield timed(
            page, option.click, f"{ROWS}.every(row => row.innerText.includes('{category}'))"
        )


def searches(page: Page) -> Iterator[Cost]:
    """From the last key, so with the pause that waits for more typing."""
    for number in range(11, 11 + REPEATS):
        word = f"Generated{number}-"
        found = f"{ROWS}.length && {ROWS}.every(row => row.innerText.includes('{word}'))"
        yield timed(page, partial(page.get_by_label("Search").fill, word), found)


def other_pages(page: Page) -> Iterator[tuple[str, Cost]]:
    marks = {
        "Spread": "figure svg",
        "Topics": ".heat",
        "A topic": "blockquote",
        "Monoculture": ".heat",
        "Model": ".tiles",
        "Full report": "blockquote",
        "Compare": "[class*=st-key-control-other]",
    }
    for name, mark in marks.items():
        link = page.get_by_role("link", name=name, exact=True)
        link = page.locator(".heat tbody th a").first if name == "A topic" else link
        title = json.dumps(page.inner_text("h1"))
        fresh = f"document.querySelector('h1').innerText !== {title}"
        yield name, timed(page, link.click, f"{fresh} && document.querySelector('{mark}')")
        page.wait_for_timeout(500)


@contextmanager
def tab(browser: Browser) -> Iterator[Page]:
    """With an empty browser cache."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        yield context.new_page()


def report(name: str, *costs: Cost) -> None:
    seconds, cpu = zip(*costs, strict=True)
    spread = f" ({min(seconds):.2f} to {max(seconds):.2f})" if len(seconds) > 1 else ""
    print(f"| {name} | {median(seconds):.2f}{spread} | {median(cpu):.2f} |", flush=True)


@click.command(help=__doc__)
@click.option("--entries", default=500, show_default=True)
def main(entries: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        generate(Path(scratch), entries)
        server = partial(
            served, "leaderboard", cwd=scratch, env=os.environ | {"HARNESS_CACHE": scratch}
        )
        print(f"Load average {os.getloadavg()[0]:.1f}\n\n| Step | Seconds | CPU seconds |")
        print("| --- | --- | --- |")
        start = Cost.so_far()
        with server():
            report("First start ever, until it listens", start.since())
        start = Cost.so_far()
        with server() as address:
            report("A later start", start.since())
            visits = []
            for _ in range(1 + REPEATS):
                with tab(browser) as page:
                    visits.append(first_page(page, address))
            report("First page, for the server's first visitor", visits[0])
            report("First page, for later visitors", *visits[1:])
            with tab(browser) as page:
                first_page(page, address)
                report("A search", *searches(page))
                first_page(page, address)
                report("A filter", *filters(page))
                for name, cost in other_pages(page):
                    report(f"{name}, opened for the first time", cost)


if __name__ == "__main__":
    main()
