"""What rests on Numba's private names: a safe cache on disk, and quicker compiling.

If one of those names has moved, importing this raises `ImportError` or `AttributeError`.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from numba.core import caching, codegen, compiler, cpu, dispatcher
from numba.core.types.misc import unliteral


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk, except that one which is damaged or read-only raises no error."""

    def __init__(self, function: Callable[..., object], borrowed: str) -> None:
        super().__init__(function)
        self._borrowed = borrowed

    def _index_key(self, *arguments: object) -> object:
        """Add the digest of borrowed helpers to the key: Numba watches only the kernel's file."""
        return super()._index_key(*arguments), self._borrowed

    def has_code(self) -> bool:
        try:
            return any(key[1] == self._borrowed for key in self._cache_file._load_index())  # noqa: SLF001
        except Exception:  # as in `load_overload`
            return False

    def load_overload(self, *arguments: object) -> object:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling raises many kinds of error
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: object) -> None:
        with contextlib.suppress(Exception):  # it reads the index too, which may still be damaged
            super().save_overload(*arguments)


def keep_on_disk(compiled: Any, borrowed: str) -> None:
    """Do as `cache=True`, but renew the code whenever the digest `borrowed` changes."""
    _require(compiled, "_cache")
    with contextlib.suppress(OSError, RuntimeError):  # no folder is writable, not even the user's
        compiled._cache = _ForgivingCache(compiled.py_func, borrowed)  # noqa: SLF001


def ignore_literals(compiled: Any) -> None:
    """Numba would compile a helper anew for each constant, such as 0 or True, that it is passed."""
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(unliteral, args)), kws)


def is_on_disk(compiled: object) -> bool:
    cache = getattr(compiled, "_cache", None)
    return isinstance(cache, _ForgivingCache) and cache.has_code()


class _UnoptimisedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A helper's code, which is optimised only as part of the kernel that inlines it.

    Numba would optimise each helper alone, and again in each caller. If a later Numba renames
    this method, compiling gets slower but stays correct.
    """

    def _optimize_final_module(self) -> None:
        pass


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """It keeps its routines to itself, or calls would reach their unoptimised namesakes."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == function.linkage.linkonce_odr:
                function.linkage = "internal"
        super()._optimize_final_module()


class _HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    library_type: type[Any] = _UnoptimisedLibrary

    def compile_extra(self, function: Callable[..., object]) -> object:
        with contextlib.suppress(AttributeError, TypeError):  # Numba then makes its own library
            library = self.library_type(self.state.targetctx.codegen(), function.__qualname__)
            library.enable_object_caching()
            self.state.library = library
        return super().compile_extra(function)


class _KernelCompiler(_HelperCompiler):
    library_type = _KernelLibrary


def _require(owner: object, *names: str) -> None:
    """Raise `AttributeError` now: to set or override a name that has moved would raise nothing."""
    for name in names:
        getattr(owner, name)


# Kernels allocate nothing, so Numba's runtime (NRT) is off. Its counting of references to arrays
# would take longer than many helpers do, and would double the time to compile.
_BARE = {"no_cfunc_wrapper": True, "_nrt": False}
KERNEL_OPTIONS = {**_BARE, "pipeline_class": _KernelCompiler}
_INLINED = {**_BARE, "no_cpython_wrapper": True, "forceinline": True}
HELPER_OPTIONS = {**_INLINED, "pipeline_class": _HelperCompiler}
ROUTINE_OPTIONS = {**HELPER_OPTIONS, "forceinline": False}

_require(cpu.CPUTargetOptions, *_INLINED)
_require(caching.FunctionCache, "_index_key", "load_overload", "save_overload", "flush")
_require(caching.IndexDataCacheFile, "_load_index")
_require(dispatcher.Dispatcher, "get_call_template")
