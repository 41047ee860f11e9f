"""A table that comes in partitions: a folder of files, or a Dask DataFrame.

Each partition is read and encoded alone, by a worker if there is a cluster. Only its states and
its warnings come back.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from bnscore.core import files
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.files import PathLike
from bnscore.core.phrases import listing
from bnscore.core.provenance import Provenance, record, recording_provenance
from bnscore.core.running.cluster import Scheduler, connect, connected, results_of
from bnscore.data.distributed_table import DistributedTable
from bnscore.data.encoded import Encoded, merged
from bnscore.data.variable import Variable
from bnscore.io.tables.read_csv import NoRows, as_sourced
from bnscore.io.tables.sourced_frame import SourcedFrame
from bnscore.preparing import column_warnings
from bnscore.preparing.encode_frame import Roles, check_states, encode_frame

TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".pq")
MAX_WARNINGS = 5  # the partitions of one table mostly repeat each other's

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?")


class Folder(NamedTuple):
    path: PathLike  # of a folder, or of one file
    read: Callable[[str], SourcedFrame] = as_sourced


class _Partition(NamedTuple):
    rows: Encoded | None  # its distinct ones, if it has any
    source: str
    provenance: Provenance


def are_partitions(table: object) -> bool:
    is_folder = isinstance(table, str | os.PathLike) and os.path.isdir(files.as_path(table))  # noqa: PTH112
    return is_folder or isinstance(table, Folder) or _is_dask_frame(table)


def _is_dask_frame(table: object) -> bool:
    return hasattr(type(table), "to_delayed") and hasattr(table, "columns")


def encode_partitions(table: Any, weights: str | None, scheduler: Scheduler | None) -> Encoded:
    read: Callable[[Any], SourcedFrame]
    if _is_dask_frame(table):
        pieces = table.to_delayed()
        read = as_sourced
        source = "the data"
        scheduler = scheduler or _current_client()
    else:
        folder = table if isinstance(table, Folder) else Folder(table)
        pieces = _files_of(folder.path)
        read = folder.read
        source = str(folder.path)
    encode = functools.partial(_encode_partition, read=read, weights=weights)
    if scheduler is None:
        parts = [encode(p if isinstance(p, str) else p.compute()) for p in pieces]
        variables, filled = _agree([_outline(part) for part in parts], source)
        data = _merge(variables, *(parts[number] for number in filled))
    else:
        data = _distribute(connect(scheduler), pieces, encode, source)
    record({"file": source})
    column_warnings.warn_of_columns(data, source, is_partitioned=True)
    return data


def _current_client() -> Scheduler | None:
    try:
        import distributed

        return distributed.get_client()
    except (ImportError, ValueError):
        return None


def _files_of(path: PathLike) -> list[str]:
    if isinstance(path, pd.DataFrame):
        raise BnscoreError("scheduler is for a folder or a Dask DataFrame, not for one of pandas.")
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
        warn(f"{path}: left out {listing(others, 3)}, since only CSV and Parquet files are read.")
    return tables


def _distribute(
    client: Scheduler, pieces: Sequence[Any], encode: Callable[[Any], _Partition], source: str
) -> DistributedTable:
    from dask.delayed import delayed

    with connected(client):
        parts = client.compute([delayed(encode, pure=False)(piece) for piece in pieces])
        outlines = results_of(client, [client.submit(_outline, part) for part in parts])
        variables, filled = _agree(outlines, source)
        sizes = {number: outlines[number].n_rows for number in filled}
        groups = DistributedTable.plan_shards(sizes, sum(client.nthreads().values()))
        merge = functools.partial(_merge, variables)
        shards = [
            client.submit(merge, *(parts[number] for number in group), pure=False)
            for group in groups
        ]
        return DistributedTable.of(variables, client, shards)


def _encode_partition(
    piece: str | pd.DataFrame, read: Callable[[Any], SourcedFrame], weights: str | None
) -> _Partition:
    with recording_provenance(quietly=True) as provenance:
        try:
            table = read(piece)
        except NoRows:
            return _Partition(None, str(piece), provenance)
        if not len(table.frame):
            return _Partition(None, table.source, provenance)
        if any(values.hasnans for _, values in table.frame.items()):
            _refuse_gaps(table)
        rows = encode_frame(table, Roles.of(table, weights), "error").distinct()
    if not rows.has_whole_weights:
        raise BnscoreError(f"{table.source}: a table in partitions takes only whole weights.")
    return _Partition(rows, table.source, provenance)


def _refuse_gaps(table: SourcedFrame) -> None:
    is_empty = table.frame.isna().to_numpy()
    row, column = divmod(int(is_empty.argmax()), is_empty.shape[1])
    raise BnscoreError(
        f"{table.place(row, table.names[column])}: the cell is missing, and a table in partitions "
        "must be complete. Drop or fill the empty cells first."
    )


class _Outline(NamedTuple):
    """What the client needs to know of a partition whose rows stay on a worker."""

    variables: tuple[Variable, ...]
    n_rows: int
    source: str
    provenance: Provenance


def _outline(part: _Partition) -> _Outline:
    rows, source, provenance = part
    if rows is None:
        return _Outline((), 0, source, provenance)
    return _Outline(rows.variables, rows.n_rows, source, provenance)


def _agree(outlines: Sequence[_Outline], source: str) -> tuple[tuple[Variable, ...], list[int]]:
    """The variables of the whole table, and the partitions that have rows."""
    messages = dict.fromkeys(
        message for outline in outlines for message in outline.provenance.warnings
    )
    for message in list(messages)[:MAX_WARNINGS]:
        warn(message)
    filled = [number for number, outline in enumerate(outlines) if outline.n_rows]
    if not filled:
        raise BnscoreError(f"There are no rows in {source}.")
    first = outlines[filled[0]]
    record(first.provenance.settings)
    for other in (outlines[number] for number in filled):
        differing = {v.name for v in other.variables} ^ {v.name for v in first.variables}
        if differing:
            raise BnscoreError(
                f"{first.source} and {other.source} differ in the columns "
                f"{listing(sorted(differing))}."
            )
    in_each_partition = zip(*(outlines[number].variables for number in filled), strict=True)
    variables = tuple(map(_united, in_each_partition))
    check_states(variables)
    return variables, filled


def _united(versions: Sequence[Variable]) -> Variable:
    """One variable with the states of all the partitions. If they agree, their order stays."""
    if len(set(versions)) == 1:
        return versions[0]
    days = {version for version in versions if all(map(_DAY.fullmatch, version.states))}
    states = {state for version in set(versions) - days for state in version.states}
    # Timestamps are spelled as days in a partition where all of them happen to be midnight.
    has_times = bool(states) and all(map(_MOMENT.fullmatch, states))
    for version in days:
        states.update(map(_at_midnight, version.states) if has_times else version.states)
    return Variable.label(versions[0].name, sorted(states))


def _at_midnight(day: str) -> str:
    return f"{day} 00:00:00"


def _merge(variables: tuple[Variable, ...], *parts: _Partition) -> Encoded:
    tables = [part.rows for part in parts if part.rows]
    respelled = [
        replace(t, variables=tuple(map(_respelled, t.variables, variables))) for t in tables
    ]
    return merged(respelled, variables)


def _respelled(version: Variable, united: Variable) -> Variable:
    """A partition's variable, with its states as `_united` spelled them."""
    if set(version.states) <= set(united.states):
        return version
    return Variable.label(version.name, map(_at_midnight, version.states))
