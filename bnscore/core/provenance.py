"""What went into a result, for its report: the options in force, and the warnings on the way."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import NamedTuple, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Journal(NamedTuple):
    settings: dict[str, str]
    warnings: list[str]


_open: ContextVar[tuple[Journal, ...]] = ContextVar("journals", default=())
is_quiet = ContextVar("is_quiet", default=False)


@contextlib.contextmanager
def keeping_journal(*, quietly: bool = False) -> Iterator[Journal]:
    """What is recorded inside goes into this journal, and into any that were open before.

    `quietly`, it goes only here, and warnings are not issued: they are for the keeper to pass on.
    """
    journal = Journal({}, [])
    before = _open.set((journal,) if quietly else (*_open.get(), journal))
    was_quiet = is_quiet.set(quietly or is_quiet.get())
    try:
        yield journal
    finally:
        _open.reset(before)
        is_quiet.reset(was_quiet)


def record(settings: Mapping[str, object], warnings: Iterable[str] = ()) -> None:
    """`record(*journal)` carries an input's journal over to what is made of it."""
    for journal in _open.get():
        journal.settings.update({key: str(v) for key, v in settings.items() if v is not None})
        journal.warnings.extend(said for said in warnings if said not in journal.warnings)


def journalled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Give the function's result the `journal` of its making."""

    @functools.wraps(function)
    def keeping(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with keeping_journal() as journal:
            result = function(*arguments, **options)
        vars(result)["journal"] = journal
        return result

    return keeping
