"""Reading and writing files, gzipped or not, with errors that name the file."""

from __future__ import annotations

import contextlib
import gzip
import io
import os
import secrets
import shutil
import sys
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import BinaryIO, cast

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import shorten

PathLike = str | os.PathLike[str]
STANDARD_INPUT = "-"


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise BnscoreError(f"Expected the path of a file, not {shorten(path)}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on "~nobody")


def describe(path: PathLike) -> str:
    """How messages refer to a file."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def suffix(path: PathLike) -> str:
    """The ending that tells a file's format, beneath any `.gz`."""
    return Path(as_path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: PathLike) -> bool:
    return as_path(path).suffix.lower() == ".gz"


@contextlib.contextmanager
def opened(path: PathLike) -> Iterator[BinaryIO]:
    """A file's bytes, unpacked if it is gzipped. Any failure to read them names the file."""
    try:
        if str(path) == STANDARD_INPUT:
            yield sys.stdin.buffer
            return
        open_file = gzip.open if is_gzipped(path) else open
        with open_file(as_path(path), "rb") as stream:
            yield cast(BinaryIO, stream)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise BnscoreError(f"Cannot read {describe(path)}: {reason}.") from None


def read_bytes(path: PathLike) -> bytes:
    with opened(path) as stream:
        return stream.read()


def text_pieces(
    stream: BinaryIO, source: str, encoding: str, remedy: str, size: int = -1
) -> Generator[str, None, None]:
    """Yield whole lines, about `size` characters at a time, with plain line ends and no BOM."""
    try:
        text = io.TextIOWrapper(stream, encoding)
    except (LookupError, TypeError):
        raise BnscoreError(f"There is no encoding {encoding!r}. {remedy}") from None
    try:
        piece = text.read(size).removeprefix("\ufeff") + text.readline()
        while piece:
            if "\0" in piece:
                raise UnicodeError
            yield piece
            piece = text.read(size) + text.readline()
    except UnicodeError:
        raise BnscoreError(f"{source} is not {encoding} text. {remedy}") from None
    finally:
        if not stream.closed:
            text.detach()  # the stream is the caller's to close


def decode(content: bytes, source: str, encoding: str, remedy: str) -> str:
    return "".join(text_pieces(io.BytesIO(content), source, encoding, remedy))


def write_whole(path: PathLike, content: str | bytes) -> None:
    """Replace a file whole or not at all: write beside it, then rename."""
    payload = content.encode() if isinstance(content, str) else content
    if is_gzipped(path):
        payload = gzip.compress(payload, 6, mtime=0)
    try:
        target = as_path(path)
        if target.exists() and not target.is_file():  # a device or a pipe must stay one
            target.write_bytes(payload)
        else:
            _replace(target.resolve(), payload)
    except OSError as error:
        raise BnscoreError(f"Cannot write {path}: {error.strerror or error}.") from None


def _replace(target: Path, payload: bytes) -> None:
    temporary = target.with_name(f".bnscore-{secrets.token_hex(6)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(payload)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
