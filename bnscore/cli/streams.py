"""Standard output and error that cannot stop a command before it has written its files."""

from __future__ import annotations

import io
import sys
from typing import Any, TextIO


class Outlet(io.FileIO):
    """Once a write fails, as when `head` has read enough, it keeps the error and drops the rest."""

    failure: OSError | None = None

    def write(self, content: Any, /) -> int:
        if self.failure is None:
            try:
                return super().write(content)
            except OSError as error:
                self.failure = error
        return len(content)


def guard_streams() -> Outlet | None:
    """Send both streams through outlets, and return that of standard output, if it needs one."""
    sys.stderr, _ = _guarded(sys.stderr)
    sys.stdout, outlet = _guarded(sys.stdout)
    return outlet


def _guarded(stream: TextIO) -> tuple[TextIO, Outlet | None]:
    if not isinstance(stream, io.TextIOWrapper):
        return stream, None
    stream.reconfigure(errors="backslashreplace")  # a name must not crash a narrow encoding
    if stream.isatty() or stream not in (sys.__stdout__, sys.__stderr__):
        return stream, None
    outlet = Outlet(stream.fileno(), "w", closefd=False)
    buffer = io.BufferedWriter(outlet)
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True), outlet
