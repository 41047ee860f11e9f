"""A table that comes in partitions: a folder of files, or a Dask DataFrame.

Each partition is read and encoded alone, by a worker if there is a cluster. Only its states, its
extreme values and its warnings come back.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bnscore.core import files
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.files import PathLike
from bnscore.core.phrases import listing
from bnscore.core.provenance import Provenance, record, recording_provenance
from bnscore.core.running.cluster import Scheduler, connect, connected, results_of
from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.data.cluster.merging import merged
from bnscore.data.cluster.partition_measurements import (
    encode_part,
    extremes_of,
    is_measured,
    on_model_scale,
    warn_of_auto,
    with_log_shifts,
)
from bnscore.data.encoded import Encoded
from bnscore.data.encoding import column_warnings
from bnscore.data.encoding.column_kinds import check_measurements
from bnscore.data.encoding.encode_frame import Roles, check_states
from bnscore.data.encoding.logged_columns import LogChoice, with_logs
from bnscore.data.variable import Variable
from bnscore.support import check_logs_on_cluster
from bnscore.tables.read_csv import NoRows, as_sourced
from bnscore.tables.sourced_frame import SourcedFrame

TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".pq")
MAX_WARNINGS = 5  # the partitions of one table mostly repeat each other's

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?")

Reader: TypeAlias = Callable[[Any], SourcedFrame]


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


def encode_partitions(table: Any, roles: Roles, scheduler: Scheduler | None) -> Encoded:
    """`roles` has the weights, the measurements and the logs, as the user typed them."""
    read: Reader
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
    if scheduler is None:
        data = _encode_here(pieces, read, roles, source)
    else:
        data = _distribute(connect(scheduler), pieces, read, roles, source)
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


def _encode_here(pieces: Sequence[Any], read: Reader, roles: Roles, source: str) -> Encoded:
    parts: dict[int, _Partition] = {}

    def encode(numbers: Sequence[int], roles: Roles) -> list[_Outline]:
        for number in numbers:
            piece = pieces[number]
            loaded = piece if isinstance(piece, str) else piece.compute()
            parts[number] = _encode_partition(loaded, read, roles)
        return [_outline(parts[number]) for number in numbers]

    whole = _survey(encode, len(pieces), roles, source)
    rows = _merge(whole.variables, *(parts[number] for number in whole.sizes))
    return with_logs(rows, whole.logs, source)


def _distribute(
    client: Scheduler, pieces: Sequence[Any], read: Reader, roles: Roles, source: str
) -> DistributedTable:
    from dask.delayed import delayed

    parts: dict[int, Any] = {}  # futures

    def encode(numbers: Sequence[int], roles: Roles) -> list[_Outline]:
        task = delayed(functools.partial(_encode_partition, read=read, roles=roles), pure=False)
        futures = client.compute([task(pieces[number]) for number in numbers])
        parts.update(zip(numbers, futures, strict=True))
        return results_of(client, [client.submit(_outline, future) for future in futures])

    with connected(client):
        whole = _survey(encode, len(pieces), roles, source)
        check_logs_on_cluster(whole.logs.is_auto)
        variables = with_log_shifts(whole.variables, whole.logs.names, whole.extremes, source)
        groups = DistributedTable.plan_shards(whole.sizes, sum(client.nthreads().values()))
        merge = functools.partial(_merge, variables)
        shards = [
            client.submit(merge, *(parts[number] for number in group), pure=False)
            for group in groups
        ]
        return DistributedTable.of(variables, client, shards, whole.extremes)


def _encode_partition(piece: str | pd.DataFrame, read: Reader, roles: Roles) -> _Partition:
    with recording_provenance(quietly=True) as provenance:
        try:
            table = read(piece)
        except NoRows:
            return _Partition(None, str(piece), provenance)
        if not len(table.frame):
            return _Partition(None, table.source, provenance)
        if any(values.hasnans for _, values in table.frame.items()):
            _refuse_gaps(table)
        measured = [*roles.continuous, *LogChoice.of(table, roles.log).names]
        rows = encode_part(table, Roles.of(table, roles.weights)._replace(continuous=measured))
        rows = rows.distinct()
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
    extremes: dict[str, np.ndarray]  # of each measurement
    source: str
    provenance: Provenance


def _outline(part: _Partition) -> _Outline:
    rows, source, provenance = part
    if rows is None:
        return _Outline((), 0, {}, source, provenance)
    extremes = {name: extremes_of(values) for name, values in rows.values.items()}
    return _Outline(rows.variables, rows.n_rows, extremes, source, provenance)


class _Whole(NamedTuple):
    """What the outlines say of the whole table."""

    variables: tuple[Variable, ...]
    sizes: dict[int, int]  # of the partitions that have rows
    extremes: dict[str, np.ndarray]
    logs: LogChoice


def _survey(
    encode: Callable[[Sequence[int], Roles], list[_Outline]], count: int, roles: Roles, source: str
) -> _Whole:
    """Have the partitions encoded, by their numbers, until they agree on each column's kind."""
    outlines = encode(range(count), roles)
    _repeat_warnings(outlines)
    filled = {number: outline for number, outline in enumerate(outlines) if outline.n_rows}
    _check_columns(list(filled.values()), source)
    first = next(iter(filled.values()))
    record(first.provenance.settings)
    names = [variable.name for variable in first.variables]
    measured = list(first.extremes)
    if "auto" in roles.continuous and "auto" not in names:
        measured = [column[0].name for column in _versions(filled) if is_measured(column)]
        warn_of_auto(measured, source)
        # A small or sorted partition can show too few of a column's values to judge it.
        misjudged = [n for n, outline in filled.items() if list(outline.extremes) != measured]
        again = encode(misjudged, roles._replace(continuous=measured))
        filled.update(zip(misjudged, again, strict=True))
    variables = tuple(map(_united, _versions(filled)))
    check_states(variables)
    extremes = {
        name: extremes_of(np.concatenate([outline.extremes[name] for outline in filled.values()]))
        for name in measured
    }
    check_measurements(extremes, source)
    sizes = {number: outline.n_rows for number, outline in filled.items()}
    return _Whole(variables, sizes, extremes, _log_choice(roles.log, names))


def _versions(outlines: Mapping[int, _Outline]) -> Iterator[tuple[Variable, ...]]:
    """For each column, its variable in each partition."""
    return zip(*(outline.variables for outline in outlines.values()), strict=True)


def _log_choice(typed: Sequence[str], names: Sequence[str]) -> LogChoice:
    return LogChoice.of(SourcedFrame(pd.DataFrame(columns=names)), typed)


def _repeat_warnings(outlines: Sequence[_Outline]) -> None:
    messages = dict.fromkeys(
        message for outline in outlines for message in outline.provenance.warnings
    )
    for message in list(messages)[:MAX_WARNINGS]:
        warn(message)


def _check_columns(filled: Sequence[_Outline], source: str) -> None:
    if not filled:
        raise BnscoreError(f"There are no rows in {source}.")
    first, *others = filled
    for other in others:
        differing = {v.name for v in other.variables} ^ {v.name for v in first.variables}
        if differing:
            raise BnscoreError(
                f"{first.source} and {other.source} differ in the columns "
                f"{listing(sorted(differing))}."
            )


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
    return on_model_scale(merged(respelled, variables))


def _respelled(version: Variable, united: Variable) -> Variable:
    """A partition's variable, with its states as `_united` spelled them."""
    if set(version.states) <= set(united.states):
        return version
    return Variable.label(version.name, map(_at_midnight, version.states))
