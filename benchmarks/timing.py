"""Clocks and Markdown rows."""

import statistics
import time
from collections.abc import Callable
from typing import Any


def timed(
    function: Callable[..., Any], *arguments: Any, runs: int = 1, **options: Any
) -> tuple[float, Any]:
    """The median seconds of some runs, and the last result."""
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        result = function(*arguments, **options)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), result


def row(*cells: object) -> None:
    texts = (
        f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else "" if c is None else str(c)
        for c in cells
    )
    print(f"| {' | '.join(texts)} |", flush=True)


def header(*names: str) -> None:
    row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")
