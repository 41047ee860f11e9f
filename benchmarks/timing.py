"""Clocks and Markdown rows."""

import statistics
import subprocess
import sys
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


def best_seconds(function: Callable[..., Any], *arguments: Any, runs: int, **options: Any) -> float:
    """The seconds of the quickest of some runs."""
    return min(timed(function, *arguments, **options)[0] for _ in range(runs))


def row(*cells: object) -> None:
    texts = (
        f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else "" if c is None else str(c)
        for c in cells
    )
    print(f"| {' | '.join(texts)} |", flush=True)


def header(*names: str) -> None:
    row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")


def whole_command(*arguments: object) -> tuple[float, int, str]:
    """Seconds, peak megabytes and output. A small launcher keeps our memory out of the peak."""
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [
        sys.executable,
        "-c",
        launcher,
        sys.executable,
        "-m",
        "bnscore",
        *map(str, arguments),
    ]
    seconds, printed = timed(subprocess.check_output, command, stderr=subprocess.DEVNULL, text=True)
    output, _, peak = printed.rstrip().rpartition("\n")
    return seconds, int(peak) >> (20 if sys.platform == "darwin" else 10), output
