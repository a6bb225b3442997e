"""How numbers and names are written, wherever they are shown."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path

from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.core.errors import printable
from harness.runs.run import last_part

UNDEFINED = "n/a"
LONGEST_NAME = 48
_LETTERS = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_WORD = r"[^\s,:;“”()]"
_RIGHT_TO_LEFT = re.compile(
    rf"(?<!{_WORD})(?={_WORD}*?{_LETTERS}){_WORD}+"  # A word with such a letter,
    rf"(?: (?={_WORD}*?(?:{_LETTERS}|\d)){_WORD}+"  # and then more, or numbers,
    rf"| \((?=[^()]*?{_LETTERS})[^()]*\))*(?<!\.)"  # or brackets with such a letter.
)

Format = Callable[[float | None], str]


def percent(share: float | None) -> str:
    """Only none reads as 0%, and only all as 100%."""
    if share is None or 0 < share < 0.0995 or 0.995 <= share < 1:
        return fine_percent(share)
    return f"{share:.0%}"


def fine_percent(share: float | None) -> str:
    """Always to a tenth, for a column in which models are compared."""
    if share is None:
        return UNDEFINED
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def decimal(places: int, sign: str = "") -> Format:
    return lambda value: UNDEFINED if value is None else f"{value:{sign}z.{places}f}"


distance = decimal(3)
count = decimal(0)
amount = decimal(1)
log_odds = decimal(2, "+")


def contrast(ours: float, theirs: float, write: Format, finer: Format) -> tuple[str, str]:
    """Two figures that are said to differ, with more digits where they would look the same."""
    if write(ours) == write(theirs) and ours != theirs:
        write = finer
    return write(ours), write(theirs)


def limits(interval: Interval, write: Format) -> str:
    if interval.low is None or interval.high is None:
        return ""
    return f"{write(interval.low)} to {write(interval.high)}"


def estimate(interval: Interval, write: Format) -> str:
    between = limits(interval, write)
    return f"{write(interval.value)} ({between})" if between else write(interval.value)


def no_shift(shift: Shift) -> str:
    """A topic that one side names has no shift only where the other has no usable answers."""
    return "not compared" if shift.rate or shift.baseline_rate else "not observed"


def shift_size(shift: Shift) -> str:
    """Where one side never or always names the topic, the data give only a bound."""
    if shift.log_odds is None:
        return no_shift(shift)
    if shift.bound == "upper":
        return f"at most {log_odds(shift.high)}"
    if shift.bound == "lower":
        return f"at least {log_odds(shift.low)}"
    return estimate(Interval(value=shift.log_odds, low=shift.low, high=shift.high), log_odds)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def one_line(text: str, longest: int | None = None) -> str:
    """Anyone's text as a label. A long one loses its middle, as names differ at the ends."""
    line = printable(" ".join(text.split()))
    if longest is None or len(line) <= longest:
        return line
    head = longest // 2
    return f"{line[:head]}…{line[len(line) - max(longest - head - 1, 0) :]}"


def told_apart(names: Sequence[str], longest: int) -> list[str]:
    """Each name as `one_line` gives it, but cut elsewhere if the middle is where two differ."""
    lines = [one_line(name) for name in names]
    labels = {line: one_line(line, longest) for line in lines}
    alike = defaultdict(list)
    for line, label in labels.items():
        alike[label].append(line)
    for group in alike.values():
        if len(group) > 1 and (head := longest // 4):
            # Keep the start, and a little of what comes before the first difference.
            same = sum(1 for _ in takewhile(_all_equal, zip(*group, strict=False)))
            rests = told_apart([line[max(same - head, 0) :] for line in group], longest - head - 1)
            labels |= {line: f"{line[:head]}…{rests[at]}" for at, line in enumerate(group)}
    return [labels[line] for line in lines]


def _all_equal(characters: Sequence[str]) -> bool:
    return len(set(characters)) == 1


def isolated(text: str) -> str:
    """For a page: a stretch of right-to-left words stays whole, and apart from its neighbours."""
    return _RIGHT_TO_LEFT.sub("\N{FIRST STRONG ISOLATE}\\g<0>\N{POP DIRECTIONAL ISOLATE}", text)


def model_name(model: str) -> str:
    return one_line(last_part(model), LONGEST_NAME)


def shown_path(path: Path) -> str:
    """Relative where it can be, as reports get passed on; never mistaken for an option."""
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return f"./{path}" if str(path).startswith("-") else str(path)


def shown_model(model: str) -> str:
    """A hub id as it is, and a checkpoint's folder as `shown_path` gives it."""
    return shown_path(Path(model)) if Path(model).is_absolute() else model


def shell_command(*words: str) -> str:
    return printable(shlex.join(words))
