"""`Encoded`: a table as arrays of numbers, which is what every score and fit works on."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bnscore.core.context import FIRST, ROW, STEP, SUBJECT
from bnscore.core.scales import OWN_UNITS, Scale
from bnscore.core.series import Series
from bnscore.data import row_hashes
from bnscore.data.bins import Cuts
from bnscore.data.experiments import Experiments
from bnscore.data.joint_states import OccupiedCells, joint_ranks, representatives
from bnscore.data.moment_cache import MomentCache
from bnscore.data.shapes import Margin, Shape, heaps_of, shape_of
from bnscore.data.thinning import thinned
from bnscore.data.variable import UNOBSERVED, Cells, Heaps, Kind, Variable, context_variable

SAMPLE_CELLS = 1_000_000
MIN_SAMPLE = 20_000  # rows
ROWS_PER_BLOCK = 16_384


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoded:
    """Variables are numbered in the order of their names, so that column order never matters.

    Attributes:
        codes: [variable, row], the group that each variable puts each row in. That is a label's
            state, and 0 for any measured value. A gap has the code `sizes[variable]`.
        values: the column of each measurement, on the scale of its model, with NaN for a gap.
        before_logs: the column of each logged measurement, in the user's units.
        weights: how many observations each row stands for; None counts each row once.
        survey_weights: the name of their column, if they are a survey's and were scaled.
        cuts: those of the variables that were cut into bins.
        hidden: the variables that no row shows.
        is_auto: whether calls on it take the defaults that suit any table, or else the textbook's.
        shapes: each variable's, once a model that chooses among shapes has asked for them.
        subject: the column that said which rows belong together.
        subjects: if rows are of subjects or of a series, the number of each one's subject. They
            then stand in order. A table that is made of some of them no longer has this.
        context: whose each row is and when, where a model is to allow for that. It stays with the
            rows.
        between: the variables that are constant within each subject, and count once for each.
        has_chosen_lags: whether the evidence chose their number.
    """

    variables: tuple[Variable, ...]
    codes: np.ndarray
    values: Mapping[str, np.ndarray] = field(default_factory=dict)
    before_logs: Mapping[str, np.ndarray] = field(default_factory=dict)
    weights: np.ndarray | None = None
    survey_weights: str | None = None
    cuts: Cuts = field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    experiments: Experiments | None = None
    series: Series | None = None
    is_auto: bool = True
    shapes: Mapping[str, Shape] | None = None
    subject: str | None = None
    subjects: np.ndarray | None = None
    context: Mapping[str, np.ndarray] = field(default_factory=dict)
    between: frozenset[str] = frozenset()
    has_chosen_lags: bool = False

    # The variables

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def sizes(self) -> list[int]:
        return [variable.n_groups for variable in self.variables]

    @cached_property
    def discrete(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables if variable.is_discrete)

    @cached_property
    def continuous(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables if not variable.is_discrete)

    @cached_property
    def lagged(self) -> tuple[str, ...]:
        """The earlier steps of a series. They have no parents, and no score."""
        return self.series.lagged(self.names) if self.series else ()

    @property
    def statuses(self) -> list[str]:
        """The columns that say whether the times to an event were seen. They are no variables."""
        return [variable.follow_up.status for variable in self.variables if variable.follow_up]

    def variable(self, name: str) -> Variable:
        return context_variable(name) if name in self.context else self.variables[self.index[name]]

    # The rows

    @property
    def n_rows(self) -> int:
        return int(self.codes.shape[1])

    @cached_property
    def n_samples(self) -> float:
        total: float = self.codes.shape[1] if self.weights is None else self.weights.sum().item()
        return total

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(self.codes.shape[1], np.int64) if self.weights is None else self.weights

    @property
    def has_whole_weights(self) -> bool:
        return self.weights is None or self.weights.dtype.kind == "i"

    def column(self, name: str) -> np.ndarray:
        """A variable's cells, on the scale of its model."""
        if name in self.context:
            return self.context[name]
        number = self.index[name]
        if not self.variables[number].is_discrete:
            return self.values[name]
        codes = self.codes[number]
        return np.where(codes < self.sizes[number], codes, np.int32(UNOBSERVED))

    def cells(self) -> dict[str, np.ndarray]:
        """With the rows' numbers, if some node may look for its context by them."""
        names = [*self.names, ROW] if ROW in self.context else self.names
        return {name: self.column(name) for name in names}

    @property
    def raw_values(self) -> dict[str, np.ndarray]:
        """The column of each measurement, in the user's units."""
        return {**self.values, **self.before_logs}

    @cached_property
    def log_jacobians(self) -> np.ndarray:
        """[variable]: −Σ ln(x + c), which takes a logged family's score to the user's units."""
        jacobians = np.zeros(len(self.variables))
        for name in self.before_logs.keys() - set(self.lagged):
            is_counted = self.is_left_alone(name) & ~np.isnan(self.values[name])
            terms = (self.row_weights * self.values[name])[is_counted]
            jacobians[self.index[name]] = -math.fsum(terms)
        return jacobians

    @cached_property
    def fingerprint(self) -> str:
        """Equal for tables with the same rows, in any order of rows, columns and states."""
        if self.lagged:  # only the present is explained
            present = [self.index[name] for name in self.names if name not in self.lagged]
            return replace(self.of_variables(present), values=self._present_values()).fingerprint
        heaps = "".join(f" {v.name} heaped" for v in self.variables if v.heaps)  # mass, not density
        return f"{self.checksum():016x} {self.n_samples:.12g}{heaps}"

    def _present_values(self) -> dict[str, np.ndarray]:
        return {name: raw for name, raw in self.raw_values.items() if name not in self.lagged}

    def checksum(self) -> int:
        return row_hashes.checksum(self)

    # Long tables

    @cached_property
    def sample(self) -> Encoded | None:
        """Of a long table, to search first."""
        size = max(MIN_SAMPLE, SAMPLE_CELLS / len(self.variables))
        if min(self.n_rows, self.n_samples) <= 2 * size:
            return None
        return self.thinned(size / self.n_samples)

    def thinned(self, share: float) -> Encoded:
        return thinned(self.distinct(), share)

    @property
    def choosing_rows(self) -> Encoded | None:
        """The sample, if it also chooses the scales and terms. All the rows then only fit them.

        Discrete rows can be merged instead, and rows with a context cannot be parted.
        """
        return self.sample if self.values and not self.context else None

    def summed(self, of_rows: Callable[[Encoded], np.ndarray]) -> np.ndarray:
        """The sum of a function over blocks of the rows."""
        return np.asarray(functools.reduce(np.add, map(of_rows, self._blocks)))

    @cached_property
    def _blocks(self) -> list[Encoded]:
        order = np.argsort(row_hashes.hash_rows(self), kind="stable")
        blocks = np.array_split(order, math.ceil(self.n_rows / ROWS_PER_BLOCK))
        return [self.take(rows, self.row_weights[rows].astype(float)) for rows in blocks]

    @cached_property
    def fitted_families(self) -> dict[Hashable, Any]:
        """Those of a long table, and their forms, which are too dear to find twice."""
        return {}

    @cached_property
    def available_case_forms(self) -> dict[Hashable, Any]:
        """Those that the rows showing a family chose. The graphs of a search share most."""
        return {}

    def __getstate__(self) -> dict[str, object]:
        caches = ("_blocks", "fitted_families", "available_case_forms")
        return {name: value for name, value in vars(self).items() if name not in caches}

    # Shapes

    def shape(self, name: str) -> Shape:
        return (self.shapes or {}).get(name) or Shape()

    @cached_property
    def shaped(self) -> Encoded:
        """With its heaps and its shapes. Tables that are made from this one keep both."""
        if self.shapes is not None:
            return self
        rows = self.choosing_rows or self
        heaps = {
            v.name: heaps_of(Margin.of(rows.values[self._present(v.name)], rows.row_weights))
            for v in self.variables
            if v.kind is Kind.MEASUREMENT and not v.is_logged
        }
        variables = (replace(v, heaps=heaps.get(v.name)) for v in self.variables)
        return self._with_shapes(tuple(variables))

    @cached_property
    def shaped_without_heaps(self) -> Encoded:
        return self.unshaped.with_shapes_refitted()

    def with_shapes_refitted(self) -> Encoded:
        """The heaps stay, so that scores still compare."""
        return self._with_shapes(self.variables)

    def _with_shapes(self, variables: tuple[Variable, ...]) -> Encoded:
        rows = self.choosing_rows or self
        of_present = {
            v.name: shape_of(v, rows.column(v.name), rows.row_weights, may_drift=bool(self.series))
            for v in variables
            if v.name not in self.lagged
        }
        shapes = {name: of_present[self._present(name)] for name in self.names}
        shaped = replace(self, variables=variables, shapes=shapes)
        if sample := vars(self).get("sample"):
            vars(shaped)["sample"] = replace(sample, variables=variables, shapes=shapes)
        return shaped

    def _present(self, name: str) -> str:
        return self.series.split(name).variable if self.series else name

    @cached_property
    def unshaped(self) -> Encoded:
        if self.shapes is None:
            return self
        variables = tuple(replace(variable, heaps=None) for variable in self.variables)
        return replace(self, variables=variables, shapes=None)

    def on_best_scale(self, variable: Variable) -> Variable:
        """That which is best for it alone. No scale reaches a heap."""
        return variable if variable.heaps else variable.on(self.shape(variable.name).scales[0])

    @cached_property
    def has_scales(self) -> bool:
        return any(self.on_best_scale(variable).scale != OWN_UNITS for variable in self.variables)

    @cached_property
    def on_best_scales(self) -> Encoded:
        variables = tuple(map(self.on_best_scale, self.variables))
        scaled = {
            v.name: v.scale.forward(self.values[v.name]) for v in variables if v.scale != OWN_UNITS
        }
        return replace(self, variables=variables, values={**self.values, **scaled})

    def log_slope_sum(self, name: str, scale: Scale) -> float:
        """Σ ln h′(y), over the rows in which the variable has a density of its own."""
        if (name, scale) not in self._log_slope_sums:
            of_rows = functools.partial(_log_slope_sum, self.variable(name), scale)
            total = of_rows(self) if self.choosing_rows is None else self.summed(of_rows)
            self._log_slope_sums[name, scale] = total.item()
        return self._log_slope_sums[name, scale]

    @cached_property
    def _log_slope_sums(self) -> dict[tuple[str, Scale], float]:
        return {}

    def has_density(self, name: str) -> np.ndarray:
        """For each row, whether a measurement is observed, and neither set nor in a heap."""
        return np.asarray(weights_in_family(self.variable(name), self) > 0)

    # Context

    @cached_property
    def n_subjects(self) -> int:
        """Of those that have intercepts, by their numbers; some may have no row."""
        return int(self.context[SUBJECT].max(initial=0)) + 1 if SUBJECT in self.context else 0

    @cached_property
    def as_independent(self) -> Encoded:
        """Only the gaps of a series still need to know which row follows which."""
        if not self.context:
            return self
        needs_steps = self.is_auto and self.lagged and self.has_gaps
        context = {STEP: self.context[STEP]} if needs_steps else {}
        return replace(self, context=context, between=frozenset())

    # Gaps

    @cached_property
    def has_gaps(self) -> bool:
        return bool((self.codes.max(axis=1, initial=0) == self.sizes).any())

    def is_observed(self) -> np.ndarray:
        """[variable, row]"""
        return np.asarray(self.codes < np.array(self.sizes)[:, None])

    @cached_property
    def gap_counts(self) -> dict[str, float]:
        """For each variable with a gap, the number of observations that lack it."""
        counts = (self.row_weights[~is_shown].sum().item() for is_shown in self.is_observed())
        return {name: count for name, count in zip(self.names, counts, strict=True) if count}

    # Experiments

    @cached_property
    def set_by_hand(self) -> frozenset[str]:
        """The variables that some experiment sets."""
        return frozenset().union(*self.experiments.targets) if self.experiments else frozenset()

    @cached_property
    def partly_counted(self) -> frozenset[str]:
        """The variables toward whose families only some rows count."""
        return self.set_by_hand | self.between

    @cached_property
    def always_set(self) -> list[str]:
        return [name for name in sorted(self.set_by_hand) if not self.is_left_alone(name).any()]

    def is_left_alone(self, name: str) -> np.ndarray:
        """For each row, whether the variable follows its own mechanism there, and anew."""
        is_new = self.context[FIRST] > 0 if name in self.between else np.ones(self.n_rows, bool)
        if self.experiments is None:
            return is_new
        in_experiment = np.array([name not in targets for targets in self.experiments.targets])
        return np.asarray(is_new & in_experiment[self.experiments.of_rows])

    def rows_key(self, child: int) -> int | None:
        """Equal for children toward whose families the same rows count."""
        return child if self.names[child] in self.partly_counted else None

    def rows_for(self, child: int) -> Encoded:
        """The rows that count toward a child's family."""
        if self.names[child] not in self.partly_counted:
            return self
        return self.reweighted(self.row_weights * self.is_left_alone(self.names[child]))

    # Sufficient statistics

    def occupied_cells(self, members: Sequence[int]) -> OccupiedCells:
        """The counts of the last of the members, given the others."""
        cell_of_row = self.ranks(members)
        cell_codes = self.codes[np.array(members)[:, None], representatives(cell_of_row)]
        parent_codes = cell_codes[:-1]
        starts_row = np.ones(cell_codes.shape[1], bool)
        starts_row[1:] = (parent_codes[:, 1:] != parent_codes[:, :-1]).any(axis=0)
        return OccupiedCells(
            counts=self._count_ranks(cell_of_row),
            rows=np.cumsum(starts_row) - 1,
            columns=cell_codes[-1],
            parent_codes=parent_codes[:, starts_row],
        )

    def prefetch(self, families: Iterable[Sequence[int]]) -> None:
        """Announce calls of `occupied_cells`. A table on a cluster then counts all in one trip."""

    @cached_property
    def moments(self) -> MomentCache:
        return MomentCache(self.distinct())

    def unused_states(self) -> list[list[int]]:
        """For each variable, the codes that no row has."""
        unused = []
        for codes, size in zip(self.codes, self.sizes, strict=True):
            if codes.itemsize == 1:  # a search of bytes stops at the first match, which is soon
                cells = codes.tobytes()
                unused.append([code for code in range(size) if code not in cells])
            else:
                counts = np.bincount(codes, minlength=size)[:size]
                unused.append(np.flatnonzero(counts == 0).tolist())
        return unused

    def without_unused_states(self) -> Encoded:
        """Declared states that no row has would make every edge of their variable dearer."""
        unused = self.unused_states()
        numbers = [k for k, v in enumerate(self.variables) if v.is_discrete and unused[k]]
        if not numbers or type(self) is not Encoded or self.series is not None:
            return self
        codes, variables = self.codes.copy(), list(self.variables)
        for k in numbers:
            states = [s for code, s in enumerate(variables[k].states) if code not in unused[k]]
            if variables[k].name not in self.cuts:
                variables[k] = replace(variables[k], states=tuple(states))
                codes[k] -= np.searchsorted(unused[k], codes[k]).astype(codes.dtype)
        return replace(self, variables=tuple(variables), codes=codes)

    def ranks(self, variables: Sequence[int]) -> np.ndarray:
        """Number the rows by their joint state of some variables. A gap counts as a state."""
        columns = [self.codes[variable] for variable in variables]
        sizes = [self.sizes[variable] for variable in variables]
        if self.has_gaps:
            sizes = [size + 1 for size in sizes]
        return joint_ranks(columns, sizes, self.codes.shape[1])

    def _count_ranks(self, ranks: np.ndarray) -> np.ndarray:
        counts = np.bincount(ranks, self.weights)
        return counts.astype(np.int64 if self.has_whole_weights else float)

    # Tables made from this one

    def distinct(self) -> Encoded:
        """Each different row once, with a weight, in an order that the given order cannot sway."""
        ranks = self.ranks([v for v, size in enumerate(self.sizes) if size > 1 or self.has_gaps])
        further_columns = [*self.raw_values.values(), *self.context.values()]
        if self.experiments:
            further_columns.append(self.experiments.of_rows)
        for column in further_columns:
            if ranks.max(initial=0) + 1 == self.n_rows:  # one measurement mostly tells all apart
                break
            places = np.unique(column, return_inverse=True)[1]
            ranks = joint_ranks([ranks, places], [self.n_rows] * 2, self.n_rows)
        return self.take(representatives(ranks), self._count_ranks(ranks))

    def take(self, rows: np.ndarray, weights: np.ndarray | None) -> Encoded:
        """Some of the rows, under new weights."""
        experiments = self.experiments
        if experiments:
            experiments = experiments._replace(of_rows=experiments.of_rows[rows])
        return replace(
            self,
            codes=self.codes.take(rows, 1),
            values={name: column[rows] for name, column in self.values.items()},
            before_logs={name: column[rows] for name, column in self.before_logs.items()},
            weights=weights,
            experiments=experiments,
            subjects=None,
            context={name: column[rows] for name, column in self.context.items()},
        )

    def reweighted(self, weights: np.ndarray) -> Encoded:
        """The same rows and states under new weights, of which some may be zero."""
        kept = np.flatnonzero(weights)
        return self.take(kept, weights[kept])

    def codes_only(self) -> Encoded:
        """Just what counting needs, so that rows with the same labels can be merged."""
        if not self.values and self.experiments is None and not self.context:
            return self
        bare = replace(self, context={}, between=frozenset())
        return replace(bare, values={}, before_logs={}, experiments=None)

    def of_variables(self, numbers: Sequence[int]) -> Encoded:
        """Some of the variables, in the order given."""
        variables = tuple(self.variables[number] for number in numbers)
        return Encoded(
            variables=variables,
            codes=self.codes[list(numbers)],
            values={v.name: self.values[v.name] for v in variables if not v.is_discrete},
            weights=self.weights,
            experiments=self.experiments,
            shapes=self.shapes,
            context=self.context,
            between=self.between & {variable.name for variable in variables},
        )

    def rows_showing(self, members: Sequence[int]) -> Encoded:
        """A table of just these variables, in the rows that show them all."""
        part = self.of_variables(members)
        return part.reweighted(np.where(part.is_observed().all(axis=0), part.row_weights, 0))

    def with_cells(self, cells: Cells) -> Encoded:
        """The same rows with these cells, which have no gaps, and are on the scale of the model."""
        codes = np.zeros_like(self.codes)
        for name in self.discrete:
            codes[self.index[name]] = cells[name]
        values = {name: cells[name].copy() for name in self.continuous}
        return replace(self, codes=codes, values=values, before_logs={}, hidden=())

    def cells_filled_at_random(self, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Each gap takes a value from elsewhere in its column, if there is any."""
        cells = {name: column.copy() for name, column in self.cells().items()}
        for name, is_observed in zip(self.names, self.is_observed(), strict=True):
            if is_observed.any():
                weights = self.row_weights[is_observed]
                n_gaps = np.count_nonzero(~is_observed)
                values = cells[name][is_observed]
                cells[name][~is_observed] = random.choice(values, n_gaps, p=weights / weights.sum())
        return cells

    def gathered(self) -> Encoded:
        """The rows in this process."""
        return self


def weights_in_family(variable: Variable, rows: Encoded) -> np.ndarray:
    """Those of the rows in which a measurement has a density: neither set, nor in a heap."""
    is_in_rest = (variable.heaps or Heaps()).is_in_rest(rows.values[variable.name])
    return np.asarray(rows.row_weights * (rows.is_left_alone(variable.name) & is_in_rest))


def _log_slope_sum(variable: Variable, scale: Scale, rows: Encoded) -> np.ndarray:
    weights = weights_in_family(variable, rows)
    terms = weights[weights > 0] * scale.log_slope(rows.values[variable.name][weights > 0])
    return np.array(math.fsum(terms.tolist()))


def code_type_for(variables: Iterable[Variable]) -> type[np.unsignedinteger]:
    return np.uint8 if max(variable.n_groups for variable in variables) < 256 else np.uint16
