"""`Partitions`: a folder of files, or a Dask DataFrame, whose rows stay on a cluster's workers.

A worker reads and encodes each partition. Only its profiles, its states, its extreme values and its
warnings come back.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bnscore.core.choices import Missing, WeightType
from bnscore.core.errors import BnscoreError
from bnscore.core.files import PathLike
from bnscore.core.phrases import option
from bnscore.core.provenance import Provenance, recording_provenance
from bnscore.core.running.cluster import Scheduler, connect, connected, results_of
from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.data.cluster.merging import merged
from bnscore.data.encoded import Encoded
from bnscore.data.encoding import column_warnings
from bnscore.data.encoding.encode_frame import check_states, encode_frame, rows_in_use
from bnscore.data.encoding.logged_columns import with_logs
from bnscore.data.encoding.measurements import check_measurements, read_measurements
from bnscore.data.encoding.recutting import Cutting
from bnscore.data.variable import Kind, Variable
from bnscore.schema.profile import Profile
from bnscore.schema.schema import Reading, Role, Schema
from bnscore.tables.folders import (
    check_columns,
    files_of,
    is_dask_frame,
    read_partition,
    repeat_warnings,
    spelled_alike,
)
from bnscore.tables.read_table import as_sourced
from bnscore.tables.sourced_frame import SourcedFrame

N_EXTREMES = 4  # at each end; enough to tell a code for a missing cell from the other values

Reader: TypeAlias = Callable[[Any], SourcedFrame]
Read: TypeAlias = tuple[SourcedFrame | None, Provenance]


class Folder(NamedTuple):
    path: PathLike  # of a folder, or of one file
    read: Reader = as_sourced


def scheduler_for(table: object, scheduler: Scheduler | None) -> Scheduler | None:
    """For a Dask DataFrame, the default is the current client."""
    if scheduler is not None or not is_dask_frame(table):
        return scheduler
    try:
        import distributed

        return distributed.get_client()
    except (ImportError, ValueError):
        return None


class Partitions:
    def __init__(self, table: Any, scheduler: Scheduler, *, auto: bool) -> None:
        if isinstance(table, pd.DataFrame):
            raise BnscoreError(
                "scheduler is for a folder or a Dask DataFrame, not for one of pandas."
            )
        folder = table if isinstance(table, Folder) else Folder(table)
        self._read = folder.read
        if auto and is_dask_frame(table) and table.index.name not in (None, *table.columns):
            table = table.reset_index()
        self._pieces = table.to_delayed() if is_dask_frame(table) else files_of(folder.path)
        self.source = "the data" if is_dask_frame(table) else str(folder.path)
        self._client = connect(scheduler)
        self._tables = self._read_all()  # until they are first encoded
        surveys: list[_Survey] = self._ask(_survey, self._tables)
        repeat_warnings([survey.provenance for survey in surveys], self.source)
        filled = [survey for survey in surveys if survey.tallies]
        check_columns([(one.head.source, list(one.tallies)) for one in filled], self.source)
        self.profiles = {
            name: Profile.of_tallies(name, [one.tallies[name] for one in filled], filled[0].head)
            for name in filled[0].tallies
        }

    def _read_all(self) -> list[Any]:
        from dask.delayed import delayed

        task = delayed(functools.partial(read_partition, read=self._read), pure=False)
        with connected(self._client) as client:
            return list(client.compute([task(piece) for piece in self._pieces]))

    def _ask(self, question: Callable[[Any], Any], futures: Sequence[Any]) -> list[Any]:
        with connected(self._client) as client:
            return results_of(client, [client.submit(question, one, pure=False) for one in futures])

    def __getstate__(self) -> dict[str, object]:
        return {"source": self.source, "_client": None, "_tables": []}

    def encode(self, schema: Schema) -> tuple[Encoded, Cutting]:
        tables, self._tables = self._tables or self._read_all(), []
        encode = functools.partial(_encode_partition, schema=schema)
        with connected(self._client) as client:
            parts = [client.submit(encode, table, pure=False) for table in tables]
            del tables
            outlines = {k: one for k, one in enumerate(self._ask(_outline, parts)) if one.n_rows}
            extremes = {
                name: _extremes(np.concatenate([one.extremes[name] for one in outlines.values()]))
                for name in sorted(schema.named(Role.MEASUREMENT))
            }
            check_measurements(extremes, self.source)
            versions = zip(*(one.variables for one in outlines.values()), strict=True)
            variables = self._with_log_shifts(tuple(map(_united, versions)), extremes, schema)
            check_states(variables)
            sizes = {number: outline.n_rows for number, outline in outlines.items()}
            groups = DistributedTable.plan_shards(sizes, sum(client.nthreads().values()))
            merge = functools.partial(_merge, variables)
            shards = [client.submit(merge, *(parts[k] for k in g), pure=False) for g in groups]
            data = DistributedTable.of(variables, client, shards, extremes)
        column_warnings.warn_of_columns(data, self.source, is_auto=False)
        return data, Cutting({}, 0, "quantile")

    def _with_log_shifts(
        self, variables: Sequence[Variable], extremes: Mapping[str, np.ndarray], schema: Schema
    ) -> tuple[Variable, ...]:
        """A column's least values decide whether it has a logarithm, and with what shift."""
        measured = tuple(variable for variable in variables if variable.name in extremes)
        ends = Encoded(
            variables=measured, codes=np.empty((len(measured), 0), np.uint8), values=extremes
        )
        logged = with_logs(ends, schema, self.source)
        return tuple(logged.variable(v.name) if v.name in extremes else v for v in variables)


