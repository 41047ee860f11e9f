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

# Kernels allocate nothing, so Numba's runtime (NRT) is off. Its counting of references to arrays
# would take longer than many helpers do, and would double the time to compile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_entry_points: dict[object, object] = {}


def compile_kernel(function: Function) -> Function:
    rebound = _with_globals(_compiled_globals(function.__module__), function)
    compiled = numba.njit(**_OPTIONS)(rebound)
    with contextlib.suppress(OSError, RuntimeError):  # no folder is writable, not even the user's
        compiled._cache = _ForgivingCache(rebound)  # noqa: SLF001 (as `cache=True` sets Numba's own)
    return cast(Function, compiled)


def entry_point(compiled: Function, example: tuple[object, ...]) -> Function:
    """The machine code of a kernel for the types of `example`, without Numba's dispatcher."""
    key = (compiled, *map(_type_key, example))
    if key not in _entry_points:  # Numba's own look-up of the types is slower still
        _entry_points[key] = cast(Any, compiled).compile(tuple(map(numba.typeof, example)))
    return cast(Function, _entry_points[key])


def _type_key(value: object) -> object:
    """A key that is equal for values of one Numba type."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    if isinstance(value, tuple):
        return (type(value), *map(_type_key, value))
    return type(value)


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk, except that one which is damaged or read-only raises no error."""

    def _index_key(self, signature: object, codegen: object) -> object:
        """Add the imported helpers' source to the key: Numba watches only the kernel's file."""
        sources = "".join(sorted(_imported_helper_sources(self._py_func.__module__)))
        return super()._index_key(signature, codegen), hashlib.sha256(sources.encode()).hexdigest()

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling raises many kinds of error
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, code: object) -> None:
        with contextlib.suppress(Exception):  # it reads the index too, which may still be damaged
            super().save_overload(signature, code)


@functools.cache
def _compiled_globals(module: str) -> dict[str, object]:
    """A copy of a module's globals, with its helpers compiled. The module keeps the plain ones."""
    names = dict(vars(sys.modules[module]))
    as_helper = numba.njit(
        no_cpython_wrapper=True, forceinline=True, pipeline_class=_HelperCompiler, **_OPTIONS
    )
    for name, value in names.items():
        if not hasattr(value, "is_helper"):
            continue
        if value.__module__ == module:
            names[name] = as_helper(_with_globals(names, value))
        else:
            names[name] = _compiled_globals(value.__module__)[value.__name__]
    return names


def _imported_helper_sources(module: str) -> set[str]:
    """The source of each other module whose helpers this one uses, directly or not."""
    helpers = (value for value in vars(sys.modules[module]).values() if hasattr(value, "is_helper"))
    sources = set()
    for other in {helper.__module__ for helper in helpers} - {module}:
        sources.add(inspect.getsource(sys.modules[other]))
        sources |= _imported_helper_sources(other)
    return sources


def _with_globals(
    names: dict[str, object], function: Callable[..., object]
) -> Callable[..., object]:
    """A copy of the function that looks up its global names in `names`."""
    return types.FunctionType(function.__code__, names)


class _UnoptimisedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A helper's code, which is optimised only as part of the kernel that inlines it.

    Numba would optimise each helper alone, and again in each caller. If a later Numba renames
    this method, compiling gets slower but stays correct.
    """

    def _optimize_final_module(self) -> None:
        pass


class _HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., object]) -> object:
        self.state.library = _UnoptimisedLibrary(
            self.state.targetctx.codegen(), function.__qualname__
        )
        return super().compile_extra(function)


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once. A kernel that comes from the cache raises no such event."""

    has_printed = False

    def on_start(self, numba_event: Any) -> None:
        is_ours = numba_event.data["dispatcher"].py_func.__module__.startswith("bnscore.")
        if is_ours and not self.has_printed:
            self.has_printed = True
            print("bnscore: compiling what this job needs; later runs reuse it.", file=sys.stderr)

    def on_end(self, numba_event: Any) -> None:
        pass


class _ClockPauser(event.Listener):  # type: ignore[misc]
    """Keeps compiling, and loading from the cache, out of time limits.

    It also stops the garbage collector, which would walk the compiler's objects again and again.
    """

    def __init__(self) -> None:
        self._depth = 0  # the compiler's lock is re-entrant
        self._pauses = contextlib.ExitStack()

    def on_start(self, numba_event: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._pauses.enter_context(off_the_clock())
            if gc.isenabled():
                gc.disable()
                self._pauses.callback(gc.enable)

    def on_end(self, numba_event: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._pauses.close()


event.register("numba:compile", _CompilingNotice())
event.register("numba:compiler_lock", _ClockPauser())
