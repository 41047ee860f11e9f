"""A table that comes in partitions, as a folder of files or a Dask DataFrame, joined into one."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnscore.core import files
from bnscore.core.errors import BnscoreError, notify, warn
from bnscore.core.files import PathLike
from bnscore.core.phrases import listing
from bnscore.core.provenance import Provenance, record, recording_provenance
from bnscore.tables.column import EMPTY, Column, code_type
from bnscore.tables.labels import Cells, column_of
from bnscore.tables.sourced_frame import LINES_PER_FILE, SourcedFrame

TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".pq")
MAX_WARNINGS = 5  # the partitions of one table mostly repeat each other's

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?")


class NoRows(BnscoreError):
    """The file has no rows of data."""


def is_dask_frame(table: object) -> bool:
    return hasattr(type(table), "to_delayed") and hasattr(table, "columns")


def files_of(path: PathLike) -> list[str]:
    folder = files.as_path(path).absolute()  # a worker may have started elsewhere
    if not folder.is_dir():
        return [str(folder)]
    # Spark and Dask leave notes such as _SUCCESS beside the partitions.
    inside = sorted(p for p in folder.iterdir() if not p.name.startswith((".", "_")))
    if nested := [p.name for p in inside if p.is_dir()]:
        raise BnscoreError(
            f"{path} holds folders: {listing(nested, 3)}. Put the files in one folder, or read "
            "them with dask.dataframe and pass that."
        )
    tables = [str(p) for p in inside if files.suffix(p) in TABLE_ENDINGS]
    if not tables:
        raise BnscoreError(f"The folder {path} holds no CSV or Parquet file.")
    if others := [p.name for p in inside if files.suffix(p) not in TABLE_ENDINGS]:
        notify(f"{path}: left out {listing(others, 3)}, since only CSV and Parquet files are read.")
    return tables


def read_partition(
    piece: Any, read: Callable[[Any], SourcedFrame]
) -> tuple[SourcedFrame | None, Provenance]:
    """None if it has no rows. Its warnings are held back, for `repeat_warnings`."""
    with recording_provenance(quietly=True) as provenance:
        try:
            table = read(piece).compacted()
        except NoRows:
            return None, provenance
    return table if len(table.frame) else None, provenance


def repeat_warnings(provenances: Sequence[Provenance], source: str) -> None:
    record(provenances[0].settings | {"file": source})
    messages = dict.fromkeys(message for one in provenances for message in one.warnings)
    for message in list(messages)[:MAX_WARNINGS]:
        warn(message)


def check_columns(names_by_part: Sequence[tuple[str, Collection[str]]], source: str) -> None:
    if not names_by_part:
        raise NoRows(f"There are no rows in {source}.")
    (first, names), *others = names_by_part
    for other, its_names in others:
        if differing := sorted({*names} ^ {*its_names}):
            raise BnscoreError(f"{first} and {other} differ in the columns {listing(differing)}.")


def read_folder(path: PathLike, read: Callable[[str], SourcedFrame]) -> SourcedFrame:
    tables, provenances = zip(*(read_partition(file, read) for file in files_of(path)), strict=True)
    repeat_warnings(provenances, str(path))
    parts: list[SourcedFrame] = [table for table in tables if table is not None]
    check_columns([(part.source, part.names) for part in parts], str(path))
    columns = {name: _joined([part.frame[name] for part in parts]) for name in parts[0].names}
    marks = {part.likely_decimal for part in parts} - {None}
    marks = marks - {";"} or marks
    return replace(
        parts[0],
        frame=pd.DataFrame(columns, copy=False),
        source=str(path),
        lines=np.concatenate(
            [k * LINES_PER_FILE + np.array(p.lines, np.int64) for k, p in enumerate(parts)]
        ),
        files=[Path(part.source).name for part in parts],
        likely_decimal="either" if len(marks) > 1 else next(iter(marks), None),
    )


def _joined(parts: Sequence[pd.Series]) -> Cells:
    if any(part.dtype == float for part in parts):
        with contextlib.suppress(ValueError):  # then some partition has a word among its numbers
            return np.concatenate([part.to_numpy(float) for part in parts])
    columns = [column_of(part) for part in parts]
    spellings = spelled_alike([column.labels for column in columns])
    labels = [label for of_part in spellings for label in of_part]
    starts = np.cumsum([0, *map(len, spellings)]).tolist()
    codes = [
        np.array([*range(start, end), EMPTY], code_type(len(labels)))[column.codes]
        for column, (start, end) in zip(columns, itertools.pairwise(starts), strict=True)
    ]
    is_ordered = all(c.is_ordered and c.labels == columns[0].labels for c in columns)
    return Column(np.concatenate(codes), labels, is_ordered).relabelled(labels).to_categorical()


def spelled_alike(labels_by_part: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """Timestamps are spelled as days in a partition where all of them happen to be midnight."""
    are_days = [all(map(_DAY.fullmatch, labels)) for labels in labels_by_part]
    others = [labels for labels, days in zip(labels_by_part, are_days, strict=True) if not days]
    if not others or not all(map(_MOMENT.fullmatch, itertools.chain(*others))):
        return list(labels_by_part)
    return [
        [f"{day} 00:00:00" for day in labels] if days else labels
        for labels, days in zip(labels_by_part, are_days, strict=True)
    ]
