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


_open: ContextVar[tuple[Provenance, ...]] = ContextVar("provenances", default=())
is_quiet = ContextVar("is_quiet", default=False)


@contextlib.contextmanager
def recording_provenance(*, quietly: bool = False) -> Iterator[Provenance]:
    """What is recorded inside goes into this record, and into any that were open before.

    `quietly`, it goes only here, and warnings are not issued: they are for the keeper to pass on.
    """
    provenance = Provenance({}, [])
    before = _open.set((provenance,) if quietly else (*_open.get(), provenance))
    was_quiet = is_quiet.set(quietly or is_quiet.get())
    try:
        yield provenance
    finally:
        _open.reset(before)
        is_quiet.reset(was_quiet)


def record(settings: Mapping[str, object], warnings: Iterable[str] = ()) -> None:
    """`record(*provenance)` carries an input's provenance over to what is made of it."""
    for provenance in _open.get():
        provenance.settings.update({key: str(v) for key, v in settings.items() if v is not None})
        provenance.warnings.extend(said for said in warnings if said not in provenance.warnings)


def with_provenance(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Give the function's result the `provenance` of its making."""

    @functools.wraps(function)
    def keeping(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with recording_provenance() as provenance:
            result = function(*arguments, **options)
        vars(result)["provenance"] = provenance
        return result

    return keeping
