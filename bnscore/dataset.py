"""`Dataset`: a table, checked and encoded once."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import pandas as pd

from bnscore.core.arguments import check_choice, check_integer
from bnscore.core.choices import CutMethod, Missing, WeightType
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.files import PathLike
from bnscore.core.names import as_names, match_name, match_names, naturally
from bnscore.core.phrases import counted, listing
from bnscore.core.provenance import Provenance, record, recording_provenance
from bnscore.core.running.cluster import Scheduler
from bnscore.data.cluster.partitions import Folder, Partitions, check_for_cluster, scheduler_for
from bnscore.data.encoded import Encoded
from bnscore.data.encoding.encode_frame import check_width
from bnscore.data.encoding.hidden import with_hidden
from bnscore.data.encoding.lagging import with_fewer_lags
from bnscore.data.encoding.recipe import Recipe
from bnscore.data.encoding.recutting import Cutting
from bnscore.data.variable import Kind
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.lag_choice import chosen_lags, most_lags
from bnscore.nodes.model import full_tables
from bnscore.schema.declarations import Orders, declared_schema
from bnscore.schema.events import Events
from bnscore.schema.guess import (
    guess_schema,
    notify_of_guesses,
    rest_as_labels,
    warn_of_identifiers,
)
from bnscore.schema.mending import mended_and_profiled, warn_of_unmended
from bnscore.schema.profile import Profiles
from bnscore.schema.read_csv import checked_missing
from bnscore.schema.schema import VARIABLES, Role, Schema
from bnscore.scores.penalised import BIC
from bnscore.tables.labels import MISSING_MARKERS
from bnscore.tables.read_table import ReadOptions, as_sourced
from bnscore.tables.sourced_frame import SourcedFrame

_GUESSED = {
    "continuous",
    "ordered",
    "counts",
    "log",
    "weights",
    "subject",
    "time",
    "missing",
    "lags",
}


class Dataset:
    """A table, checked and encoded. Make one to use it many times, or to say what its columns are.

    Args:
        table: a DataFrame, of pandas or of Dask, or the path of a file or of a folder of files. A
            categorical's declared categories are its states, whether they occur or not.
        auto: whether to guess what is not declared, as `describe` does. If not, other columns are
            categorical, a missing value is an error, and calls take full tables and BIC by default.
        weights: the name of a column of weights.
        weight_type: `"frequency"` counts a row so many times. `"survey"` weights count for their
            effective size. By default, whole numbers are the former, and fractions the latter.
        missing: what to do with a missing value: raise an `"error"`, `"drop"` its row, make it
            a `"state"` (category), or `"keep"` the row, assuming missing at random, as by default.
        categorical: the columns that are unordered categories, whatever they look like.
        continuous: the columns that are measurements; `"auto"` takes those of numbers with more
            than ten distinct values.
        ordered: ordinal columns. The order is that of their numbers, a categorical's own, or
            as given, as in `{"size": ["S", "M", "L"]}`.
        counts: columns of whole numbers from 0 up.
        events: each time to an event, with the column that says whether it was seen or censored:
            `{"days": "died"}`, or `{"days": "status=2"}` to name the event's label. The two columns
            are one variable, `days`.
        log: measurements to model on the log scale; `"auto"` takes those of `continuous` that are
            strongly skewed. Scores and answers stay in the table's units.
        interventions: a column that names the variables set by hand in each row, with `;` between.
        hidden: latent variables, each with its number of states.
        subject: the column that identifies subjects or clusters. It is not a node, but each
            regression has an intercept for each subject.
        time: the column of numbers or dates by which the rows are steps of a series; or several,
            as year and quarter. It is no variable. Without one, the rows are taken as they come.
        lags: each row gets so many earlier steps, as the variables `x[t-1]`, `x[t-2]` and so on.
            With `"auto"`, the default where there is a time, the evidence chooses how many. With 0,
            the rows' times count for nothing.
        difference: measurements to replace by their change since the step before, after any `log`.
        discretize: columns of numbers to cut into `bins` bins by `cut_method`, as `find_cuts` does;
            `"auto"` for all that look continuous. `cross_validate` cuts them anew in each fold.
        scheduler: a Dask client or a scheduler's address, whose workers are to keep the rows of
            a folder or a Dask DataFrame. For the latter, the default is the current client.
    """

    def __init__(
        self,
        table: pd.DataFrame | PathLike | SourcedFrame | Folder,
        *,
        auto: bool = True,
        weights: str | None = None,
        weight_type: WeightType | None = None,
        missing: Missing | None = None,
        categorical: str | Iterable[str] = (),
        continuous: str | Iterable[str] = (),
        ordered: Orders = (),
        counts: str | Iterable[str] = (),
        events: Events | None = None,
        log: str | Iterable[str] = (),
        interventions: str | None = None,
        hidden: Mapping[str, int] | None = None,
        subject: str | None = None,
        time: str | Iterable[str] | None = None,
        lags: int | Literal["auto"] | None = None,
        difference: str | Iterable[str] = (),
        discretize: str | Iterable[str] = (),
        bins: int = 3,
        cut_method: CutMethod = "quantile",
        scheduler: Scheduler | None = None,
    ) -> None:
        declarations = {
            "weights": weights,
            "interventions": interventions,
            "subject": subject,
            "time": time,
            "categorical": categorical,
            "ordered": ordered,
            "counts": counts,
            "events": events,
            "continuous": continuous,
            "log": log,
            "difference": difference,
            "discretize": discretize,
        }
        if weight_type is not None:
            check_choice("weight_type", weight_type, get_args(WeightType))
        self.names_missing = missing is not None
        self.hidden: dict[str, int] = {}
        self.fewer_lags: int | None = None
        self._is_named_as_series = lags == "auto"
        self._by_lags: dict[int, Dataset] = {}
        self.recipe: Recipe | Partitions
        profiles: Profiles
        with recording_provenance() as self.provenance:
            if (scheduler := scheduler_for(table, scheduler)) is not None:
                self.is_auto = auto
                self.recipe = Partitions(table, scheduler, auto=auto)
                profiles, source = self.recipe.profiles, self.recipe.source
                declared = declared_schema(profiles, declarations, source)
                check_for_cluster(declared, missing, lags, weight_type)
                self.schema = _for_cluster(profiles, declared, auto=auto)
                warn_of_unmended(profiles, source)
            else:
                keeps_gaps = checked_missing(missing, auto=auto) == "keep"
                sourced = as_sourced(table, ReadOptions(auto=auto, keep_gaps=keeps_gaps))
                self.is_auto = auto and sourced.is_auto
                missing = checked_missing(missing, auto=self.is_auto)
                sourced, profiles = mended_and_profiled(replace(sourced, is_auto=self.is_auto))
                are_open = lags == "auto" or (lags is None and self.is_auto)
                n_lags = 0 if lags in (None, "auto") else check_integer("lags", lags)
                self.recipe = Recipe(
                    sourced, missing, n_lags, bins, cut_method, weight_type, are_open
                )
                source = sourced.source
                declared = declared_schema(profiles, declarations, source, sourced.cuts)
                self.schema = self._completed(profiles, declared, self.recipe, bool(lags))
            check_width(len(self.schema.named(*VARIABLES)), source)
            notify_of_guesses(self.schema, source)
            self.encoded, self.cutting = self._encoded(self.recipe, self.schema)
            if not self.is_auto:
                warn_of_identifiers([profiles[n] for n in self.schema.named(*VARIABLES)], source)
        vars(self).update(vars(self.with_hidden(hidden or {})))

    def _completed(
        self, profiles: Profiles, declared: Schema, recipe: Recipe, has_lags: bool
    ) -> Schema:
        if not self.is_auto:
            return rest_as_labels(profiles, declared)
        schema = guess_schema(profiles, declared, recipe.table, has_lags=has_lags)
        if recipe.missing != "state":
            return schema
        incomplete = [name for name in schema.named(*VARIABLES) if profiles[name].has_gaps]
        return schema.with_kinds(dict.fromkeys(incomplete, Role.LABEL))

    def _encoded(self, recipe: Recipe | Partitions, schema: Schema) -> tuple[Encoded, Cutting]:
        encoded, cutting = recipe.encode(schema)
        kinds = {"continuous": Kind.MEASUREMENT, "ordered": Kind.ORDERED, "counts": Kind.COUNT}
        for name, kind in kinds.items():
            record({name: [v.name for v in encoded.variables if v.kind is kind] or None})
        followed = {v.name: v.follow_up for v in encoded.variables if v.follow_up}
        record({"events": {n: f"{f.status}={f.labels[-1]}" for n, f in followed.items()} or None})
        record({role.value: schema.the(role) for role in (Role.WEIGHTS, Role.INTERVENTIONS)})
        record({"log": list(encoded.before_logs) or None, "cuts": encoded.cuts or None})
        record({"missing": "keep" if encoded.has_gaps else None})
        record({"auto": None if self.is_auto else False})
        return encoded if self.is_auto else replace(encoded, is_auto=False), cutting

    def revised(self, schema: Schema, *, drops_gaps: bool = False) -> Dataset:
        """The same table, with some guesses changed, or with only its complete rows."""
        if schema == self.schema and not drops_gaps:
            return self
        if drops_gaps and isinstance(self.recipe, Recipe):
            return self._encoded_anew(schema, self.recipe._replace(missing="drop"))
        return self._encoded_anew(schema, self.recipe)

    def with_lags_settled(self, needed: int = 0, remembered: int | None = None) -> Dataset:
        """Where the user has left them open: as a graph had them, or else as the evidence chooses,
        but no fewer than a call names."""
        is_series = self.encoded.series is not None or self._is_named_as_series
        if not (isinstance(self.recipe, Recipe) and self.recipe.has_open_lags and is_series):
            return self
        lags = max(needed, self._chosen_lags if remembered is None else remembered)
        if lags == self.recipe.lags:
            return self
        if lags not in self._by_lags:
            self._by_lags[lags] = self._encoded_anew(self.schema, self.recipe._replace(lags=lags))
            vars(self._by_lags[lags])["_chosen_lags"] = lags
        return self._by_lags[lags]

    @cached_property
    def _chosen_lags(self) -> int:
        recipe = self.recipe
        assert isinstance(recipe, Recipe)
        with recording_provenance(quietly=True):
            most = most_lags(self.encoded)
            return most and chosen_lags(recipe._replace(lags=most).encode(self.schema)[0])

    def _encoded_anew(self, schema: Schema, recipe: Recipe | Partitions) -> Dataset:
        other = copy.copy(self)
        other.schema, other.recipe = schema, recipe
        vars(other).pop("_chosen_lags", None)
        vars(other).update(_by_lags={})
        with recording_provenance(quietly=True) as provenance:
            other.encoded, other.cutting = self._encoded(other.recipe, schema)
        settings = {k: v for k, v in self.provenance.settings.items() if k not in _GUESSED}
        other.provenance = Provenance(settings | provenance.settings, self.provenance.warnings)
        for message in provenance.warnings:
            if message not in self.provenance.warnings:
                warn(message)
        other = other.with_hidden(self.hidden)
        return other if self.fewer_lags is None else other.with_lags(self.fewer_lags)

    def with_hidden(self, hidden: Mapping[str, int]) -> Dataset:
        """The same rows, with variables that none of them shows."""
        other = copy.copy(self)
        if hidden:
            if isinstance(self.recipe, Recipe):  # latent variables keep the textbook's defaults
                other.recipe = self.recipe._replace(has_open_lags=False)
            rows = replace(self.encoded.gathered(), is_auto=self.is_auto)
            other.encoded = with_hidden(rows, hidden)
            other.hidden = {**self.hidden, **hidden}
            other.provenance = self.provenance._replace(
                settings=self.provenance.settings | {"hidden": str(hidden)}
            )
        return other

    def with_lags(self, lags: int) -> Dataset:
        """The same rows with fewer lags, so that `compare_models` can rank the numbers of lags."""
        other = copy.copy(self)
        other.encoded = with_fewer_lags(self.encoded, check_integer("lags", lags))
        if isinstance(self.recipe, Recipe):
            other.recipe = self.recipe._replace(has_open_lags=False)
        other.fewer_lags = lags
        numbers = {n: v for n, v in self.cutting.numbers.items() if n in other.encoded.index}
        other.cutting = self.cutting._replace(numbers=numbers)
        return other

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
        """The number of rows, or the sum of their weights; for a survey, its effective size."""
        return self.encoded.n_samples

    @property
    def gaps(self) -> dict[str, float]:
        """For each variable that some rows do not show, their number."""
        return dict(self.encoded.gap_counts) if self.encoded.has_gaps else {}

    @property
    def missing_codes(self) -> dict[str, list[str]]:
        """For each variable that had any, the labels such as -999 that were taken as missing."""
        emptied = self.recipe.table.emptied if isinstance(self.recipe, Recipe) else {}
        codes = {n: [s for s in emptied[n] if s.lower() not in MISSING_MARKERS] for n in emptied}
        return {name: labels for name, labels in codes.items() if labels and name in self.variables}

    def family(self, child: str, parents: Iterable[str] = ()) -> FamilyFit:
        """The counts of `child` given `parents`. A logged measurement stays on the log scale."""
        index = self.encoded.index
        child = match_name(child, index, "The family names")
        matched = set(match_names(as_names(parents), index, "The family names").values())
        if child in matched:
            raise BnscoreError(f"{child!r} cannot be its own parent.")
        if not self.gaps.keys().isdisjoint([child, *matched]):
            raise BnscoreError(f"The family of {child!r} has missing values, and so no counts.")
        numbers = sorted(index[name] for name in matched)
        rows = self.encoded.as_independent
        form = full_tables().best_form(rows, index[child], numbers, BIC())
        return form.fit(rows, index[child], numbers)

    def __repr__(self) -> str:
        rows = counted(self.n_samples, "row")
        variables = counted(len(self.variables), "variable")
        return f"Dataset of {rows} and {variables}: {listing(naturally(self.variables))}"


def _for_cluster(profiles: Profiles, declared: Schema, *, auto: bool) -> Schema:
    """There a column is categorical or continuous."""
    if not auto:
        return rest_as_labels(profiles, declared)
    schema = guess_schema(profiles, declared, None)
    nearest = dict.fromkeys(schema.named(Role.ORDERED), Role.LABEL)
    return schema.with_kinds(nearest | dict.fromkeys(schema.named(Role.COUNT), Role.MEASUREMENT))


DataLike: TypeAlias = Dataset | Encoded | pd.DataFrame | PathLike


def as_dataset(data: Dataset | pd.DataFrame | PathLike) -> Dataset:
    return data if isinstance(data, Dataset) else Dataset(data)
