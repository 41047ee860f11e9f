"""Turning kernels into machine code. Importing this loads Numba.

This file uses only Numba's public names. Where `numba_internals` no longer fits, it compiles the
plain way, and keeps nothing on disk: Numba's own cache would miss a change in a borrowed helper.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import hashlib
import importlib
import importlib.util
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from bnscore.core.errors import warn
from bnscore.core.running.monitor import off_the_clock

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy"}

_entry_points: dict[object, object] = {}


def compile_kernel(function: Function) -> Function:
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # machine code lets integers wrap in silence
    rebound = _with_globals(_compiled_globals(function.__module__), function)
    internals = _internals()
    options = internals.KERNEL_OPTIONS if internals else {}
    compiled = numba.njit(**_OPTIONS, **options)(rebound)
    if internals:
        sources = b"".join(sorted(_borrowed_sources(function.__module__)))
        try:
            internals.keep_on_disk(compiled, hashlib.sha256(sources).hexdigest())
        except (AttributeError, TypeError):
            _warn_of_version()
    return cast(Function, compiled)


def is_on_disk(compiled: object) -> bool:
    """Whether the cache has current machine code of a kernel, for any types of arguments."""
    internals = _internals()
    return bool(internals and internals.is_on_disk(compiled))


@functools.cache
def _internals() -> types.ModuleType | None:
    return _imported("bnscore.core.numba_internals")


def _imported(module: str) -> types.ModuleType | None:
    """A module that uses Numba's private names, or None if one of them has moved."""
    try:
        return importlib.import_module(module)
    except (ImportError, AttributeError):
        _warn_of_version()
        return None


@functools.cache  # so that it is said once
def _warn_of_version() -> None:
    warn(
        f"bnscore does not know the internals of Numba {numba.__version__}, and compiles the plain "
        "way. Results are the same, but slower, and each run may compile anew. Upgrade bnscore, "
        'or run: pip install "numba<0.69"'
    )


def entry_point(compiled: Function, example: tuple[object, ...]) -> Function:
    """The machine code of a kernel for the types of `example`, without Numba's dispatcher."""
    if numba.config.DISABLE_JIT:
        return compiled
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


@functools.cache
def _compiled_globals(module: str) -> dict[str, object]:
    """A copy of a module's globals, with its helpers compiled. The module keeps the plain ones."""
    names = dict(vars(sys.modules[module]))
    internals = _internals()
    options = internals.HELPER_OPTIONS if internals else {}
    as_helper = numba.njit(**_OPTIONS, **options)
    options = internals.ROUTINE_OPTIONS if internals else {}
    as_routine = numba.njit(**_OPTIONS, **options, fastmath={"reassoc", "contract"})
    for name, value in names.items():
        if not hasattr(value, "is_helper"):
            continue
        if value.__module__ != module:
            names[name] = _compiled_globals(value.__module__)[value.__name__]
        elif hasattr(value, "twin_module") and (twins := _imported(value.twin_module)):
            names[name] = getattr(twins, name)
        else:
            compiler = as_routine if hasattr(value, "is_routine") else as_helper
            names[name] = compiler(_with_globals(names, value))
            if internals:
                internals.ignore_literals(names[name])
    return names


def _borrowed_sources(module: str) -> set[bytes]:
    """The source of each other module whose helpers this one uses, and all their constants."""
    helpers = [value for value in vars(sys.modules[module]).values() if hasattr(value, "is_helper")]
    sources = {_source(helper.twin_module) for helper in helpers if hasattr(helper, "twin_module")}
    sources.add(_constants(module))
    for other in {helper.__module__ for helper in helpers} - {module}:
        sources.add(_source(other))
        sources |= _borrowed_sources(other)
    return sources


def _constants(module: str) -> bytes:
    """Numba freezes them into the machine code, but does not see that an imported one changed."""

    def spelled(value: object) -> object:
        if isinstance(value, np.ndarray):
            return value.tobytes()
        if isinstance(value, type):  # an enumeration's members, or a named tuple's fields
            members = getattr(value, "__members__", {}).values()
            return [*(member.value for member in members), *getattr(value, "_fields", ())]
        if isinstance(value, tuple):
            return list(map(spelled, value))
        return value if isinstance(value, int | float | np.number) else None

    names = vars(sys.modules[module]).items()
    return repr([(name, spelled(value)) for name, value in names if spelled(value)]).encode()


def _source(module: str) -> bytes:
    spec: Any = importlib.util.find_spec(module)
    return bytes(spec.loader.get_data(spec.origin))


def _with_globals(
    names: dict[str, object], function: Callable[..., object]
) -> Callable[..., object]:
    """A copy of the function that looks up its global names in `names`."""
    return types.FunctionType(function.__code__, names)


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once. A kernel that comes from the cache raises no such event."""

    has_printed = False

    def on_start(self, numba_event: Any) -> None:
        is_ours = numba_event.data["dispatcher"].py_func.__module__.startswith("bnscore.")
        if is_ours and not self.has_printed:
            self.has_printed = True
            reuse = "; later runs reuse it" if _internals() else ""
            print(f"bnscore: compiling what this job needs{reuse}.", file=sys.stderr)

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
