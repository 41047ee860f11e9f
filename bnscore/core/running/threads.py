"""A pool of threads, for work that releases the interpreter's lock.

The standard library's pool takes its locks in Python code. Ctrl-C at the wrong moment leaves one
of them held, and the program then hangs on exit. `SimpleQueue` is safe from that.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

import threadpoolctl

Item = TypeVar("Item")
Result = TypeVar("Result")

SHUTDOWN_SECONDS = 0.3  # a thread that takes longer may be compiling, and is not waited for


class ThreadPool:
    """Threads that work alongside the calling thread."""

    def __init__(self, count: int) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()  # None ends a thread
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()

    def map(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        on_progress: Callable[[int], None],
    ) -> list[Result]:
        """Apply `work` to each item, and return the results in order.

        The calling thread passes `on_progress` the number of items done. It may raise to stop.
        """
        results: dict[int, Result] = {}
        numbered = list(enumerate(items))
        remaining = iter(numbered)  # shared by all threads
        outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

        def work_on_remaining() -> None:
            try:
                for number, item in remaining:
                    results[number] = work(item)
            except BaseException as error:
                outcomes.put(error)
            else:
                outcomes.put(None)

        n_threads = min(len(self._threads), len(items) - 1)
        try:
            for _ in range(n_threads):
                self._jobs.put(work_on_remaining)
            for number, item in remaining:
                results[number] = work(item)
                on_progress(len(results))
            for _ in range(n_threads):
                if error := outcomes.get():
                    raise error
        finally:
            numbered.clear()  # after an error, this stops the other threads
        return [results[number] for number in range(len(items))]

    def shut_down(self) -> None:
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join(SHUTDOWN_SECONDS / len(self._threads))

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()


class _BlasLimit:
    """Jobs may overlap, in threads of the user's own. The last to end lifts the limit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_jobs = 0
        self._limiters: list[Any] = []
        self._controllers: dict[bool, threadpoolctl.ThreadpoolController] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._n_jobs += 1
            has_scipy = "scipy.linalg" in sys.modules  # it brings a BLAS of its own
            if has_scipy not in self._controllers:  # to look for libraries takes a millisecond
                self._controllers[has_scipy] = threadpoolctl.ThreadpoolController()
            self._limiters.append(self._controllers[has_scipy].limit(limits=1, user_api="blas"))

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_jobs -= 1
            while self._limiters and not self._n_jobs:
                self._limiters.pop().restore_original_limits()


# Our matrices are small, and idle BLAS threads would spin on the cores that our own threads need.
ONE_BLAS_THREAD = _BlasLimit()
