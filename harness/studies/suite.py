"""A suite: the TOML list of a study's models."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    ValidationError,
    model_validator,
)

from harness.collecting.models import Model
from harness.core.errors import HarnessError, suggestion
from harness.core.files import explain, user_path
from harness.core.locations import shipped
from harness.core.records import Record
from harness.core.tables import read_text

CATEGORIES = ("base", "post-trained", "large", "leading", "chain of thought", "specialised")
# A suite can come from anyone, so a new field of Model is listed here only once it is known safe.
_ROW_KEYS = {
    *("model", "revision", "style", "device", "dtype", "batch_size", "trust_remote_code"),
    *("endpoint", "provider", "api_key_env", "concurrency", "max_cost", "price"),
    *("api_key_header", "reasoning_tokens", "check", "same_model", "family", "category", "cot"),
}


def spelling(name: str) -> str:
    """What stays of a family or category, however it was typed."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def _usual_category(name: str) -> str:
    """Any name is a category, but a slip in a usual one would quietly split it in two."""
    usual = {spelling(category): category for category in CATEGORIES}
    usual |= {"cot": "chain of thought", "specialized": "specialised"}
    if spelling(name) in usual:
        return usual[spelling(name)]
    for near in difflib.get_close_matches(spelling(name), usual, n=1, cutoff=0.85):
        raise ValueError(f"{name!r} is nearly {usual[near]!r}, so write that or a clearly new name")
    return name


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class Grouping(Record):
    """What is left out is told from the model's name and how it was asked."""

    family: Name | None = None
    category: Annotated[Name, AfterValidator(_usual_category)] | None = None


class ModelRow(Model, Grouping):
    """A model, to be sampled unless a finished run of it is found."""

    cot: bool = False

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if refused := self.model_fields_set - _ROW_KEYS:
            raise ValueError(f"{min(refused)} can't be set by a suite")
        if self.api_key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", self.api_key_env):
            raise ValueError("api_key_env takes the name of a variable, in capitals, never a key")
        return self


class RunRow(Grouping):
    """A run that exists."""

    run: Path


def _kind(row: Any) -> str:
    return "run" if isinstance(row, RunRow) or (isinstance(row, dict) and "run" in row) else "model"


SuiteRow = Annotated[
    Annotated[ModelRow, Tag("model")] | Annotated[RunRow, Tag("run")], Discriminator(_kind)
]


class Suite(Record):
    title: Name | None = None
    pack: str = "climate"
    baselines: bool = False
    """Whether the pack's base models join the study."""
    models: tuple[SuiteRow, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _refuse_repeats(self) -> Self:
        seen = [row.model_dump(exclude=set(Grouping.model_fields)) for row in self.models]
        for number, row in enumerate(seen):
            if (first := seen.index(row)) < number:
                raise ValueError(f"models {first} and {number} are the same, so remove one")
        return self


def shipped_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("suites").glob("*.toml"))}


def find_suite(name_or_file: str | Path) -> Path:
    known = shipped_suites()
    path = known.get(str(name_or_file)) or user_path(name_or_file)
    if not path.is_file():
        name = str(name_or_file)
        raise HarnessError(
            f"There is no suite {name!r}.{suggestion(name, known)} "
            f"Name one of {', '.join(known)}, or a TOML file."
        )
    return path


def load_suite(path: Path) -> Suite:
    """Folders that it names are taken from the file's own."""
    try:
        suite = Suite.model_validate(tomllib.loads(read_text(path)))
    except ValidationError as error:
        raise HarnessError(
            f"{path} is not a valid suite: {explain(error)}. (Models count from 0.)"
        ) from error
    except tomllib.TOMLDecodeError as error:
        hint = " A table of counts goes after --counts." if path.suffix.lower() == ".csv" else ""
        raise HarnessError(f"{path} is not TOML: {error}.{hint}") from error
    except (RecursionError, ValueError) as error:
        raise HarnessError(
            f"{path} is not a valid suite: a value is too deep or too long."
        ) from error
    rows = tuple(_placed(row, path.parent) for row in suite.models)
    return suite.model_copy(update={"models": rows})


def _placed(row: ModelRow | RunRow, folder: Path) -> ModelRow | RunRow:
    if isinstance(row, RunRow):
        return row.model_copy(update={"run": folder / user_path(row.run)})
    local = folder / row.model
    is_folder = not row.remote and local.is_dir()
    return row.model_copy(update={"model": str(local)}) if is_folder else row