def check_for_cluster(
    schema: Schema, missing: Missing | None, lags: object, weight_type: WeightType | None
) -> None:
    """`schema` is what the user has declared."""
    uses = {
        "discretize": schema.where(lambda reading: reading.is_cut),
        "difference": schema.where(lambda reading: reading.is_differenced),
        "ordered": schema.named(Role.ORDERED),
        "counts": schema.named(Role.COUNT),
        "events": schema.named(Role.EVENT_TIME),
        **{
            role.value: schema.named(role) for role in (Role.INTERVENTIONS, Role.SUBJECT, Role.TIME)
        },
        "lags": lags,
    }
    given = [option(name) for name, value in uses.items() if value]
    given += [option("log", "auto")] if schema.logs_the_skewed else []
    given += [option("missing", missing)] if missing not in (None, "error") else []
    given += [option("weight_type", weight_type)] if weight_type == "survey" else []
    if given:
        raise BnscoreError(
            "A table on a cluster holds only categorical and continuous columns, in complete and "
            f"independent rows, so it takes no {' or '.join(given)}. For that, give no "
            f"{option('scheduler')}."
        )


class _Survey(NamedTuple):
    head: SourcedFrame  # the partition without its rows
    tallies: dict[str, pd.Series]  # none if it has no rows
    provenance: Provenance


def _survey(read: Read) -> _Survey:
    table, provenance = read
    if table is None:
        return _Survey(SourcedFrame(pd.DataFrame()), {}, provenance)
    is_empty = table.frame.isna().to_numpy()
    if is_empty.any():
        row, column = divmod(int(is_empty.argmax()), is_empty.shape[1])
        raise BnscoreError(
            f"{table.place(row, table.names[column])}: the cell is missing, and a table on a "
            "cluster must be complete. Drop or fill the empty cells first."
        )
    types = {n: "category" if t == "category" else object for n, t in table.frame.dtypes.items()}
    head = replace(table, frame=pd.DataFrame(columns=table.names).astype(types), lines=None)
    return _Survey(head, {n: p.tally() for n, p in Profile.of_table(table).items()}, provenance)


def _encode_partition(read: Read, schema: Schema) -> Encoded | None:
    """Its distinct rows. Within one partition, a measurement need not vary."""
    table, _ = read
    if table is None:
        return None
    table = rows_in_use(table, schema.the(Role.WEIGHTS), "error")
    values = read_measurements(table, schema.named(Role.MEASUREMENT))
    labels = table.replacing(dict.fromkeys(values, np.zeros(len(table.frame), np.int8)))
    as_labels = replace(
        schema, columns={**schema.columns, **dict.fromkeys(values, Reading(Role.LABEL))}
    )
    with recording_provenance(quietly=True):
        rows = encode_frame(labels, as_labels, "error")
    if not rows.has_whole_weights:
        raise BnscoreError(f"{table.source}: a table on a cluster takes only whole weights.")
    variables = (
        Variable(v.name, Kind.MEASUREMENT) if v.name in values else v for v in rows.variables
    )
    return replace(rows, variables=tuple(variables), values=values).distinct()


class _Outline(NamedTuple):
    """What the client needs to know of a partition whose rows stay on a worker."""

    variables: tuple[Variable, ...]
    n_rows: int
    extremes: dict[str, np.ndarray]  # of each measurement


def _outline(rows: Encoded | None) -> _Outline:
    if rows is None:
        return _Outline((), 0, {})
    return _Outline(rows.variables, rows.n_rows, {n: _extremes(v) for n, v in rows.values.items()})


def _extremes(values: np.ndarray) -> np.ndarray:
    """The least and the greatest few of the distinct values, in order."""
    distinct = np.unique(values)
    return np.union1d(distinct[:N_EXTREMES], distinct[-N_EXTREMES:])


def _united(versions: Sequence[Variable]) -> Variable:
    """One variable with the states of all the partitions. If they agree, their order stays."""
    if len(set(versions)) == 1:
        return versions[0]
    states = set().union(*spelled_alike([version.states for version in versions]))
    return Variable.label(versions[0].name, sorted(states))


def _merge(variables: tuple[Variable, ...], *parts: Encoded) -> Encoded:
    """With each partition's states as `_united` spelled them, and with any logarithms taken."""

    def respelled(version: Variable, united: Variable) -> Variable:
        return replace(version, states=tuple(spelled_alike([version.states, united.states])[0]))

    alike = [replace(p, variables=tuple(map(respelled, p.variables, variables))) for p in parts]
    rows = merged(alike, variables)
    raw = {v.name: rows.values[v.name] for v in variables if v.is_logged}
    logs = {name: rows.variable(name).to_model_scale(column) for name, column in raw.items()}
    return replace(rows, values={**rows.values, **logs}, before_logs=raw)
