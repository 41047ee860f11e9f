"""`@kernel` and `@helper`, the decorators of all compiled code.

Kernels and helpers are module-level functions of arrays and numbers, and allocate nothing.
Numba is slow to import, so it is not loaded until a kernel is run compiled.

Kernels return to Python every few hundredths of a second, for Ctrl-C and progress. A job of few
families runs their source uncompiled, and `NUMBA_DISABLE_JIT=1` makes all do so. Numba's private
names are confined to `numba_internals` and `counting/intrinsics.py`. If one moves, kernels compile
the plain way, with a warning.
"""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

from bnscore.core.running.monitor import off_the_clock

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

NOTICEABLE_SECONDS = 1.5


class Kernel(Generic[Arguments, Result]):
    """A function that Python calls. Its machine code is made on first use, and kept on disk."""

    must_compile: ClassVar[bool] = False  # set by `always_compiled`

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.interpreted = function

    @cached_property
    def compiled(self) -> Callable[Arguments, Result]:
        with off_the_clock():
            from bnscore.core.numba_backend import compile_kernel

            return compile_kernel(self.interpreted)

    @property
    def is_loaded(self) -> bool:
        return "compiled" in vars(self)

    @property
    def is_compiled(self) -> bool:
        """Whether it has machine code, in this process or on disk. Asking loads Numba."""
        return self._was_on_disk or bool(getattr(self.compiled, "signatures", True))

    @cached_property
    def _was_on_disk(self) -> bool:
        compiled = self.compiled
        from bnscore.core.numba_backend import is_on_disk

        return is_on_disk(compiled)

    def fixed_to(self, *example: object) -> Callable[Arguments, Result]:
        """The machine code for arguments of the same types as `example`.

        It does not check the types, which for tuples of arrays takes longer than many calls do.
        So every call must pass exactly these types.
        """
        compiled = self.compiled
        from bnscore.core.numba_backend import entry_point

        return entry_point(compiled, example)

    def fixed_by_first_call(self) -> Callable[..., Result]:
        """As `fixed_to`, with the first call's arguments for the example."""
        fixed: list[Callable[..., Result]] = []

        def run(*arguments: object) -> Result:
            if not fixed:
                fixed.append(self.fixed_to(*arguments))
            return fixed[0](*arguments)

        return run

    def for_job(self, *example: object, is_small: bool) -> Callable[Arguments, Result]:
        """The plain Python function for a small job, and the compiled one for any other.

        A small job ends in less time than Numba takes to load.
        """
        if is_small and not self.must_compile:
            return self.interpreted
        return self.fixed_to(*example) if example else self.compiled

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return self.compiled(*arguments, **keywords)


kernel = Kernel


@contextlib.contextmanager
def always_compiled() -> Iterator[None]:
    """Within this block, no job counts as small, and nothing stands in for a kernel."""
    before, Kernel.must_compile = Kernel.must_compile, True
    try:
        yield
    finally:
        Kernel.must_compile = before


class Stopgap:
    """Lets plain code do the work of kernels that are not compiled yet, for so many seconds in all.

    A short job then never waits for the compiler, and a long one loses those seconds at most. The
    clock decides, so the plain code must give the kernels' results. For the first `unasked`
    seconds, Numba is not even loaded to look for them.
    """

    def __init__(self, *kernels: Kernel[..., Any], seconds: float, unasked: float = 0.0) -> None:
        self._kernels = kernels
        self._unasked = unasked
        self._seconds_left = seconds
        self._seconds_spent = 0.0

    def takes(self, seconds: float = 0.0) -> bool:
        """Whether plain code should do a task of about this length. After one no, it never does."""
        if Kernel.must_compile or self._seconds_left <= 0:
            return False
        if self._seconds_spent + seconds < self._unasked and "numba" not in sys.modules:
            return True
        if seconds > self._seconds_left or all(each.is_compiled for each in self._kernels):
            self._seconds_left = 0
        return self._seconds_left > 0

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        started = time.thread_time()
        yield
        seconds = time.thread_time() - started
        self._seconds_spent += seconds
        self._seconds_left -= seconds
        if self._seconds_spent >= NOTICEABLE_SECONDS:
            _suggest_compiling()

    def for_job(
        self, kernel: Kernel[Arguments, Result], *example: object, is_small: bool
    ) -> Callable[Arguments, Result]:
        """As `Kernel.for_job`, with the kernel's own source as the plain code."""
        if is_small or not self.takes():
            return kernel.for_job(*example, is_small=is_small)

        def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            if not self.takes():
                return kernel(*arguments, **keywords)
            with self.timed():
                return kernel.interpreted(*arguments, **keywords)

        return run


@cache  # so that it is said once
def _suggest_compiling() -> None:
    """A job that plain code finishes leaves the cache empty, so it would be as slow each time."""
    print("bnscore: to speed up jobs like this, run once: bnscore compile", file=sys.stderr)


def helper(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A function that only kernels call. Import it by its name, so that the cache watches it."""
    vars(function)["is_helper"] = True
    return function


def routine(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A helper that is compiled once, and not into each caller. Its sums may be taken in any
    order, which lets them use vector instructions."""
    vars(function)["is_routine"] = True
    return helper(function)


def with_twin_in(
    module: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Compiled code calls the helper's faster namesake in `module`, if that can be imported."""

    def marked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        vars(function)["twin_module"] = module
        return function

    return marked
