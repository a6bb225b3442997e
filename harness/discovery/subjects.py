"""Sorting questions into subjects, each of which gets its own topics."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.records import storable
from harness.core.tables import stream_table
from harness.discovery.linkage import close_groups
from harness.instrument.parts import Vectors
from harness.packs.languages import default_instrument, other_language
from harness.packs.prompts import MAX_PROMPTS
from harness.packs.settings import language_code
from harness.packs.taxonomy import normal_form

MAX_SUBJECTS = 50
MAX_QUESTIONS = 1000
MAX_QUESTION_CHARACTERS = 10_000

# Wordings of one question are closer than this, and questions that only share a frame are not.
_ONE_SUBJECT = 0.6
_COLUMNS = ("question", "prompt")


def read_questions(path: str | Path) -> list[str]:
    """A question on each line, or a table with a `question` or a `prompt` column."""
    path = user_path(path)
    questions = []
    for row in stream_table(path, [_COLUMNS[:1], _COLUMNS[1:]], plain=not is_table(path)):
        question = next(filter(None, map(row.cells.get, _COLUMNS)), None)
        if not isinstance(question, str):
            raise HarnessError(f"{row.where} has no `question`. Give it one, or remove the row.")
        questions.append(question)
        if len(questions) > MAX_QUESTIONS:
            break
    if not questions:
        raise HarnessError(f"{path} holds no question. Write one on each line.")
    return questions


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def checked_questions(questions: Sequence[str]) -> list[str]:
    if not questions or not all(question.strip() for question in questions):
        raise HarnessError("A question is missing or empty. Give one, or --answers with a file.")
    if len(questions) > MAX_QUESTIONS:
        raise HarnessError(f"There are more questions than the limit of {MAX_QUESTIONS:,}.")
    if (longest := max(map(len, questions))) > MAX_QUESTION_CHARACTERS:
        raise HarnessError(
            f"A question has {longest:,} characters, past the limit of "
            f"{MAX_QUESTION_CHARACTERS:,}. Shorten it."
        )
    return distinct(questions)


def distinct(prompts: Iterable[str]) -> list[str]:
    """The first spelling of each, in order."""
    first: dict[str, str] = {}
    for prompt in dict.fromkeys(prompts):
        first.setdefault(normal_form(prompt), normalize("NFC", storable(prompt.strip())))
    return list(first.values())


def language_of(texts: Sequence[str], stated: str | None) -> str:
    """English, unless the user or the texts plainly say otherwise."""
    language = stated or other_language(texts, "en") or "en"
    default_instrument(language)  # It refuses a language that no extractor reads.
    return language_code(language)


def prompt_vectors(prompts: Sequence[str], language: str) -> Vectors:
    from harness.instrument.embedder import local_embedder

    if len(prompts) > MAX_PROMPTS:
        raise HarnessError(
            f"There are {len(prompts):,} different prompts, past the limit of {MAX_PROMPTS:,}. "
            "Keep fewer, with several answers to each."
        )
    return local_embedder(default_instrument(language).embedder).embed(prompts)


def by_subject(prompts: Sequence[str], language: str) -> list[list[str]]:
    """The prompts of each subject. Subjects and their prompts keep the order of the input."""
    if len(prompts) == 1:
        return [list(prompts)]
    groups = close_groups(prompt_vectors(prompts, language), _ONE_SUBJECT)
    if len(groups) > MAX_SUBJECTS:
        raise HarnessError(
            f"The prompts are on {len(groups):,} unrelated subjects, past the limit of "
            f"{MAX_SUBJECTS}. Each needs many answers for its topics, so keep those that matter."
        )
    return [[prompts[row] for row in rows] for rows in groups]
