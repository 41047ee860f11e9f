"""Threads that help the calling one with work that releases the interpreter's lock.

The standard library's pool takes its locks in Python code. Ctrl-C at the wrong moment leaves one
of them held, and the program then hangs on exit. `SimpleQueue` is safe from that.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

PARTING_SECONDS = 0.3  # a helper may be compiling, and is then left behind


class Helpers:
    def __init__(self, count: int) -> None:
        self._errands: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()

    def map(
        self, work: Callable[[Item], Result], items: Sequence[Item], between: Callable[[int], None]
    ) -> list[Result]:
        """`between` hears how many items are done, on this thread, and may raise to end it all."""
        results: dict[int, Result] = {}
        waiting = list(enumerate(items))
        shared, endings = iter(waiting), SimpleQueue[BaseException | None]()

        def help_out() -> None:
            try:
                for number, item in shared:
                    results[number] = work(item)
            except BaseException as error:
                endings.put(error)
            else:
                endings.put(None)

        called = min(len(self._threads), len(items) - 1)
        try:
            for _ in range(called):
                self._errands.put(help_out)
            for number, item in shared:
                results[number] = work(item)
                between(len(results))
            for _ in range(called):
                if error := endings.get():
                    raise error
        finally:
            waiting.clear()
        return [results[number] for number in range(len(items))]

    def dismiss(self) -> None:
        for _ in self._threads:
            self._errands.put(None)
        for thread in self._threads:
            thread.join(PARTING_SECONDS / len(self._threads))

    def _serve(self) -> None:
        while errand := self._errands.get():
            errand()
