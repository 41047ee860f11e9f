"""Turning kernels into machine code. Importing this loads Numba."""

from __future__ import annotations

import contextlib
import functools
import gc
import hashlib
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, codegen, compiler, event

from bnscore.core.running.monitor import off_the_clock

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no runtime. Counting references to every array that a
# helper is given would cost more than many a helper does, and take as long again to compile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_entry_points: dict[object, object] = {}


def compile_kernel(function: Function) -> Function:
    twin = _within(_compiled_names(function.__module__), function)
    compiled = numba.njit(**_OPTIONS)(twin)
    with contextlib.suppress(OSError, RuntimeError):  # no folder is writable, not even the user's
        compiled._cache = _ForgivingCache(twin)  # noqa: SLF001 (as `cache=True` sets Numba's own)
    return cast(Function, compiled)


def entry_point(compiled: Function, example: tuple[object, ...]) -> Function:
    kinds = (compiled, *map(_kind, example))
    if kinds not in _entry_points:  # Numba's own look-up of the types is slower still
        _entry_points[kinds] = cast(Any, compiled).compile(tuple(map(numba.typeof, example)))
    return cast(Function, _entry_points[kinds])


def _kind(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return (type(value), *map(_kind, value)) if isinstance(value, tuple) else type(value)


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    """A cache that is damaged or cannot be written costs time, and nothing else."""

    def _index_key(self, signature: object, codegen: object) -> object:
        """Numba watches only a kernel's own file for changes."""
        borrowed = "".join(sorted(_borrowed_sources(self._py_func.__module__)))
        return super()._index_key(signature, codegen), hashlib.sha256(borrowed.encode()).hexdigest()

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling raises all kinds
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, code: object) -> None:
        with contextlib.suppress(Exception):  # it reads the index too, which may still be damaged
            super().save_overload(signature, code)


@functools.cache
def _compiled_names(module: str) -> dict[str, object]:
    """A module's names with its helpers compiled. The module itself keeps the plain ones."""
    names = dict(vars(sys.modules[module]))
    as_helper = numba.njit(
        no_cpython_wrapper=True, forceinline=True, pipeline_class=_HelperCompiler, **_OPTIONS
    )
    for name, value in names.items():
        if hasattr(value, "is_helper") and value.__module__ != module:
            names[name] = _compiled_names(value.__module__)[value.__name__]
        elif hasattr(value, "is_helper"):
            names[name] = as_helper(_within(names, value))
    return names


def _borrowed_sources(module: str) -> set[str]:
    """The text of each other module whose helpers this one uses."""
    helpers = (v for v in vars(sys.modules[module]).values() if hasattr(v, "is_helper"))
    others = {helper.__module__ for helper in helpers} - {module}
    return {inspect.getsource(sys.modules[other]) for other in others}.union(
        *map(_borrowed_sources, others)
    )


def _within(names: dict[str, object], function: Callable[..., object]) -> Callable[..., object]:
    return types.FunctionType(function.__code__, names)


class _Draft(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A helper's code, left for the kernel that it goes into to optimise.

    Numba would optimise each helper, and again with each caller. If it renames this method,
    compiling is that slow again, and no less right.
    """

    def _optimize_final_module(self) -> None:
        pass


class _HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., object]) -> object:
        self.state.library = _Draft(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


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
    """Keeps compiling, and loading from the cache, out of time limits.

    It also rests the garbage collector, which would walk the compiler's objects again and again.
    """

    def __init__(self) -> None:
        self._depth, self._meanwhile = 0, contextlib.ExitStack()

    def on_start(self, happening: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._meanwhile.enter_context(off_the_clock())
            if gc.isenabled():
                gc.disable()
                self._meanwhile.callback(gc.enable)

    def on_end(self, happening: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._meanwhile.close()


event.register("numba:compile", _Announcer())
event.register("numba:compiler_lock", _Stopwatch())
