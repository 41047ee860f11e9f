"""What went into a result, for its report: the options in force, and the warnings on the way."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import NamedTuple, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Provenance(NamedTuple):
    settings: dict[str, str]
    warnings: list[str]


_active: ContextVar[tuple[Provenance, ...]] = ContextVar("provenances", default=())
is_quiet = ContextVar("is_quiet", default=False)


@contextlib.contextmanager
def recording_provenance(*, quietly: bool = False) -> Iterator[Provenance]:
    """Collect the settings and warnings of the block. Enclosing recordings get them too.

    With `quietly`, enclosing recordings get nothing and no warning is issued. The caller then
    decides what to pass on.
    """
    provenance = Provenance({}, [])
    enclosing = () if quietly else _active.get()
    active_token = _active.set((*enclosing, provenance))
    quiet_token = is_quiet.set(quietly or is_quiet.get())
    try:
        yield provenance
    finally:
        _active.reset(active_token)
        is_quiet.reset(quiet_token)


def record(settings: Mapping[str, object], warnings: Iterable[str] = ()) -> None:
    """Add settings and warnings to every active recording.

    `record(*provenance)` carries an input's provenance over to the result that is made from it.
    """
    for provenance in _active.get():
        for name, value in settings.items():
            if value is not None:
                provenance.settings[name] = str(value)
        for warning in warnings:
            if warning not in provenance.warnings:
                provenance.warnings.append(warning)


def with_provenance(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Set `provenance` on the function's result, to what was recorded during the call."""

    @functools.wraps(function)
    def wrapper(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with recording_provenance() as provenance:
            result = function(*arguments, **options)
        vars(result)["provenance"] = provenance
        return result

    return wrapper
