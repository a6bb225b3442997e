"""The manual's pages, read as Markdown."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Page:
    path: Path

    def __str__(self):
        return self.path.name

    @property
    def tokens(self):
        return MarkdownIt().enable("table").parse(self.path.read_text(encoding="utf-8"))

    @property
    def blocks(self):
        """The language and text of each block of code."""
        code = (each for each in self.tokens if each.type in ("fence", "code_block"))
        return [(each.info, each.content) for each in code]

    def block(self, language):
        return next(text for kind, text in self.blocks if kind == language)

    @property
    def steps(self):
        """Each command as ("sh", line), and each Python block as ("python", code), in order."""
        for language, text in self.blocks:
            if language == "python":
                yield language, text
            elif language == "sh":
                lines = text.replace("\\\n", " ").splitlines()
                yield from ((language, line) for line in lines if words_of(line))

    @property
    def addresses(self):
        """The servers that its code names, outside comments."""
        code = re.sub(r" # .*", "", "\n".join(text for _, text in self.blocks))
        return set(re.findall(r"https?://[\w.:-]+", code))

    def inline(self, *kinds):
        return [each for part in self.tokens for each in part.children or () if each.type in kinds]

    @property
    def backticked(self):
        return [each.content for each in self.inline("code_inline")]

    @property
    def links(self):
        found = self.inline("link_open", "image")
        return [each.attrs.get("href") or each.attrs["src"] for each in found]

    @property
    def anchors(self):
        """As GitHub makes them."""
        tokens = self.tokens
        titles = [tokens[n + 1] for n, each in enumerate(tokens) if each.type == "heading_open"]
        return {re.sub(r"[^\w -]", "", each.content.lower()).replace(" ", "-") for each in titles}


def words_of(command):
    return shlex.split(command, comments=True)


README = Page(ROOT / "README.md")
PAGES = [README, *map(Page, sorted((ROOT / "docs").rglob("*.md")))]
