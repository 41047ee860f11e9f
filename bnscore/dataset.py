"""`Dataset`: a table, checked and encoded once."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import TypeAlias, get_args

import pandas as pd

from bnscore.core.arguments import check_choice, check_integer
from bnscore.core.choices import CutMethod, Missing
from bnscore.core.errors import BnscoreError
from bnscore.core.files import PathLike
from bnscore.core.names import as_names, match_name, match_names, naturally
from bnscore.core.phrases import counted, listing, option
from bnscore.core.provenance import record, recording_provenance
from bnscore.core.running.cluster import Scheduler
from bnscore.data.cluster import partitions
from bnscore.data.encoded import Encoded
from bnscore.data.encoding import column_warnings
from bnscore.data.encoding.column_kinds import continuous_columns
from bnscore.data.encoding.encode_frame import Roles, encode_frame, rows_in_use
from bnscore.data.encoding.find_cuts import cut_table, find_cuts
from bnscore.data.encoding.hidden import with_hidden
from bnscore.data.encoding.lagging import Layout, with_fewer_lags
from bnscore.data.encoding.logged_columns import LogChoice, with_logs
from bnscore.data.encoding.ordered_columns import Orders, with_orders
from bnscore.data.encoding.recutting import Cutting, columns_to_cut
from bnscore.data.experiments import with_targets_filled
from bnscore.data.variable import Kind
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.model import full_tables
from bnscore.scores.penalised import BIC
from bnscore.support import check_partitions
from bnscore.tables.missing_codes import warn_of_missing_codes
from bnscore.tables.read_csv import ReadOptions, as_sourced
from bnscore.tables.sourced_frame import SourcedFrame


class Dataset:
    """A table, checked and encoded. Make one to use it many times, or to say what its columns are.

    Args:
        table: a DataFrame, of pandas or of Dask, or the path of a file or of a folder of files. A
            categorical's declared categories are its states, whether they occur or not.
        weights: the name of a column of frequency weights, which may be fractions.
        missing: what to do with a missing value: raise an `"error"`, `"drop"` its row, make it
            a `"state"` (category), or `"keep"` the row, assuming missing at random.
        continuous: the columns that are measurements; `"auto"` takes those of numbers with more
            than ten distinct values.
        ordered: ordinal columns. The order is that of their numbers, a categorical's own, or
            as given, as in `{"size": ["S", "M", "L"]}`.
        counts: columns of whole numbers from 0 up. They need a model with regressions.
        log: measurements to model on the log scale; `"auto"` takes those of `continuous` that are
            strongly skewed. Scores and answers stay in the table's units.
        interventions: a column that names the variables set by hand in each row, with `;` between.
        hidden: latent variables, each with its number of states.
        subject: the column that identifies subjects or clusters. It is not a node.
        time: the column of numbers or dates by which the rows are steps of a series; or several,
            as year and quarter. It is no variable. Without it, the rows are taken as they come.
        lags: each row gets so many earlier steps, as the variables `x[t-1]`, `x[t-2]` and so on.
        difference: measurements to replace by their change since the step before, after any `log`.
        discretize: columns of numbers to cut into `bins` bins by `cut_method`, as `find_cuts` does;
            `"auto"` for all that look continuous. `cross_validate` cuts them anew in each fold.
        scheduler: a Dask client or a scheduler's address, whose workers are to keep the rows of
            a folder or a Dask DataFrame. For the latter, the default is the current client.
    """

    def __init__(
        self,
        table: pd.DataFrame | PathLike | SourcedFrame | partitions.Folder,
        *,
        weights: str | None = None,
        missing: Missing = "error",
        continuous: str | Iterable[str] = (),
        ordered: Orders = (),
        counts: str | Iterable[str] = (),
        log: str | Iterable[str] = (),
        interventions: str | None = None,
        hidden: Mapping[str, int] | None = None,
        subject: str | None = None,
        time: str | Iterable[str] | None = None,
        lags: int = 0,
        difference: str | Iterable[str] = (),
        discretize: str | Iterable[str] = (),
        bins: int = 3,
        cut_method: CutMethod = "quantile",
        scheduler: Scheduler | None = None,
    ) -> None:
        check_choice("missing", missing, get_args(Missing))
        ordered = ordered if isinstance(ordered, Mapping) else as_names(ordered)
        self.cutting = Cutting({}, bins, cut_method)
        with recording_provenance() as self.provenance:
            if partitions.are_partitions(table) or scheduler is not None:
                column_options = {
                    "discretize": discretize,
                    "ordered": ordered,
                    "counts": as_names(counts),
                    "interventions": interventions,
                    "subject": subject,
                    "time": time,
                    "lags": lags,
                    "difference": as_names(difference),
                }
                check_partitions(missing, column_options)
                roles = Roles(weights, continuous=as_names(continuous), log=as_names(log))
                self.encoded = partitions.encode_partitions(table, roles, scheduler)
            else:
                sourced = as_sourced(table, ReadOptions(keep_gaps=missing == "keep"))
                roles = Roles.of(sourced, weights, interventions)
                layout = Layout.of(
                    sourced.names, subject, () if time is None else time, lags, difference
                )
                measured = [*as_names(continuous), *layout.difference]
                roles = roles._replace(
                    continuous=measured, counts=as_names(counts), log=as_names(log)
                )
                sourced = with_targets_filled(sourced, roles.interventions)
                if layout.ties_rows:
                    sourced, timeline = layout.split_off(sourced, roles.weights, missing)
                self.encoded = self._encode(sourced, roles, missing, discretize, ordered)
                if layout.ties_rows:
                    self.encoded, sources = layout.applied(self.encoded, timeline, sourced.source)
                    self.cutting = self.cutting.lagged(sources)
                    record({name: value or None for name, value in layout._asdict().items()})
            self._record_kinds()
            record({"interventions": interventions})
            record({"missing": missing if missing == "keep" else None})
            record({"weights": weights, "cuts": self.encoded.cuts or None})
        whole = self.with_hidden(hidden or {})
        self.encoded = whole.encoded
        self.provenance = whole.provenance

    def _encode(
        self,
        table: SourcedFrame,
        roles: Roles,
        missing: Missing,
        discretize: str | Iterable[str],
        ordered: Orders,
    ) -> Encoded:
        """`roles.continuous`, `roles.counts` and `roles.log` are as the user typed them."""
        counts = sorted(set(match_names(roles.counts, table.names, "counts names").values()))
        logs = LogChoice.of(table, roles.log)
        measured = [*roles.continuous, *logs.names]
        to_cut = columns_to_cut(table, discretize, [roles.weights, *measured, *counts])
        if to_cut:
            table = self._cut(rows_in_use(table, roles.weights, missing), to_cut, roles.weights)
        elif ordered:  # a state that only dropped rows hold needs no place in an order
            table = rows_in_use(table, roles.weights, missing)
        table, in_order = with_orders(table, ordered)
        if twice := [name for name in in_order if name in (roles.weights, roles.interventions)]:
            raise BnscoreError(f"{listing(twice)} cannot be ordered, and also have another use.")
        taken = {roles.weights, roles.interventions, *table.cuts, *in_order}
        if twice := [name for name in counts if name in taken]:
            raise BnscoreError(f"{listing(twice)} cannot hold counts, and also have another use.")
        taken.update(counts)
        if twice := [name for name in logs.names if name in taken]:
            raise BnscoreError(
                f"Only a measurement can be on the log scale, and {listing(twice)} has another "
                f"use. Leave it out of {option('log')}."
            )
        continuous = continuous_columns(table, measured, taken)
        roles = roles._replace(continuous=continuous, ordered=in_order, counts=counts)
        encoded = encode_frame(table, roles, missing)
        encoded = with_logs(encoded, logs, table.source)
        column_warnings.warn_of_columns(encoded, table.source, table.vetted)
        column_warnings.warn_of_index(table)
        return encoded

    def _record_kinds(self) -> None:
        options = {"continuous": Kind.MEASUREMENT, "ordered": Kind.ORDERED, "counts": Kind.COUNT}
        for name, kind in options.items():
            record({name: [v.name for v in self.encoded.variables if v.kind is kind] or None})
        record({"log": list(self.encoded.before_logs) or None})

    def with_hidden(self, hidden: Mapping[str, int]) -> Dataset:
        """The same rows, with variables that none of them shows."""
        other = copy.copy(self)
        if hidden:
            other.encoded = with_hidden(self.encoded.gathered(), hidden)
            other.provenance = self.provenance._replace(
                settings=self.provenance.settings | {"hidden": str(hidden)}
            )
        return other

    def with_lags(self, lags: int) -> Dataset:
        """The same rows with fewer lags, so that `compare_models` can rank the numbers of lags."""
        other = copy.copy(self)
        other.encoded = with_fewer_lags(self.encoded, check_integer("lags", lags))
        numbers = {n: v for n, v in self.cutting.numbers.items() if n in other.encoded.index}
        other.cutting = self.cutting._replace(numbers=numbers)
        return other

    def _cut(self, table: SourcedFrame, names: list[str], weights: str | None) -> SourcedFrame:
        numbers, bins, method = self.cutting
        numbers.update({name: table.numbers_as_written(name) for name in names})
        warn_of_missing_codes(numbers, table.source)
        return cut_table(table, find_cuts(table, names, bins=bins, method=method, weights=weights))

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables' names, sorted."""
        return self.encoded.names

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        """The states of each discrete variable."""
        return {v.name: v.states for v in self.encoded.variables if v.is_discrete}

    @property
    def continuous(self) -> tuple[str, ...]:
        """The continuous variables' names, sorted."""
        return self.encoded.continuous

    @property
    def n_samples(self) -> float:
        """The number of rows, or the sum of their weights."""
        return self.encoded.n_samples

    @property
    def gaps(self) -> dict[str, float]:
        """For each variable that some rows do not show, their number."""
        return dict(self.encoded.gap_counts) if self.encoded.has_gaps else {}

    def family(self, child: str, parents: Iterable[str] = ()) -> FamilyFit:
        """The counts of `child` given `parents`. A logged measurement stays on the log scale."""
        index = self.encoded.index
        child = match_name(child, index, "The family names")
        matched = set(match_names(as_names(parents), index, "The family names").values())
        if child in matched:
            raise BnscoreError(f"{child!r} cannot be its own parent.")
        if not self.gaps.keys().isdisjoint([child, *matched]):
            raise BnscoreError(f"The family of {child!r} has gaps, and so no counts.")
        numbers = sorted(index[name] for name in matched)
        form = full_tables().best_form(self.encoded, index[child], numbers, BIC())
        return form.fit(self.encoded, index[child], numbers)

    def __repr__(self) -> str:
        rows = counted(self.n_samples, "row")
        variables = counted(len(self.variables), "variable")
        return f"Dataset of {rows} and {variables}: {listing(naturally(self.variables))}"


DataLike: TypeAlias = Dataset | Encoded | pd.DataFrame | PathLike


def as_dataset(data: DataLike) -> Dataset:
    dataset = data if isinstance(data, Dataset) else Dataset(data)
    record(*dataset.provenance)
    return dataset


def encode(data: DataLike) -> Encoded:
    """The codes behind any `data` argument."""
    return data if isinstance(data, Encoded) else as_dataset(data).encoded
