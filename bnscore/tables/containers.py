"""The file that a table is in: finding it in a zip, and naming the kinds that we do not read."""

from __future__ import annotations

import contextlib
import io
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple, cast

from bnscore.core import files
from bnscore.core.errors import BnscoreError
from bnscore.core.files import PathLike
from bnscore.core.phrases import listing

_SAVE = "Save it as CSV."
_UNPACK = "Unpack it."
_FROM_R = "In R, save the table with write.csv()."

# Files that cannot be read, by their ending or first bytes: what each is, and the remedy.
_BY_ENDING = {
    (".xls", ".xlsb", ".ods", ".numbers"): ("a spreadsheet", "Save it as .xlsx or as CSV."),
    (".rds", ".rda", ".rdata"): ("an R data file", _FROM_R),
    (".sas7bdat", ".xpt"): ("a SAS file", _SAVE),
    (".por",): ("a portable SPSS file", "Save it as .sav or as CSV."),
    (".json", ".jsonl", ".ndjson"): ("JSON", _SAVE),
    (".html", ".htm", ".xml"): ("a page of markup", _SAVE),
    (".pkl", ".pickle"): ("a Python pickle", _SAVE),
    (".pdf", ".docx"): ("a document", _SAVE),
    (".tar", ".tgz"): ("a tar archive", _UNPACK),
}
_BY_SIGNATURE = {
    (b"RDX", b"X\n\0\0"): ("an R data file", _FROM_R),
    (b"\x1f\x8b",): ("gzipped", "End its name in .gz."),
    (b"PK\x03\x04",): ("a zip or an Excel workbook", "End its name in .zip or .xlsx."),
    (b"PAR1",): ("a Parquet file", "End its name in .parquet."),
    (b"<stata_dta>",): ("a Stata file", "End its name in .dta."),
    (b"$FL2", b"$FL3"): ("an SPSS file", "End its name in .sav."),
    (b"\xd0\xcf\x11\xe0",): ("an old or a locked Office file", "Save it as .xlsx or as CSV."),
    (b"BZh91AY", b"\xfd7zXZ", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd", b"Rar!\x1a"): (
        "compressed, but not as zip or gzip",
        _UNPACK,
    ),
    (b"ARROW1", b"FEA1"): ("a Feather file", "Save it as Parquet or as CSV."),
    (b"SQLite format",): ("an SQLite database", _SAVE),
    (b"\x89HDF", b"MATLAB 5", b"\x93NUMPY"): ("an HDF5, MATLAB or NumPy file", _SAVE),
}


class TableFile(NamedTuple):
    source: str  # for messages
    suffix: str
    stream: io.BufferedReader[io.RawIOBase]


@contextlib.contextmanager
def opened_table(path: PathLike) -> Iterator[TableFile]:
    with contextlib.ExitStack() as stack:
        source = files.describe(path)
        suffix = files.suffix(path)
        stream = stack.enter_context(files.opened(path))
        if suffix == ".zip":
            name, stream = stack.enter_context(_only_member(stream, source))
            source = f"{source} ({name})"
            suffix = PurePosixPath(name.lower()).suffix
        for endings, (kind, remedy) in _BY_ENDING.items():
            if suffix in endings:
                raise BnscoreError(f"Cannot read {source}, which is {kind}. {remedy}")
        buffered = io.BufferedReader(cast(io.RawIOBase, stream), 1 << 16)
        stack.callback(buffered.detach)
        yield TableFile(source, suffix, buffered)


def refuse_binary(file: TableFile) -> None:
    """Refuse a known binary format by name. Otherwise the error would blame its encoding."""
    start = file.stream.peek(16)
    for signatures, (kind, remedy) in _BY_SIGNATURE.items():
        # A header may begin as a signature does, but holds no zero byte.
        if start.startswith(signatures) and b"\0" in start[:4096]:
            raise BnscoreError(f"Cannot read {file.source} as text: it is {kind}. {remedy}")


@contextlib.contextmanager
def _only_member(stream: BinaryIO, source: str) -> Iterator[tuple[str, BinaryIO]]:
    try:
        archive = zipfile.ZipFile(stream)
        names = [name for name in archive.namelist() if _may_be_a_table(name)]
        if len(names) != 1:
            raise BnscoreError(
                f"{source} must hold one table, and holds {listing(names) or 'none'}. {_UNPACK}"
            )
        member = archive.open(names[0])
    except (zipfile.BadZipFile, RuntimeError) as error:  # RuntimeError: it has a password
        raise BnscoreError(f"Cannot read {source} as a zip: {error}.") from None
    try:
        with member:
            yield names[0], cast(BinaryIO, member)
    except zipfile.BadZipFile as error:
        raise BnscoreError(f"{source} is damaged: {error}.") from None


def _may_be_a_table(name: str) -> bool:
    path = PurePosixPath(name.lower())
    is_auxiliary = path.name.startswith((".", "readme", "licen")) or "__macosx" in path.parts
    return not name.endswith("/") and not is_auxiliary
