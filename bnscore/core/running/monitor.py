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
from bnscore.core.phrases import counted
from bnscore.core.running.threads import ONE_BLAS_THREAD, Item, Result, ThreadPool

if TYPE_CHECKING:
    from rich.progress import Progress


QUIET_SECONDS = 1.0  # work that ends sooner shows no bar
LONG_SECONDS = 60.0
PACING_SECONDS = 2.0  # after which a stage's pace tells how long it will take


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
        self._may_announce = progress is not False
        self._stage = ("", 0.0, 0.0, 0.0)  # its name, its start, and its first and last fractions
        if progress is None:
            progress = bool(sys.stderr and sys.stderr.isatty())
        self._shows_progress = progress
        self.start_clock()
        self._pool: ThreadPool | None = None
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        ONE_BLAS_THREAD.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        ONE_BLAS_THREAD.__exit__()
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
        if fraction and self._may_announce:
            self._announce_if_long(stage, fraction)
        if self._shows_progress and self.seconds > QUIET_SECONDS:
            self._bar = self._bar or _start_bar()
            (task,) = self._bar.tasks
            if task.description != stage or (fraction or 0) < task.completed:
                self._bar.reset(task.id)  # or the last stage's pace would give the time left
            task.total = None if fraction is None else 1
            self._bar.update(task.id, description=stage, completed=fraction or 0)

    def expect(self, job: str, seconds: float) -> None:
        """Say so first if a job will be long, once, and even where there is no bar."""
        if self._may_announce and min(seconds, self._limit - self.seconds) > LONG_SECONDS:
            self._may_announce = False
            minutes = counted(round(seconds / 60), "minute")
            print(f"bnscore: {job} may take about {minutes}.", file=sys.stderr)

    def _announce_if_long(self, stage: str, fraction: float) -> None:
        """By the pace of the stage so far."""
        name, since, first, last = self._stage
        if stage != name or fraction < last:
            self._stage = (stage, self.seconds, fraction, fraction)
            return
        self._stage = (name, since, first, fraction)
        if fraction > first and (spent := self.seconds - since) > PACING_SECONDS:
            self.expect(stage.lower(), spent * (1 - fraction) / (fraction - first))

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
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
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
