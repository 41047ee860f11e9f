"""`@kernel` and `@helper`, the decorators of all compiled code.

Kernels and helpers are module-level functions of arrays and numbers, and allocate nothing.
Numba is slow to import, so it is not loaded until a kernel is run compiled.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Generic, ParamSpec, TypeVar

from bnscore.core.running.monitor import off_the_clock

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Kernel(Generic[Arguments, Result]):
    """A function that Python calls. Its machine code is made on first use, and kept on disk."""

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

    def fixed_to(self, *example: object) -> Callable[Arguments, Result]:
        """The machine code for arguments of the same types as `example`.

        It does not check the types, which for tuples of arrays takes longer than many calls do.
        So every call must pass exactly these types.
        """
        compiled = self.compiled
        from bnscore.core.numba_backend import entry_point

        return entry_point(compiled, example)

    def for_job(self, *example: object, is_small: bool) -> Callable[Arguments, Result]:
        """The plain Python function for a small job, and the compiled one for any other.

        A small job ends in less time than Numba takes to load.
        """
        if is_small:
            return self.interpreted
        return self.fixed_to(*example) if example else self.compiled

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return self.compiled(*arguments, **keywords)


kernel = Kernel


def helper(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A function that only kernels call. Import it by its name, so that the cache watches it."""
    vars(function)["is_helper"] = True
    return function


def with_twin_in(
    module: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Compiled code calls the helper's faster namesake in `module`, if that can be imported."""

    def marked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        vars(function)["twin_module"] = module
        return function

    return marked
