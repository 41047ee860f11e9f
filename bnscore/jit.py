"""The decorators of all compiled code. Importing this loads Numba, so only kernels do."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from bnscore.progress import Monitor

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no runtime. Counting references to every array that a
# helper is given would cost more than many a helper does, and take as long again to compile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder is writable, not even the user's cache
        return cast(Function, numba.njit(**_OPTIONS)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels of its own file call: the cache watches no other."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the wait, once. A kernel that comes from the cache raises no such event."""

    has_spoken = False

    def on_start(self, happening: Any) -> None:
        is_ours = happening.data["dispatcher"].py_func.__module__.startswith("bnscore.")
        if is_ours and not self.has_spoken:
            self.has_spoken = True
            print("bnscore: compiling what this job needs; later runs reuse it.", file=sys.stderr)

    def on_end(self, happening: Any) -> None:
        pass


class _Stopwatch(event.Listener):  # type: ignore[misc]
    """Keeps compiling, and loading from the cache, out of time limits."""

    def __init__(self) -> None:
        self._starts: list[float] = []

    def on_start(self, happening: Any) -> None:
        self._starts.append(time.monotonic())

    def on_end(self, happening: Any) -> None:
        seconds = time.monotonic() - self._starts.pop()
        if not self._starts:
            Monitor.seconds_compiling += seconds


event.register("numba:compile", _Announcer())
event.register("numba:compiler_lock", _Stopwatch())
