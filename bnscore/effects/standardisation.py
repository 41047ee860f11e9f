"""The posterior of E[outcome | do(cause)], by standardisation over the rows (the g-formula).

Only the nodes between the cause and the outcome need a model. Their other parents, the *context*,
come from the rows under Dirichlet weights, so a poor model of a confounder does no harm.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from bnscore.core.series import Lagged, Series
from bnscore.data.encoded import Encoded
from bnscore.data.resampling import subsample
from bnscore.data.variable import Cells
from bnscore.effects.causal_models import CausalModels, Draw, Graph
from bnscore.effects.contrast import Contrast, state_numbers
from bnscore.nodes.distribution import Distribution

MAX_CONTEXTS = 20_000  # different rows; a random part of any more stands for them

# Mediators are simulated in twins of so many units, whose difference shows the noise.
UNITS_PER_ROW = 4
UNITS = (1_000, 10_000)  # the fewest and the most


class Route(NamedTuple):
    """How one graph leads from the cause to the outcome.

    From an earlier step of a series, the graph is unrolled: a row stands for the cause's own step,
    and all that the outcome needs of the later steps is simulated.
    """

    simulated: tuple[
        Lagged, ...
    ]  # each after its parents, and last the outcome; none without a path
    mediators: tuple[Lagged, ...]  # those of them that the cause moves
    context: tuple[Lagged, ...]

    @classmethod
    def of(cls, graph: Graph, data: Encoded, contrast: Contrast) -> Route:
        split = (data.series or Series()).split
        cause = split(contrast.cause.name)
        is_moved = {cause: True}
        context: set[Lagged] = set()
        simulated = []

        def visit(node: Lagged) -> bool:
            """Whether the cause moves it."""
            if node not in is_moved:
                parents = graph[data.index[node.variable]] if node.lag <= cause.lag else ()
                steps = [split(data.names[parent]).earlier(node.lag) for parent in parents]
                is_moved[node] = any(list(map(visit, steps)))
                if is_moved[node] or node.lag < cause.lag:
                    simulated.append(node)
                    context.update(step for step in steps if step not in (cause, *simulated))
            return is_moved[node]

        if not visit(Lagged(contrast.outcome.name, 0)):
            return cls((), (), ())
        mediators = tuple(node for node in simulated[:-1] if is_moved[node])
        return cls(tuple(simulated), mediators, tuple(sorted(context)))

    @property
    def has_path(self) -> bool:
        return bool(self.simulated)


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
        data = models.fit.data
        self._split = (data.series or Series()).split
        self._cause = self._split(contrast.cause.name)
        self.route = functools.cache(functools.partial(Route.of, data=data, contrast=contrast))
        self._rows_of = functools.lru_cache(maxsize=256)(self._distinct_rows)

    def twin_means(self, draw: Draw, route: Route) -> np.ndarray:
        """[value, twin]"""
        if not route.has_path:
            return np.full((len(self._values), 2), self._observed_mean(draw.table))
        table = draw.table
        nodes = {}
        for name in dict.fromkeys(step.variable for step in route.simulated):
            child = table.index[name]
            nodes[name] = self._models.node(table, child, draw.graph[child]).redrawn(self._random)
        *between, outcome = route.simulated
        columns = {step: step.earlier(-self._cause.lag).name for step in route.context}
        rows = self._rows_of(table, tuple(columns.values()))
        weights = self._dirichlet_weights(rows)
        units = np.arange(rows.n_rows)
        if between:
            n_units = np.clip(UNITS_PER_ROW * table.n_samples, *UNITS)
            copies = np.ceil(rows.row_weights * n_units / rows.n_samples).astype(int)
            weights = (weights / copies).repeat(copies)
            units = np.tile(units.repeat(copies), 2)
        cells = {step: rows.column(name)[units] for step, name in columns.items()}

        def given(step: Lagged) -> Cells:
            parents = nodes[step.variable].parents
            return {parent: cells[self._split(parent).earlier(step.lag)] for parent in parents}

        seeds = self._random.integers(2**63, size=len(between))  # every value has the same luck
        means = np.empty((len(self._values), 2))
        for place, value in enumerate(self._values):
            cells[self._cause] = np.full(len(units), value)
            for step, seed in zip(between, seeds, strict=True):
                luck = np.random.default_rng(seed)
                cells[step] = nodes[step.variable].draw(len(units), given(step), luck)
            expected = self._expected(nodes[outcome.variable], given(outcome), len(units))
            means[place] = expected.reshape(-1, len(weights)) @ weights
        return means

    def _expected(self, outcome: Distribution, cells: Cells, n: int) -> np.ndarray:
        state = self._contrast.state

        def probability(state: int) -> np.ndarray:
            return np.asarray(np.exp(outcome.log_density(np.full(n, state), cells)))

        if state is not None:
            return probability(state)
        if (numbers := state_numbers(self._contrast.outcome)) is not None:
            return np.asarray(sum(x * probability(k) for k, x in enumerate(numbers)))
        return outcome.expectation(n, cells)

    def _observed_mean(self, table: Encoded) -> float:
        outcome, state = self._contrast.outcome, self._contrast.state
        rows = self._rows_of(table, (outcome.name,))
        cells = outcome.to_user_units(rows.column(outcome.name))
        if state is None and (numbers := state_numbers(outcome)) is not None:
            cells = numbers[cells]
        return float(self._dirichlet_weights(rows) @ (cells if state is None else cells == state))

    def _dirichlet_weights(self, rows: Encoded) -> np.ndarray:
        weights = self._random.standard_gamma(rows.row_weights).clip(np.finfo(float).tiny)
        return np.asarray(weights / weights.sum())

    def _distinct_rows(self, table: Encoded, names: tuple[str, ...]) -> Encoded:
        """Of the rows that set nothing by hand, if there are any."""
        is_observational = np.all([table.is_left_alone(name) for name in table.set_by_hand], axis=0)
        if is_observational.any():
            table = table.reweighted(table.row_weights * is_observational)
        rows = table.as_independent.of_variables([table.index[name] for name in names]).distinct()
        if rows.n_rows > MAX_CONTEXTS:
            return subsample(rows, min(MAX_CONTEXTS, int(rows.n_samples)), self._random)
        return rows
