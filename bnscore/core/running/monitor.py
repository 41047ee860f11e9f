"""`Monitor`: the progress bar, the time limit and the threads of a long computation."""

from __future__ import annotations

import contextlib
import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, ClassVar, Self

from bnscore.core.arguments import check_integer, check_positive
from bnscore.core.running.threads import Item, Result, ThreadPool

if TYPE_CHECKING:
    from rich.progress import Progress


QUIET_SECONDS = 1.0  # work that ends sooner shows no bar


class TimeUp(Exception):
    """Unwinds a search whose time limit has passed."""


def count_threads(n_jobs: int | None) -> int:
    """The number of threads for `n_jobs`. None and −1 mean every core that this process may use."""
    if n_jobs is not None and n_jobs != -1:
        return check_integer("n_jobs", n_jobs, 1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Monitor:
    """A context manager that times one computation, shows its progress, and owns its threads."""

    seconds_compiling: ClassVar[float] = 0.0  # in this process; no time limit counts them

    def __init__(
        self,
        n_jobs: int | None = None,
        progress: bool | None = False,
        time_limit: float | None = None,
    ) -> None:
        self.threads = count_threads(n_jobs)
        self._limit = math.inf if time_limit is None else check_positive("time_limit", time_limit)
        if progress is None:
            progress = bool(sys.stderr and sys.stderr.isatty())
        self._shows_progress = progress
        self.start_clock()
        self._pool: ThreadPool | None = None
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shut_down()
        if self._bar:
            self._bar.stop()

    def start_clock(self) -> None:
        self._started = time.monotonic() - self.seconds_compiling

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.seconds_compiling - self._started

    @contextlib.contextmanager
    def limited_to(self, seconds: float) -> Iterator[None]:
        """Lower the time limit within the block. `seconds` count from the start of the clock."""
        before = self._limit
        self._limit = min(before, seconds)
        try:
            yield
        finally:
            self._limit = before

    def check_time(self) -> None:
        if self.seconds > self._limit:
            raise TimeUp

    def report(self, stage: str, fraction: float | None = None) -> None:
        """Say what is being done and, if known, how much of it is done."""
        if self._limit < math.inf:
            self.check_time()
        if self._shows_progress and self.seconds > QUIET_SECONDS:
            self._bar = self._bar or _start_bar()
            (task,) = self._bar.tasks
            task.total = None if fraction is None else 1
            self._bar.update(task.id, description=stage, completed=fraction or 0)

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item], stage: str = ""
    ) -> list[Result]:
        """Do work that releases the interpreter's lock on all threads, and report it as `stage`."""
        listed = list(items)

        def on_progress(done: int) -> None:
            if stage:
                self.report(stage, done / len(listed))
            else:
                self.check_time()

        self._pool = self._pool or ThreadPool(self.threads - 1)
        return self._pool.map(work, listed, on_progress)


def _start_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("")
    bar.start()
    return bar


@contextlib.contextmanager
def off_the_clock() -> Iterator[None]:
    """Keep the block's time, spent on loading or compiling, out of every time limit."""
    started = time.monotonic()
    before = Monitor.seconds_compiling
    try:
        yield
    finally:
        Monitor.seconds_compiling = before + time.monotonic() - started
