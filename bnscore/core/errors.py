"""The one error and the one warning that users meet."""

from __future__ import annotations

import inspect
import warnings

from bnscore.core.provenance import is_quiet, record


class BnscoreError(ValueError):
    """Bad input. The message names the place and says what to do."""


class BnscoreWarning(UserWarning):
    """The input or a result may not be what the user expects. The message names the remedy."""


def warn(message: str) -> None:
    """Issue a `BnscoreWarning` that points at the caller's line, not at ours."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "bnscore":
        frame = frame.f_back
        level += 1
    record({}, [message])
    if not is_quiet.get():
        warnings.warn(message, BnscoreWarning, stacklevel=level)
