"""The one error and the one warning that users meet."""

from __future__ import annotations

import inspect
import warnings
from typing import NamedTuple

from bnscore.core.phrases import option
from bnscore.core.provenance import is_quiet, record


class Remedy(NamedTuple):
    """A way out: what it does, and the option that does it, by its name in Python."""

    action: str
    option: str
    value: object = None

    def __str__(self) -> str:
        return f"{self.action} with {option(self.option, self.value)}"


class BnscoreError(ValueError):
    """Bad input. The message names the place and says what to do."""

    def __init__(self, problem: str, *remedies: Remedy) -> None:
        super().__init__(problem, *remedies)
        self.problem = problem
        self.remedies = remedies

    def __str__(self) -> str:
        return with_remedies(self.problem, *self.remedies)


class BnscoreWarning(UserWarning):
    """The input or a result may not be what the user expects. The message names the remedy."""


class BnscoreNotice(BnscoreWarning):
    """What was done with the input unasked. It needs no action, unless that was a mistake."""


class _Noticed(str):
    """A notice's text, which stays a notice when it is recorded quietly and issued later."""

    __slots__ = ()


def with_remedies(problem: str, *remedies: Remedy) -> str:
    ways = ", or ".join(map(str, remedies))
    return f"{problem} {ways[0].upper()}{ways[1:]}." if ways else problem


def warn(message: str, category: type[BnscoreWarning] = BnscoreWarning) -> None:
    """Issue a warning that points at the caller's line, not at ours."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "bnscore":
        frame = frame.f_back
        level += 1
    record({}, [message])
    if not is_quiet.get():
        kind = BnscoreNotice if isinstance(message, _Noticed) else category
        warnings.warn(message, kind, stacklevel=level)


def notify(message: str) -> None:
    warn(_Noticed(message))
