"""Running independent, numbered tasks on threads, on processes or on a Dask cluster."""

from __future__ import annotations

import contextlib
import functools
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from typing import TypeVar

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
from bnscore.core.running.cluster import Scheduler, connected, share_with_workers, wait_for
from bnscore.core.running.monitor import Monitor

Result = TypeVar("Result")
Task = Callable[[int], Result]

WORTH_PROCESSES = 4.0  # seconds of work; starting one, with Numba in it, takes about half that
MAX_CLUSTER_TASKS = 1_000


def run_tasks(
    task: Task[Result],
    count: int,
    on_result: Callable[[int, Result], None],
    monitor: Monitor,
    scheduler: Scheduler | None = None,
    *,
    stage: str = "",
    is_compiled: bool = False,
) -> None:
    """Run tasks 0 … count − 1, and pass each number and result to `on_result`, in any order."""
    if scheduler is not None:
        results = _run_on_cluster(scheduler, task, count)
    elif is_compiled:
        results = _run_in_threads(task, count, monitor)
    else:
        results = _run_locally(task, count, monitor)
    with contextlib.closing(results):  # on any error, closing stops the workers at once
        for done, (number, result) in enumerate(results, 1):
            on_result(number, result)
            if stage:
                monitor.report(stage, done / count)


def _run_in_threads(
    task: Task[Result], count: int, monitor: Monitor
) -> Generator[tuple[int, Result], None, None]:
    yield from enumerate(monitor.map(task, range(count)))


def _run_locally(
    task: Task[Result], count: int, monitor: Monitor
) -> Generator[tuple[int, Result], None, None]:
    """Run the tasks here, and move to processes once enough work is left to pay for them.

    Threads would not help, since these tasks spend most of their time in Python.
    """
    # A worker of the user's own pool may have no children.
    can_use_processes = monitor.threads > 1 and not multiprocessing.current_process().daemon
    for number in range(count):
        started = time.monotonic()
        yield number, task(number)
        # The first run loads or compiles the kernels: it says nothing of the others' time.
        seconds_left = (time.monotonic() - started) * (count - number - 1)
        if number > 0 and can_use_processes and seconds_left > WORTH_PROCESSES:
            yield from _run_in_processes(task, range(number + 1, count), monitor.threads)
            return


def _run_in_processes(
    task: Task[Result], numbers: range, processes: int
) -> Iterator[tuple[int, Result]]:
    import joblib
    from joblib.externals.loky import BrokenProcessPool

    calls = (joblib.delayed(_run_as_worker)(task, number, os.getpid()) for number in numbers)
    # joblib hands its workers on to any later pool with the same settings, and ours block Ctrl-C.
    # So "map no array to a file" is spelled as no other pool spells it.
    pool = joblib.Parallel(
        processes, "loky", return_as="generator_unordered", max_nbytes=sys.maxsize - 1
    )
    with _children_ignoring_ctrl_c():
        results = pool(calls)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it before the `finally`)
            yield result
    except BrokenProcessPool:
        raise BnscoreError(
            f"A worker process died, perhaps for want of memory. Lower {option('n_jobs')}."
        ) from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # that unfinished tasks are cancelled
            results.close()


@contextlib.contextmanager
def _children_ignoring_ctrl_c() -> Iterator[None]:
    """Block Ctrl-C in processes that start here. A terminal sends it to all, not just to us."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing.resource_tracker import ensure_running

    from joblib.externals.loky.backend import resource_tracker

    ensure_running()  # starting these would lift the mask
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _run_as_worker(task: Task[Result], number: int, parent: int) -> tuple[int, Result]:
    if os.getpid() != parent:  # joblib runs the task in place where it cannot start a process
        _exit_with_parent(parent)
    return number, task(number)


@functools.cache
def _exit_with_parent(parent: int) -> None:
    """End this worker when its parent is gone, since a killed parent cannot stop its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _run_on_cluster(
    scheduler: Scheduler, task: Task[Result], count: int
) -> Generator[tuple[int, Result], None, None]:
    """The scheduler keeps the task and its data, so that workers may come and go."""
    with connected(scheduler) as client:
        shared = share_with_workers(client, task)
        n_batches = min(count, MAX_CLUSTER_TASKS)
        batches = [range(first, count, n_batches) for first in range(n_batches)]
        futures = [client.submit(_run_batch, shared, batch, pure=False) for batch in batches]
        for _, results in wait_for(client, futures):
            yield from results


def _run_batch(task: Task[Result], numbers: range) -> list[tuple[int, Result]]:
    return [(number, task(number)) for number in numbers]
