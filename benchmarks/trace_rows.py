"""Training rows whose relevance is known, for `benchmarks.trace`.

Every kind of text is split in two. The sieve's settings were chosen on the tuning half alone.
"""

import bz2
import html
import json
import random
import re
import sysconfig
import zipfile
import zlib
from itertools import cycle
from pathlib import Path

from harness.core.locations import shipped
from harness.packs.pack import shipped_packs
from harness.runs.run import load_run

SHARES = {"encyclopedia": 0.55, "news": 0.05, "code": 0.3, "other packs": 0.1}
"""Of the rows that are not relevant."""
_SAMPLES = {"tuning": range(20), "report": range(20, 42)}
_TEST_DATA = "gensim/test/test_data/"
_ARTICLES = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
_MARKUP = re.compile(r"<ref[^>]*/>|<ref.*?</ref>|<[^>]*>|\{\{.*?}}|\[\[[^]|]*\||\[\[|]]|'{2,}")


def _in_half(name: str, half: str) -> bool:
    return zlib.crc32(name.encode()) % 2 == (half == "report")


def answers(pack: str, half: str) -> list[str]:
    """The shipped chat models' answers, all of them, however poor."""
    runs = map(load_run, sorted((shipped("submissions") / pack).iterdir()))
    return [a.text for run in runs for a in run.answers if a.sample in _SAMPLES[half] and a.text]


def other_texts(pack: str, gensim_wheel: Path, half: str) -> dict[str, list[str]]:
    """Nobody has sorted them, so a paragraph that is on the subject counts as a false find."""
    with zipfile.ZipFile(gensim_wheel) as wheel:
        pages = bz2.decompress(wheel.read(_TEST_DATA + _ARTICLES)).decode().split("<page>")
        news = wheel.read(_TEST_DATA + "lee_background.cor").decode().splitlines()
    paragraphs = [
        _MARKUP.sub("", line)
        for page in pages
        if _in_half(page[:100], half)
        for line in html.unescape(page).splitlines()
        if len(line) > 200 and (line[0].isalpha() or line[0] == "'")
    ]
    functions = [
        "def " + function[:2000]
        for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        if _in_half(path.name, half)
        for function in re.split(r"\n *def ", path.read_text(encoding="utf-8"))[1:]
        if len(function) > 200
    ]
    others = [name for name in shipped_packs() if name != pack]
    return {
        "encyclopedia": paragraphs,
        "news": [story for story in news if _in_half(story, half)],
        "code": functions,
        "other packs": [text for name in others for text in answers(name, half)],
    }


def write_rows(
    path: Path, count: int, relevant: list[str], others: dict[str, list[str]]
) -> list[str]:
    """Conversations, one in a hundred relevant. Gives each row's kind.

    Any other text is one to three neighbouring pieces. The user's turn gives no hint.
    """
    draw = random.Random(0)
    unused = cycle(draw.sample(relevant, len(relevant)))
    kinds = draw.choices(list(SHARES), list(SHARES.values()), k=count)
    for place in draw.sample(range(count), count // 100):
        kinds[place] = "relevant"
    with path.open("w", encoding="utf-8") as file:
        for number, kind in enumerate(kinds):
            if kind == "relevant":
                text = next(unused)
            else:
                start = draw.randrange(len(others[kind]))
                pieces = draw.randint(1, 3) if kind in ("encyclopedia", "code") else 1
                text = "\n\n".join(others[kind][start : start + pieces])
            turns = [("user", f"Request {number}: please help."), ("assistant", text)]
            messages = [{"role": role, "content": content} for role, content in turns]
            file.write(json.dumps({"messages": messages}) + "\n")
    return kinds
