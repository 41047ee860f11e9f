"""Whole files in and out."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
from pathlib import Path

import pyarrow as pa

from bnscore.errors import BnscoreError, option, shorten

PathLike = str | os.PathLike[str]
STANDARD_INPUT = "-"


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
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


def read_bytes(path: PathLike) -> bytes:
    try:
        if str(path) == STANDARD_INPUT:
            return sys.stdin.buffer.read()
        content = as_path(path).read_bytes()
        if is_gzipped(path):
            return bytes(pa.input_stream(pa.py_buffer(content), compression="gzip").read())
        return content
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise BnscoreError(f"Cannot read {describe(path)}: {reason}.") from None


def read_text(path: PathLike, encoding: str = "utf-8", remedy: str | None = None) -> str:
    """A file's text, with no byte-order mark and with `\\n` for every line end."""
    remedy = remedy or (
        f"Give its encoding with {option('encoding')}, such as cp1252, utf-16 or gbk, "
        "or save it as UTF-8."
    )
    try:
        text = read_bytes(path).decode(encoding)
    except (LookupError, TypeError):
        raise BnscoreError(f"There is no encoding {encoding!r}. {remedy}") from None
    except UnicodeError:
        raise BnscoreError(f"{describe(path)} is not {encoding} text. {remedy}") from None
    if "\0" in text:
        raise BnscoreError(f"{describe(path)} is not {encoding} text. {remedy}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_whole(path: PathLike, content: str | bytes) -> None:
    """Replace a file whole or not at all: write beside it, then rename."""
    payload = content.encode() if isinstance(content, str) else content
    if is_gzipped(path):
        payload = pa.compress(payload, "gzip", asbytes=True)
    try:
        target = as_path(path)
        if target.exists() and not target.is_file():  # a device or a pipe must stay one
            target.write_bytes(payload)
        else:
            _replace(target.resolve(), payload)
    except OSError as error:
        raise BnscoreError(f"Cannot write {path}: {error.strerror or error}.") from None


def _replace(target: Path, payload: bytes) -> None:
    draft = target.with_name(f".bnscore-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(payload)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
