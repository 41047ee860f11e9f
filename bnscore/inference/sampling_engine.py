"""`SamplingEngine`: inference in any network, by likelihood weighting.

Each unobserved variable is drawn given its parents, and a draw's weight is the density of the
observed cells given theirs. That needs only `draw` and `log_density` of a node.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import warn
from bnscore.data.joint_states import row_numbers
from bnscore.data.variable import Cells
from bnscore.evidence.predictive import Predictive
from bnscore.inference.engine import Nodes, Targets, ancestral
from bnscore.inference.log_weights import LogWeights

DRAWS_PER_ROW = 2_000
MIN_EFFECTIVE_SAMPLES = 100  # below this, a standard error is itself too unsure
CELLS_PER_BATCH = 1 << 22


class WeightedDraws(NamedTuple):
    """Some rows, each several times over with its gaps drawn."""

    cells: dict[str, np.ndarray]  # [row, draw]
    logs: LogWeights

    @classmethod
    def of(
        cls, nodes: Nodes, cells: Cells, n_rows: int, n_draws: int, random: np.random.Generator
    ) -> WeightedDraws:
        size = n_rows * n_draws
        drawn: dict[str, np.ndarray] = {}
        shape = (n_rows, n_draws)
        terms = [np.array(-math.log(n_draws))]  # so that the total weight is the mean
        for name, node in nodes.items():
            if name not in cells:
                drawn[name] = node.draw(size, drawn, random)
                continue
            values = cells[name].repeat(n_draws)
            is_observed = node.variable.is_observed(values)
            if not is_observed.all():
                values = np.where(is_observed, values, node.draw(size, drawn, random))
            drawn[name] = values
            with np.errstate(over="ignore"):  # the density is then 0
                log_densities = node.log_density(values, drawn)
            terms.append(np.where(is_observed, log_densities, 0).reshape(shape))
        by_row = {name: values.reshape(shape) for name, values in drawn.items()}
        return cls(by_row, LogWeights.of(terms, shape))

    @property
    def log_evidence(self) -> np.ndarray:
        """The estimate of ln p(each row's observed cells): the log of its mean weight."""
        return self.logs.totals

    @property
    def log_weights(self) -> np.ndarray:
        """[row, draw], relative to the row's heaviest draw."""
        return self.logs.relative

    @property
    def weights(self) -> np.ndarray:
        return self.logs.shares

    @property
    def effective_size(self) -> np.ndarray:
        """For each row, how many unweighted draws would be as precise."""
        return np.asarray(1 / (self.weights**2).sum(axis=1))

    def frequencies(self, nodes: Nodes, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
        """For one row, the probability p of each joint state of the targets, and its error.

        By the delta method, the variance is Σ w² (1[the draw has that state] − p)².
        """
        (weights,) = self.weights
        sizes = [len(nodes[name].variable.states) for name in targets]
        states = row_numbers([self.cells[name][0] for name in targets], sizes, len(weights))
        probabilities = np.bincount(states, weights, math.prod(sizes))
        squares_inside = np.bincount(states, weights**2, math.prod(sizes))
        squares_outside = squares_inside.sum() - squares_inside
        variances = squares_inside * (1 - probabilities) ** 2 + squares_outside * probabilities**2
        return probabilities, np.sqrt(variances.clip(0))


class SamplingEngine:
    """It draws from a fixed seed, so the same rows get the same answer."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes

    def posteriors(
        self, cells: Cells, n_rows: int, targets: Targets
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each state of the targets is weighed in turn, so a row that lacks no more is exact."""
        variables = [self._nodes[name].variable for name in targets]
        joint_states = list(itertools.product(*(range(len(v.states)) for v in variables)))
        is_ruled_out = np.zeros((n_rows, len(joint_states)), bool)
        by_state = []
        for column, states in enumerate(joint_states):
            supposed = {v: np.full(n_rows, state) for v, state in zip(targets, states, strict=True)}
            by_state.append(self._evidence_terms({**cells, **supposed}, n_rows))
            for variable, state in zip(variables, states, strict=True):
                if variable.name in cells:
                    shown = cells[variable.name]
                    is_ruled_out[:, column] |= variable.is_observed(shown) & (shown != state)
        terms = [*np.stack(by_state, axis=-1), np.where(is_ruled_out, -np.inf, 0)]
        joint = LogWeights.of(terms, is_ruled_out.shape)
        return joint.shares, joint.totals

    def predictive(self, cells: Cells, n_rows: int, target: str) -> tuple[Predictive, np.ndarray]:
        weights = np.empty((n_rows, DRAWS_PER_ROW))
        values = np.empty((n_rows, DRAWS_PER_ROW))
        totals = np.empty(n_rows)
        nodes = ancestral(self._nodes, [target, *self._ever_observed(cells)])
        random = np.random.default_rng(0)
        for rows, draws in _in_batches(nodes, cells, np.arange(n_rows), DRAWS_PER_ROW, random):
            weights[rows] = draws.weights
            values[rows] = draws.cells[target]
            totals[rows] = draws.log_evidence
        return _smoothed(weights, values), totals

    def completions(
        self, cells: Cells, n_rows: int, random: np.random.Generator | None = None, n: int = 1
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Draws are resampled by their weights. The likeliest is the draw of highest density."""
        filled = {
            name: node.variable.empty_cells(n_rows * n).reshape(n_rows, n)
            for name, node in self._nodes.items()
        }
        totals = np.empty(n_rows)
        n_draws = max(DRAWS_PER_ROW, 10 * n)  # so that few of the n are the same draw
        source = random or np.random.default_rng(0)
        for rows, draws in _in_batches(self._nodes, cells, np.arange(n_rows), n_draws, source):
            if random is None:
                chosen = self._densities(draws).relative.argmax(axis=1)[:, None]
            else:
                chosen = np.array([random.choice(n_draws, n, p=row) for row in draws.weights])
            for name, values in draws.cells.items():
                filled[name][rows] = np.take_along_axis(values, chosen, axis=1)
            totals[rows] = draws.log_evidence
        return {name: copies.ravel() for name, copies in filled.items()}, totals

    def _evidence_terms(self, cells: Cells, n_rows: int) -> np.ndarray:
        """[term, row], adding up to ln p(the row's observed cells).

        One draw is exact for a row in which every observed cell has observed parents.
        """
        nodes = ancestral(self._nodes, self._ever_observed(cells))
        is_observed = {
            name: node.variable.is_observed(cells[name]) if name in cells else np.False_
            for name, node in nodes.items()
        }
        needs_draws = np.zeros(n_rows, bool)
        for name, node in nodes.items():
            for parent in node.parents:
                needs_draws |= is_observed[name] & ~is_observed[parent]
        # One for each observed node, one for the number of draws, and one for their total.
        terms = np.empty((len(nodes.keys() & cells.keys()) + 2, n_rows))
        random = np.random.default_rng(0)
        for is_chosen, n_draws in ((~needs_draws, 1), (needs_draws, DRAWS_PER_ROW)):
            chosen = np.flatnonzero(is_chosen)
            for rows, draws in _in_batches(nodes, cells, chosen, n_draws, random):
                terms[:, rows] = draws.logs.terms_of_totals
        return terms

    def _ever_observed(self, cells: Cells) -> list[str]:
        nodes = self._nodes
        return [name for name in cells if nodes[name].variable.is_observed(cells[name]).any()]

    def _densities(self, draws: WeightedDraws) -> LogWeights:
        flat = {name: values.ravel() for name, values in draws.cells.items()}
        shape = draws.log_weights.shape
        terms = [node.log_density(flat[name], flat) for name, node in self._nodes.items()]
        return LogWeights.of([term.reshape(shape) for term in terms], shape)


def _in_batches(
    nodes: Nodes, cells: Cells, rows: np.ndarray, n_draws: int, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, WeightedDraws]]:
    size = max(1, CELLS_PER_BATCH // (n_draws * max(1, len(nodes))))
    is_unsure = False
    for start in range(0, len(rows), size):
        batch = rows[start : start + size]
        batch_cells = {name: column[batch] for name, column in cells.items()}
        draws = WeightedDraws.of(nodes, batch_cells, len(batch), n_draws, random)
        if n_draws > 1 and (draws.effective_size < MIN_EFFECTIVE_SAMPLES).any():
            is_unsure = True
        yield batch, draws
    if is_unsure:
        warn(
            "The answer is sampled, and some row's observed cells are so unlikely that its draws "
            f"count as fewer than {MIN_EFFECTIVE_SAMPLES}. That row's answer is unreliable."
        )


def _smoothed(weights: np.ndarray, values: np.ndarray) -> Predictive:
    """A normal kernel round each draw, shrunk so that the mean and variance stay (West, 1993)."""
    mean = (weights * values).sum(axis=1, keepdims=True)
    std = np.hypot.reduce(np.sqrt(weights) * (values - mean), axis=1, keepdims=True, initial=0)
    bandwidth = (weights**2).sum(axis=1, keepdims=True) ** 0.2  # the effective size ** −1/5
    centres = mean + (values - mean) * np.sqrt((1 - bandwidth**2).clip(0))
    return Predictive(weights, centres, np.broadcast_to(bandwidth * std, centres.shape))
