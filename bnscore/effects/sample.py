"""`Sample`: the rows behind an effect, the units that they are drawn in, and their gaps filled."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bnscore.core.context import STEP, SUBJECT, WEIGHT
from bnscore.core.provenance import recording_provenance
from bnscore.core.series import Series
from bnscore.data.encoded import Encoded
from bnscore.effects.contrast import Contrast
from bnscore.effects.mean_regression import TARGET, target_for, with_target
from bnscore.fit.resolve import fit_graph
from bnscore.graph.dag import DAG
from bnscore.inference.observed_shares import with_drawn_parameters
from bnscore.inference.sampling.sampled_filling import sampled_completions
from bnscore.nodes.model import Model
from bnscore.nodes.scaled_node import all_on_model_scale
from bnscore.scores.evidence import BestEvidence

FILLED_TABLES = 20
FEW_SUBJECTS = 8  # with fewer, a series is drawn in blocks of time


class Units(NamedTuple):
    """What is independent: rows, subjects, or blocks of time."""

    of_rows: np.ndarray
    copies: np.ndarray  # how many alike each unit stands for
    row_weights: np.ndarray  # in one copy
    in_words: str

    @classmethod
    def of(cls, rows: Encoded, is_between: bool) -> Units:
        weights = rows.row_weights.astype(float)
        has_blocks = STEP in rows.context and rows.n_subjects < FEW_SUBJECTS and not is_between
        if has_blocks:
            length = math.ceil(rows.n_rows ** (1 / 3)) + (rows.series or Series()).depth
            blocks = rows.context[STEP].argsort().argsort() // length
            return cls(blocks, np.ones(blocks.max() + 1), weights, "blocks of time")
        if rows.n_subjects:
            return cls(rows.context[SUBJECT], np.ones(rows.n_subjects), weights, "subjects")
        of_one = rows.context.get(WEIGHT, np.ones(rows.n_rows))
        return cls(np.arange(rows.n_rows), weights / of_one, of_one, "rows")

    @property
    def weights(self) -> np.ndarray:
        return np.asarray(self.copies[self.of_rows] * self.row_weights)

    def drawn_weights(self, n: int, random: np.random.Generator) -> np.ndarray:
        """[draw, row], by the Bayesian bootstrap. They are Dirichlet, but for their sum."""
        of_units = random.standard_gamma(self.copies, (n, len(self.copies)))
        return np.asarray(of_units.clip(1e-100)[:, self.of_rows] * self.row_weights)

    def number_in(self, is_counted: np.ndarray) -> float:
        return float(self.copies[np.unique(self.of_rows[is_counted])].sum())


@dataclass(frozen=True, eq=False)
class Sample:
    """In a series, a row stands for the cause's step, and has the outcome of a later one.

    Attributes:
        rows: with their gaps, in an order of their own.
        tables: the variables in use, with their gaps filled in several ways if they have any.
        cause: its name in those, which is `lag` steps before the outcome.
        outcomes: numbers whose mean is asked for; NaN where missing.
    """

    rows: Encoded
    tables: list[Encoded]
    cause: str
    lag: int
    outcomes: np.ndarray
    units: Units

    @classmethod
    def of(
        cls,
        data: Encoded,
        contrast: Contrast,
        names: Collection[str],
        model: Model,
        random: np.random.Generator,
    ) -> Sample:
        cause, lag = (data.series or Series()).split(contrast.cause.name)
        if data.survey_weights:
            data = replace(data, context={**data.context, WEIGHT: data.row_weights})
        members = sorted(data.index[name] for name in {cause, *names})
        rows = _with_gappy_rows_parted(data.distinct(), members)
        outcomes = contrast.outcomes(rows)
        if lag:
            of_steps = dict(zip(rows.context[STEP].tolist(), outcomes, strict=True))
            outcomes = np.array([of_steps.get(step + lag, np.nan) for step in rows.context[STEP]])
        units = Units.of(rows, cause in rows.between)
        context = {name: column for name, column in rows.context.items() if name != WEIGHT}
        table = replace(rows.of_variables(members), experiments=None, context=context)
        tables = list(_filled(table, cause, outcomes, model, random)) if table.has_gaps else [table]
        return cls(rows, tables, cause, lag, outcomes, units)

    def label(self, name: str) -> str:
        """A variable's name as seen from the outcome's step."""
        step = (self.rows.series or Series()).split(name)
        return name if name in self.rows.between else step.earlier(self.lag).name

    def is_left_alone(self, names: Collection[str]) -> np.ndarray:
        """For each row, whether it sets none of those variables by hand."""
        rows = replace(self.rows, between=frozenset())
        flags = [rows.is_left_alone(name) for name in rows.set_by_hand if name in names]
        return np.asarray(np.all([np.ones(rows.n_rows, bool), *flags], axis=0))

    @property
    def is_typical(self) -> np.ndarray:
        """The rows that the effect is averaged over: any that set nothing by hand, or else all."""
        is_observational = self.is_left_alone(self.rows.set_by_hand)
        return np.asarray(is_observational | (not is_observational.any()))


def _with_gappy_rows_parted(rows: Encoded, members: list[int]) -> Encoded:
    """A row that stands for many must not have one filling for all of them."""
    is_gappy = ~rows.is_observed()[members].all(axis=0)
    copies = rows.row_weights / rows.context.get(WEIGHT, 1)
    pieces = np.where(is_gappy, copies.round().clip(1, FILLED_TABLES), 1).astype(int)
    if pieces.max() == 1:
        return rows
    numbers = np.arange(rows.n_rows).repeat(pieces)
    return rows.take(numbers, (rows.row_weights / pieces)[numbers])


def _filled(
    table: Encoded, cause: str, outcomes: np.ndarray, model: Model, random: np.random.Generator
) -> Iterator[Encoded]:
    """Multiple imputation, under a complete graph in the causal order. So it has the curves and
    interactions that the effect's own regressions need, and no link is lost for want of an edge."""
    whole = with_target(table, target_for(outcomes), outcomes)
    whole = replace(whole, context={}, between=frozenset())
    confounders = sorted(set(table.names) - {cause}, key=lambda n: (whole.gap_counts.get(n, 0), n))
    order = [*confounders, cause, TARGET]
    children = [name for name in order if whole.gap_counts.get(name) or name in order[-2:]]
    edges = [(parent, name) for name in children for parent in order[: order.index(name)]]
    score = BestEvidence()
    with recording_provenance(quietly=True):
        fit = fit_graph(whole, DAG(edges, order), model, score, is_rough=True)
        network = fit.network(score)
    nodes = all_on_model_scale(network.distributions)
    (gappy,) = np.nonzero(~table.is_observed().all(axis=0))
    with_gaps = {name: column[gappy] for name, column in whole.cells().items()}
    for _ in range(FILLED_TABLES):
        drawn = with_drawn_parameters(nodes, network.observed_shares, random)
        filled, _ = sampled_completions(drawn, with_gaps, len(gappy), random)
        cells = {name: column.copy() for name, column in table.cells().items()}
        for name in filled.keys() - {TARGET}:
            cells[name][gappy] = filled[name]
        yield table.with_cells(cells)
