"""One cap on what a job spends, over all its paid requests and all its resumes."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import naming, read_bounded

SPENDING_LOG = "spent.log"
_LOCK = threading.RLock()


class CapReachedError(HarnessError):
    def __init__(self, budget: "Budget", most: float) -> None:
        counted = f" That includes earlier attempts, as {budget.log} records them."
        counted = counted if budget.inherited else ""
        super().__init__(
            f"Stopped after ${budget.spent:.4g}, as the next request could cost ${most:.2g} and "
            f"pass --max-cost {budget.limit:g}.{counted} All that was paid for is kept: "
            "the same command with a higher --max-cost resumes."
        )
        self.budget = budget


def reached_the_jobs_cap(error: BaseException) -> bool:
    """A part of a job can also reach a lower limit of its own, which stops only that part."""
    return isinstance(error, CapReachedError) and error.budget.covers_the_job


class Budget:
    """Dollars spent, and dollars set aside so that requests in flight can't pass the limit."""

    def __init__(self, limit: float = math.inf, outer: "Budget | None" = None) -> None:
        self.limit = limit
        self.covers_the_job = False
        self.log: Path | None = None
        self.spent = self.inherited = 0.0
        self._set_aside: list[float] = []
        self._chain: tuple[Budget, ...] = (self, *(outer._chain if outer else ()))

    @property
    def left(self) -> float:
        return min(each.limit - each.spent for each in self._chain)

    @property
    def is_capped(self) -> bool:
        return self.left < math.inf

    def within(self, limit: float | None) -> "Budget":
        """The budget for a part of the job that may have a lower limit of its own."""
        return self if limit is None or limit >= self.limit else Budget(limit, self)

    def keep_in(self, folder: Path, name: str = SPENDING_LOG) -> None:
        """The first folder that a job works in keeps its spending log, where a resume finds it.

        A job that works in another job's folder gives its spending log another name.
        """
        with _LOCK:
            for each in self._chain:
                if each.log is None:
                    each.log, unwritten = folder / name, each.spent
                    each.inherited = _total(each.log)
                    each.spent += each.inherited
                    _write(each.log, unwritten)

    def move(self, old: Path, new: Path) -> None:
        """The job in `old` is over, and one with the same limit starts in `new`."""
        with _LOCK:
            for each in self._chain:
                if each.log == old / SPENDING_LOG:
                    each.log, each.spent = None, each.spent - each.inherited
            self.keep_in(new)

    def set_aside(self, most: float) -> bool:
        """False if there is no room until requests in flight have been settled."""
        with _LOCK:
            for each in self._chain:
                if each.spent + sum(each._set_aside) + most > each.limit and most:
                    if not each._set_aside:
                        raise CapReachedError(each, most)
                    return False
            # Written now, as a process that is killed still owes for it.
            self._record(most)
            for each in self._chain:
                each._set_aside.append(most)
            return True

    def settle(self, most: float, cost: float) -> None:
        with _LOCK:
            for each in self._chain:
                each._set_aside.remove(most)
                each.spent += cost
            self._record(cost - most)

    def _record(self, dollars: float) -> None:
        for log in {each.log for each in self._chain if each.log}:
            _write(log, dollars)


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def current_budget() -> Budget:
    """The running job's budget. It is no argument, so that no job can forget to pass it on."""
    return _current.get() or Budget()


@contextmanager
def max_cost(dollars: float | None) -> Iterator[Budget]:
    """The calls in this block spend at most this much together, counting earlier attempts."""
    if dollars is not None and not 0 < dollars < math.inf:
        raise HarnessError(f"--max-cost is {dollars:g}. Give a number of dollars above 0.")
    outer = _current.get()
    budget = outer.within(dollars) if outer else Budget(dollars or math.inf)
    budget.covers_the_job = True
    token = _current.set(budget)
    try:
        yield budget
    finally:
        _current.reset(token)


def _total(path: Path) -> float:
    """A spending log holds one amount a line, to be added up."""
    try:
        total = math.fsum(map(float, read_bounded(path).split())) if path.exists() else 0.0
    except (ValueError, OverflowError):
        total = math.nan
    if not math.isfinite(total):
        raise HarnessError(f"{path} is damaged. Replace its content with the dollars spent so far.")
    return max(0.0, total)


def _write(log: Path, dollars: float) -> None:
    if dollars:
        with naming(log), log.open("a", encoding="ascii") as file:
            file.write(f"\n{dollars:.12f}")
