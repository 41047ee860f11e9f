"""The posterior of E[outcome | do(cause)], by standardisation over the rows (the g-formula).

Only the nodes between the cause and the outcome need a model. Their other parents, the *context*,
come from the rows under Dirichlet weights, so a poor model of a confounder does no harm.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.resampling import subsample
from bnscore.data.variable import Cells
from bnscore.effects.causal_models import CausalModels, Draw, Graph
from bnscore.effects.contrast import Contrast
from bnscore.nodes.distribution import Distribution
from bnscore.search.crossover import topological_order

MAX_CONTEXTS = 20_000  # different rows; a random part of any more stands for them

# Mediators are simulated in twins of so many units, whose difference shows the noise.
UNITS_PER_ROW = 4
UNITS = (1_000, 10_000)  # the fewest and the most


class Route(NamedTuple):
    """How one graph leads from the cause to the outcome."""

    mediators: tuple[int, ...]  # each after its parents
    context: tuple[int, ...]
    has_path: bool

    @classmethod
    def of(cls, graph: Graph, cause: int, outcome: int) -> Route:
        order = topological_order(graph).tolist()
        reached = {cause}
        for child in order:
            if not reached.isdisjoint(graph[child]):
                reached.add(child)
        if outcome not in reached:
            return cls((), (), has_path=False)
        needed = {outcome}
        for child in reversed(order):
            if child in needed and child in reached and child != cause:
                needed.update(graph[child])
        mediators = [v for v in order if v in needed & reached and v not in (cause, outcome)]
        return cls(tuple(mediators), tuple(sorted(needed - reached)), has_path=True)


class Responses(NamedTuple):
    means: np.ndarray  # [draw, value of the cause]
    noise: np.ndarray  # [draw, value]: as large as what the simulation adds to those
    routes: list[Route]


def responses(
    models: CausalModels, contrast: Contrast, values: np.ndarray, count: int, seed: int
) -> Responses:
    """Under the first `count` draws. `values` are cells of the cause, as in `Contrast.at`."""
    standardiser = _Standardiser(models, contrast, values, np.random.default_rng(seed))
    draws = models.draws[:count]
    routes = [standardiser.route(draw.graph) for draw in draws]
    twins = np.array(list(map(standardiser.twin_means, draws, routes)))
    return Responses(twins.mean(axis=2), (twins[..., 0] - twins[..., -1]) / 2, routes)


class _Standardiser:
    def __init__(
        self,
        models: CausalModels,
        contrast: Contrast,
        values: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        self._models = models
        self._contrast = contrast
        self._values = contrast.cause.to_model_scale(values)
        self._random = random
        index = models.fit.data.index
        self._outcome = index[contrast.outcome.name]
        self.route = functools.cache(
            functools.partial(Route.of, cause=index[contrast.cause.name], outcome=self._outcome)
        )
        self._rows_of = functools.lru_cache(maxsize=256)(self._distinct_rows)

    def twin_means(self, draw: Draw, route: Route) -> np.ndarray:
        """[value, twin]"""
        if not route.has_path:
            return np.full((len(self._values), 2), self._observed_mean(draw.table))
        *mediators, outcome = (
            self._models.node(draw.table, v, draw.graph[v]).redrawn(self._random)
            for v in (*route.mediators, self._outcome)
        )
        rows = self._rows_of(draw.table, route.context)
        weights = self._dirichlet_weights(rows)
        units = np.arange(rows.n_rows)
        if mediators:
            n_units = np.clip(UNITS_PER_ROW * draw.table.n_samples, *UNITS)
            copies = np.ceil(rows.row_weights * n_units / rows.n_samples).astype(int)
            weights = (weights / copies).repeat(copies)
            units = np.tile(units.repeat(copies), 2)
        context = {name: column[units] for name, column in rows.cells().items()}
        seeds = self._random.integers(2**63, size=len(mediators))
        means = np.empty((len(self._values), 2))
        for place, value in enumerate(self._values):
            cells = context | {self._contrast.cause.name: np.full(len(units), value)}
            for node, seed in zip(mediators, seeds, strict=True):  # every value has the same luck
                cells[node.variable.name] = node.draw(
                    len(units), cells, np.random.default_rng(seed)
                )
            means[place] = (
                self._expected(outcome, cells, len(units)).reshape(-1, len(weights)) @ weights
            )
        return means

    def _expected(self, outcome: Distribution, cells: Cells, n: int) -> np.ndarray:
        state = self._contrast.state
        if state is None:
            return outcome.expectation(n, cells)
        return np.asarray(np.exp(outcome.log_density(np.full(n, state), cells)))

    def _observed_mean(self, table: Encoded) -> float:
        rows = self._rows_of(table, (self._outcome,))
        outcome, state = self._contrast.outcome, self._contrast.state
        cells = outcome.to_user_units(rows.column(outcome.name))
        return float(self._dirichlet_weights(rows) @ (cells if state is None else cells == state))

    def _dirichlet_weights(self, rows: Encoded) -> np.ndarray:
        weights = self._random.standard_gamma(rows.row_weights).clip(np.finfo(float).tiny)
        return np.asarray(weights / weights.sum())

    def _distinct_rows(self, table: Encoded, variables: tuple[int, ...]) -> Encoded:
        """Of the rows that set nothing by hand, if there are any."""
        is_observational = np.all([table.is_left_alone(name) for name in table.set_by_hand], axis=0)
        if is_observational.any():
            table = table.reweighted(table.row_weights * is_observational)
        rows = table.of_variables(variables).distinct()
        if rows.n_rows > MAX_CONTEXTS:
            return subsample(rows, min(MAX_CONTEXTS, int(rows.n_samples)), self._random)
        return rows
