"""`Dataset`: a table, checked and encoded once."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import TypeAlias, get_args

import pandas as pd

from bnscore.core.arguments import check_choice
from bnscore.core.choices import CutMethod, Missing
from bnscore.core.errors import BnscoreError
from bnscore.core.files import PathLike
from bnscore.core.names import as_names, match_name, match_names, naturally
from bnscore.core.phrases import counted, listing
from bnscore.core.provenance import record, recording_provenance
from bnscore.core.running.cluster import Scheduler
from bnscore.data.encoded import Encoded
from bnscore.data.experiments import with_targets_filled
from bnscore.data.moments import AnyFamily
from bnscore.io.tables.missing_codes import warn_of_missing_codes
from bnscore.io.tables.read_csv import ReadOptions, as_sourced
from bnscore.io.tables.sourced_frame import SourcedFrame
from bnscore.preparing import column_warnings, partitions
from bnscore.preparing.column_kinds import continuous_columns
from bnscore.preparing.encode_frame import Roles, check_supported, encode_frame, rows_in_use
from bnscore.preparing.find_cuts import cut_table, find_cuts
from bnscore.preparing.hidden import with_hidden
from bnscore.preparing.recutting import Cutting, columns_to_cut


class Dataset:
    """A table, checked and encoded. Make one to use it many times, or to say what its columns are.

    Args:
        table: a DataFrame, of pandas or of Dask, or the path of a file or of a folder of files. A
            categorical's declared categories are its states, whether they occur or not.
        weights: the name of a column that says how often each row was seen; fractions will do.
        missing: what a missing cell brings: an `"error"`, `"drop"` for its row, or a `"state"`; or
            `"keep"` it, as unobserved and missing at random.
        continuous: the columns that are measurements; `"auto"` takes those of numbers with more
            than ten distinct values.
        interventions: a column that names the variables set by hand in each row, with `;` between.
        hidden: variables that no row shows, each with its number of states.
        discretize: columns of numbers to cut into `bins` bins by `cut_method`, as `find_cuts` does;
            `"auto"` for all that look continuous. `cross_validate` cuts them anew in each fold.
        scheduler: a Dask client or a scheduler's address, whose workers are to keep the rows of
            a folder or a Dask DataFrame. For the latter, the default is the current client.
    """

    def __init__(
        self,
        table: pd.DataFrame | PathLike | partitions.Folder,
        *,
        weights: str | None = None,
        missing: Missing = "error",
        continuous: str | Iterable[str] = (),
        interventions: str | None = None,
        hidden: Mapping[str, int] | None = None,
        discretize: str | Iterable[str] = (),
        bins: int = 3,
        cut_method: CutMethod = "quantile",
        scheduler: Scheduler | None = None,
    ) -> None:
        check_choice("missing", missing, get_args(Missing))
        self.cutting, continuous = Cutting({}, bins, cut_method), as_names(continuous)
        with recording_provenance() as self.provenance:
            if partitions.are_partitions(table) or scheduler is not None:
                if discretize or continuous or interventions is not None:
                    raise BnscoreError(
                        "A table in partitions must be discrete already, and observed: it takes "
                        "neither discretize, continuous nor interventions."
                    )
                self.encoded = partitions.encode_partitions(table, weights, missing, scheduler)
            else:
                sourced = as_sourced(table, ReadOptions(keep_gaps=missing == "keep"))
                roles = Roles.of(sourced, weights, interventions)
                sourced = with_targets_filled(sourced, roles.interventions)
                if wanted := columns_to_cut(sourced, discretize, [weights, *continuous]):
                    sourced = self._cut(rows_in_use(sourced, weights, missing), wanted, weights)
                measured = continuous_columns(
                    sourced, continuous, {roles.weights, roles.interventions, *sourced.cuts}
                )
                self.encoded = encode_frame(sourced, roles._replace(continuous=measured), missing)
                check_supported(self.encoded)
                column_warnings.warn_of_columns(self.encoded, sourced.source, sourced.vetted)
                column_warnings.warn_of_index(sourced)
                record({"continuous": measured or None, "interventions": interventions})
            record({"missing": missing if missing == "keep" else None})
            record({"weights": weights, "cuts": self.encoded.cuts or None})
        whole = self.with_hidden(hidden or {})
        self.encoded, self.provenance = whole.encoded, whole.provenance

    def with_hidden(self, hidden: Mapping[str, int]) -> Dataset:
        """The same rows, with variables that none of them shows."""
        other = copy.copy(self)
        if hidden:
            other.encoded = with_hidden(self.encoded.gathered(), hidden)
            check_supported(other.encoded)
            other.provenance = self.provenance._replace(
                settings=self.provenance.settings | {"hidden": str(hidden)}
            )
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
        pairs = zip(self.encoded.names, self.encoded.states, strict=True)
        return {name: states for name, states in pairs if name not in self.encoded.measured}

    @property
    def continuous(self) -> tuple[str, ...]:
        """The continuous variables' names, sorted."""
        return tuple(self.encoded.measured)

    @property
    def n_samples(self) -> float:
        """The number of rows, or the sum of their weights."""
        return self.encoded.n_samples

    @property
    def gaps(self) -> dict[str, float]:
        """For each variable that some rows do not show, their number."""
        return dict(self.encoded.gap_counts) if self.encoded.has_gaps else {}

    def family(self, child: str, parents: Iterable[str] = ()) -> AnyFamily:
        """The counts of `child` given `parents`."""
        index = self.encoded.index
        child = match_name(child, index, "The family names")
        matched = set(match_names(as_names(parents), index, "The family names").values())
        if child in matched:
            raise BnscoreError(f"{child!r} cannot be its own parent.")
        return self.encoded.family(index[child], sorted(index[name] for name in matched))

    def __repr__(self) -> str:
        rows, variables = counted(self.n_samples, "row"), counted(len(self.variables), "variable")
        return f"Dataset of {rows} and {variables}: {listing(naturally(self.variables))}"


DataLike: TypeAlias = Dataset | Encoded | pd.DataFrame | PathLike


def as_dataset(data: DataLike) -> Dataset:
    dataset = data if isinstance(data, Dataset) else Dataset(data)
    record(*dataset.provenance)
    return dataset


def encode(data: DataLike) -> Encoded:
    """The codes behind any `data` argument."""
    return data if isinstance(data, Encoded) else as_dataset(data).encoded
