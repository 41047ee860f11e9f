"""`ProbabilityTable`: the conditional probability table of a discrete variable."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing
from bnscore.data.joint_states import row_numbers
from bnscore.data.variable import Cells, Variable
from bnscore.glm.coefficient import Coefficient
from bnscore.nodes.distribution import Distribution, UnseenStates, table_by_states
from bnscore.nodes.json_entries import amounts_in, malformed_means, names_in
from bnscore.nodes.table.odds_ratios import odds_ratios

ROUNDING_SLACK = 0.02  # a row of probabilities typed with two digits may miss 1 by this
LEAST_LOG = -700.0  # of a drawn probability, which must leave no state impossible
MAX_TABULATED = 1_000_000  # cells, of a node that is not a table itself
_JSON_RULE = "Each table needs 'states', 'parents' and 'probabilities'."


@dataclass(frozen=True, eq=False)
class ProbabilityTable(Distribution):
    """A row of `probabilities` for each joint state of the parents; the last varies fastest."""

    probabilities: np.ndarray
    counts: np.ndarray | None = None  # of the same shape, if known; with gaps, those expected
    prior_count: float | None = None  # if known: what the Dirichlet prior adds to each of them

    json_key = "tables"
    format_version = 1

    @classmethod
    def from_file(
        cls,
        name: str,
        parents: Sequence[str],
        numbers: np.ndarray,
        variables: Mapping[str, Variable],
    ) -> Self:
        """A table from the numbers that a file lists, once they are found to make one."""
        child = variables[name]
        unknown = [p for p in parents if p not in variables or not variables[p].is_discrete]
        if unknown:
            raise BnscoreError(f"The parent {listing(unknown)} of {name!r} has no table.")
        for role, names in (("state", child.states), ("parent", parents)):
            if len(set(names)) < len(names) or not all(names):
                raise BnscoreError(f"{name!r} has an empty or repeated {role}: {listing(names)}.")
        parent_variables = tuple(variables[parent] for parent in parents)
        q = math.prod(len(parent.states) for parent in parent_variables)
        n_cells = q * len(child.states)
        if numbers.size != n_cells or not n_cells:
            raise BnscoreError(
                f"The table of {name!r} has {numbers.size:,} numbers for {n_cells:,} cells."
            )
        return cls(child, parent_variables, _normalised(name, numbers.reshape(q, -1)))

    @classmethod
    def of(cls, node: Distribution) -> ProbabilityTable | None:
        """Any node's probabilities, for `as_table`."""
        members = (*node.parent_variables, node.variable)
        sizes = [len(member.states) for member in members]
        if not 0 < math.prod(sizes) <= MAX_TABULATED:
            return None
        *given, values = np.indices(sizes).reshape(len(sizes), -1)
        logs = node.log_density(values, dict(zip(node.parents, given, strict=True)))
        return cls(node.variable, node.parent_variables, np.exp(logs).reshape(-1, sizes[-1]))

    def as_table(self) -> ProbabilityTable:
        return self

    @property
    def states(self) -> tuple[str, ...]:
        return self.variable.states

    @cached_property
    def parent_sizes(self) -> tuple[int, ...]:
        return tuple(len(parent.states) for parent in self.parent_variables)

    @cached_property
    def unseen(self) -> UnseenStates | None:
        if self.counts is None:
            return None
        return UnseenStates.of(self.parent_variables, self.counts.sum(axis=1))

    def log_density(self, values: np.ndarray, given: Cells) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.probabilities[self._rows(given, len(values)), values]))

    def draw(self, n: int, given: Cells, random: np.random.Generator) -> np.ndarray:
        """The state is the number of cumulative probabilities that a uniform draw has passed."""
        rows = self._rows(given, n)
        uniforms = random.random(n)
        states = np.zeros(n, np.min_scalar_type(-len(self.states)))
        for bounds in self.probabilities.cumsum(axis=1).T[:-1]:
            has_passed = uniforms >= bounds[rows]
            states += has_passed.astype(states.dtype)
        return states

    def redrawn(self, random: np.random.Generator, share: float = 1.0) -> Self:
        """A small shape's gamma draw underflows, so take ln G(a) = ln G(a + 1) + (ln U) / a."""
        if self.counts is None or self.prior_count is None:
            raise self._no_posterior()
        shapes = share * self.counts + self.prior_count
        logs = np.log(random.standard_gamma(shapes + 1))
        logs -= random.standard_exponential(shapes.shape) / shapes
        weights = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), LEAST_LOG))
        return replace(self, probabilities=weights / weights.sum(axis=1, keepdims=True))

    def coefficients(self, share: float = 1.0) -> list[Coefficient]:
        if self.counts is None or self.prior_count is None:
            raise self._no_intervals()
        seen = share * self.counts
        return list(odds_ratios(self.variable, self.parent_variables, seen, self.prior_count))

    @property
    def row_counts(self) -> np.ndarray | None:
        return None if self.counts is None or self.prior_count is None else self.counts.sum(axis=1)

    def _rows(self, given: Cells, n: int) -> np.ndarray:
        return row_numbers([given[parent] for parent in self.parents], self.parent_sizes, n)

    def parameter_table(self) -> pd.DataFrame:
        return table_by_states(
            self.variable, self.parent_variables, self.states, self.probabilities
        )

    def to_json(self) -> dict[str, Any]:
        entry: dict[str, Any] = {
            "states": self.states,
            "parents": self.parents,
            "probabilities": self.probabilities.tolist(),
        }
        if self.counts is not None:
            entry["counts"] = self.counts.tolist()
        if self.prior_count is not None:
            entry["prior_count"] = self.prior_count
        return entry

    @classmethod
    def variable_from_json(cls, name: str, entry: Any) -> Variable:
        with malformed_means(_JSON_RULE):
            states = entry["states"]
        return Variable.label(name, names_in(states, "'states'"))

    @classmethod
    def from_json(cls, name: str, entry: Any, variables: Mapping[str, Variable]) -> Self:
        with malformed_means(_JSON_RULE):
            parents = entry["parents"]
            numbers = np.array(entry["probabilities"], float)
        table = cls.from_file(name, names_in(parents, "'parents'"), numbers, variables)
        table = replace(table, counts=amounts_in(entry, "counts", name, table.probabilities.shape))
        if "prior_count" not in entry:
            return table
        with malformed_means(f"The 'prior_count' of {name!r} must be a finite number above 0."):
            prior_count = float(entry["prior_count"])
            if not 0 < prior_count < math.inf:
                raise ValueError
        return replace(table, prior_count=prior_count)


def only_tables(
    nodes: Mapping[str, Distribution], holder: str, advice: str = ""
) -> dict[str, ProbabilityTable]:
    """The nodes, for a `holder` that takes only tables. Any other node is an error."""
    tables = {name: table for name, node in nodes.items() if (table := node.as_table())}
    others = [name for name in nodes if name not in tables]
    if not others:
        return tables
    if continuous := [name for name in others if not nodes[name].variable.is_discrete]:
        raise BnscoreError(f"{holder} cannot hold the continuous {listing(continuous)}.{advice}")
    raise BnscoreError(
        f"{holder} holds only tables, and {listing(others)} has none of up to {MAX_TABULATED:,} "
        f"cells.{advice}"
    )


def _normalised(name: str, rows: np.ndarray) -> np.ndarray:
    is_in_range = ((rows >= 0) & (rows <= 1 + ROUNDING_SLACK)).all()
    if not is_in_range or np.abs(rows.sum(axis=1) - 1).max() > ROUNDING_SLACK:
        raise BnscoreError(f"The table of {name!r} has a row that is not a distribution.")
    sums = rows.sum(axis=1, keepdims=True)
    return np.where(np.abs(sums - 1) > 1e-12, rows / sums, rows)
