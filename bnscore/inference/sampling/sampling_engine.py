"""`SamplingEngine`: inference in any network, by likelihood weighting.

Each unobserved variable is drawn given its parents, and a draw's weight is the density of the
observed cells given theirs. That needs only `draw` and `log_density` of a node.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.scales import OWN_UNITS
from bnscore.data.joint_states import row_numbers
from bnscore.data.variable import Cells, Heaps, Kind
from bnscore.evidence.predictive import CountPredictive, Predictive
from bnscore.evidence.scaled_predictive import ScaledPredictive
from bnscore.evidence.survival_curve import SurvivalCurve
from bnscore.inference.engine import Nodes, Targets, ancestral
from bnscore.inference.log_weights import LogWeights
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.scaled_node import LoggedNode

DRAWS_PER_ROW = 2_000
MIN_EFFECTIVE_SAMPLES = 100  # below this, a standard error is itself too unsure
CELLS_PER_BATCH = 1 << 22
N_GROUPS = 20  # of a row's draws; their spread gives its error
NEGLIGIBLE_TAIL = 1e-9  # of a count's probability
MAX_SWEEPS = 10  # of the climb to a likeliest completion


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
        complete = _complete(nodes, cells)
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
                if complete.issuperset([name, *node.parents]):  # alike in all a row's draws
                    term = node.log_density(cells[name], cells)[:, None]
                else:
                    term = np.where(is_observed, node.log_density(values, drawn), 0).reshape(shape)
            terms.append(term)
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

    def without_weightless(self) -> WeightedDraws:
        """For one row, only the draws that fit its evidence."""
        (fits,) = self.log_weights > -np.inf
        cells = {name: values[:, fits] for name, values in self.cells.items()}
        return WeightedDraws(cells, self.logs._replace(relative=self.log_weights[:, fits]))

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

    def predictive(self, nodes: Nodes, target: str, shown: Cells) -> Predictive:
        """The distribution of a measurement or a count in each row.

        If nothing below the target is seen, each draw of its parents gives its whole distribution.
        If they are seen too, that is exact, and the result has no `standard_error`.
        """
        node = nodes[target]
        if isinstance(node, LoggedNode):
            cells = {name: nodes[name].variable.to_model_scale(c) for name, c in self.cells.items()}
            fitted = {**nodes, target: node.fitted}
            answer = self._replace(cells=cells).predictive(fitted, target, shown)
            return ScaledPredictive.of(answer, node.scale)
        weights = self.weights
        values = np.asarray(self.cells[target], float)
        is_shown = target in shown and node.variable.is_observed(shown[target]).any()
        is_last = not is_shown and not any(target in nodes[name].parents for name in self.cells)
        is_exact = is_last and _complete(nodes, shown).issuperset(node.parents)
        parents = {name: self.cells[name].ravel() for name in node.parents}
        if node.variable.kind is Kind.COUNT:
            no_spread = np.zeros_like(values)
            if is_exact:
                counts = no_spread + np.arange(values.shape[1])
                chances = np.exp(node.log_density(counts.ravel(), parents)).reshape(values.shape)
                if chances.sum(axis=1).min() > 1 - NEGLIGIBLE_TAIL:
                    return CountPredictive(chances, counts, no_spread)
            return CountPredictive(weights, values, no_spread).as_sampled()
        if is_exact:
            weights = np.ones((len(values), 1))
            parents = {name: self.cells[name][:, 0] for name in node.parents}
        if follow_up := node.variable.follow_up:

            def is_free(time: float) -> np.ndarray:
                if not is_last:  # it is known to lie in a range
                    return np.asarray(values > time)
                risks = node.cumulative(np.full(weights.size, time), parents)
                return np.asarray(1 - risks.reshape(weights.shape))

            curve = SurvivalCurve.of_draws(follow_up.end, weights, is_free)
            return replace(curve, standard_error=None) if is_exact else curve
        by_draw = node.predictive(weights.size, parents) if is_last else None
        if by_draw is None:
            return _smoothed(node, self.weights, values)
        shares = weights.reshape(-1, 1) * by_draw.weights
        shares, means, scales = (
            array.reshape(len(values), -1) for array in (shares, by_draw.means, by_draw.scales)
        )
        mixture = replace(by_draw, weights=shares, means=means, scales=scales)
        return mixture if is_exact else mixture.as_sampled(weights.shape[1])


class SamplingEngine:
    """It draws from a fixed seed, so the same rows get the same answer."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes

    def posteriors(
        self, cells: Cells, n_rows: int, targets: Targets
    ) -> tuple[np.ndarray, np.ndarray]:
        probabilities, logs, _ = self.posteriors_with_errors(cells, n_rows, targets)
        return probabilities, logs

    def posteriors_with_errors(
        self, cells: Cells, n_rows: int, targets: Targets
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Each state of the targets is weighed in turn, so a row that lacks no more is exact.

        The probabilities' standard errors come last, and are None if every row is exact.
        """
        variables = [self._nodes[name].variable for name in targets]
        joint_states = list(itertools.product(*(range(len(v.states)) for v in variables)))
        is_ruled_out = np.zeros((n_rows, len(joint_states)), bool)
        by_state = []
        noise_by_state = []
        for column, states in enumerate(joint_states):
            supposed = {v: np.full(n_rows, state) for v, state in zip(targets, states, strict=True)}
            of_state, noise = self._evidence_terms({**cells, **supposed}, n_rows)
            by_state.append(of_state)
            noise_by_state.append(noise)
            for variable, state in zip(variables, states, strict=True):
                if variable.name in cells:
                    shown = cells[variable.name]
                    is_ruled_out[:, column] |= variable.is_observed(shown) & (shown != state)
        terms = [*np.stack(by_state, axis=-1), np.where(is_ruled_out, -np.inf, 0)]
        joint = LogWeights.of(terms, is_ruled_out.shape)
        errors = _errors_of_shares(joint.shares, np.stack(noise_by_state, axis=-1))
        return joint.shares, joint.totals, errors

    def predictive(self, cells: Cells, n_rows: int, target: str) -> tuple[Predictive, np.ndarray]:
        nodes = ancestral(self._nodes, [target, *self._ever_observed(cells)])
        random = np.random.default_rng(0)
        parts = []
        totals = np.empty(n_rows)
        for rows, draws in _in_batches(nodes, cells, np.arange(n_rows), DRAWS_PER_ROW, random):
            parts.append(draws.predictive(nodes, target, cells))
            totals[rows] = draws.log_evidence
        return _stacked(parts), totals

    def completions(
        self, cells: Cells, n_rows: int, random: np.random.Generator | None = None, n: int = 1
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Draws are resampled by their weights. The likeliest is climbed to from the best draw."""
        filled = {
            name: node.variable.empty_cells(n_rows * n).reshape(n_rows, n)
            for name, node in self._nodes.items()
        }
        totals = np.empty(n_rows)
        n_draws = max(DRAWS_PER_ROW, 10 * n)  # so that few of the n are the same draw
        source = random or np.random.default_rng(0)
        for rows, draws in _in_batches(self._nodes, cells, np.arange(n_rows), n_draws, source):
            chosen = (
                likeliest_among(self._nodes, draws.cells)
                if random is None
                else _resampled(draws, n, random)
            )
            for name, values in chosen.items():
                filled[name][rows] = values
            totals[rows] = draws.log_evidence
        return {name: copies.ravel() for name, copies in filled.items()}, totals

    def _evidence_terms(self, cells: Cells, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """[term, row], adding up to ln p(the row's observed cells); and [row, group], the share by
        which each group of draws alone would put that probability higher.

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
        noise = np.zeros((n_rows, N_GROUPS))
        random = np.random.default_rng(0)
        for is_chosen, n_draws in ((~needs_draws, 1), (needs_draws, DRAWS_PER_ROW)):
            chosen = np.flatnonzero(is_chosen)
            for rows, draws in _in_batches(nodes, cells, chosen, n_draws, random):
                terms[:, rows] = draws.logs.terms_of_totals
                if n_draws > 1:
                    shares = draws.weights.reshape(len(rows), N_GROUPS, -1).sum(axis=2)
                    noise[rows] = N_GROUPS * shares - 1
        return terms, noise

    def _ever_observed(self, cells: Cells) -> list[str]:
        nodes = self._nodes
        return [name for name in cells if nodes[name].variable.is_observed(cells[name]).any()]


def likeliest_among(nodes: Nodes, draws: Cells) -> dict[str, np.ndarray]:
    """[row, 1] from [row, draw]. Each gap in turn takes its best draw, given all the others."""
    best = _densest(nodes, draws)
    for _ in range(MAX_SWEEPS):
        has_moved = False
        for name, drawn in draws.items():
            rows = np.flatnonzero((drawn != drawn[:, :1]).any(axis=1))
            if not len(rows):
                continue
            n_states = len(nodes[name].variable.states)
            tried = np.tile(np.arange(n_states), (len(rows), 1)) if n_states else drawn[rows]
            touched = {v: node for v, node in nodes.items() if name in (v, *node.parents)}
            needed = {v for child, node in touched.items() for v in (child, *node.parents)}
            cells = {v: np.broadcast_to(best[v][rows], tried.shape) for v in needed}
            values = _densest(touched, cells | {name: tried})[name]
            has_moved |= bool((values != best[name][rows]).any())
            best[name][rows] = values
        if not has_moved:
            break
    return best


def _complete(nodes: Nodes, cells: Cells) -> set[str]:
    """The variables that every row shows."""
    return {v for v in nodes if v in cells and nodes[v].variable.is_observed(cells[v]).all()}


def _stacked(parts: list[Predictive]) -> Predictive:
    """The rows of all the parts. A narrower part's last component is repeated, without weight."""
    if not parts:
        return Predictive(np.ones(1), np.empty((0, 1)), np.empty((0, 1)))
    width = max(part.means.shape[1] for part in parts)
    weights, means, scales, errors = [], [], [], []
    for part in parts:
        n_rows, n_components = part.means.shape
        padding = ((0, 0), (0, width - n_components))
        weights.append(np.pad(part.weights, padding))
        means.append(np.pad(part.means, padding, "edge"))
        scales.append(np.pad(part.scales, padding, "edge"))
        errors.append(np.zeros(n_rows) if part.standard_error is None else part.standard_error)
    is_exact = all(part.standard_error is None for part in parts)
    return replace(
        parts[0],
        weights=np.vstack(weights),
        means=np.vstack(means),
        scales=np.vstack(scales),
        standard_error=None if is_exact else np.concatenate(errors),
    )


def _densest(nodes: Nodes, cells: Cells) -> dict[str, np.ndarray]:
    """Of cells that are [row, alternative], each row's likeliest under the nodes."""
    shape = next(iter(cells.values())).shape
    flat = {name: values.ravel() for name, values in cells.items()}
    terms = [node.log_typicality(flat[name], flat).reshape(shape) for name, node in nodes.items()]
    chosen = LogWeights.of(terms, shape).relative.argmax(axis=1)[:, None]
    return {name: np.take_along_axis(values, chosen, axis=1) for name, values in cells.items()}


def _resampled(draws: WeightedDraws, n: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    """[row, n]"""
    effective_size = draws.effective_size.min()
    if MIN_EFFECTIVE_SAMPLES <= effective_size < n:  # with still fewer, there is a graver warning
        warn(
            f"The evidence is so unlikely that the {n:,} rows repeat one another: they are "
            f"resampled from draws that count as only {effective_size:,.0f}."
        )
    chosen = np.array([random.choice(len(row), n, p=row) for row in draws.weights])
    return {name: np.take_along_axis(cells, chosen, axis=1) for name, cells in draws.cells.items()}


def _errors_of_shares(shares: np.ndarray, noise: np.ndarray) -> np.ndarray | None:
    """By the delta method. `shares` is [row, state], and `noise` is [row, group, state]."""
    if not noise.any():
        return None
    relative = noise - (noise * shares[:, None]).sum(axis=2, keepdims=True)
    return np.asarray(shares * relative.std(axis=1, ddof=1) / math.sqrt(N_GROUPS))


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


def _smoothed(node: Distribution, weights: np.ndarray, values: np.ndarray) -> Predictive:
    """A normal kernel round each draw that is in no heap, on the node's scale. The kernels are
    shrunk so that the mean and the variance stay there (West, 1993)."""
    is_spread = (node.variable.heaps or Heaps()).is_in_rest(values)
    shares = weights * is_spread
    shares /= shares.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)
    z = np.where(is_spread, node.scale.forward(values), 0)
    mean = (shares * z).sum(axis=1, keepdims=True)
    std = np.hypot.reduce(np.sqrt(shares) * (z - mean), axis=1, keepdims=True, initial=0)
    bandwidth = (shares**2).sum(axis=1, keepdims=True) ** 0.2  # the effective size ** −1/5
    scales = is_spread * bandwidth * std
    centres = np.where(scales > 0, mean + (z - mean) * np.sqrt((1 - bandwidth**2).clip(0)), values)
    error = Predictive(weights, values, scales).as_sampled().standard_error
    if node.scale == OWN_UNITS:
        return Predictive(weights, centres, scales, standard_error=error)
    return ScaledPredictive(weights, centres, scales, standard_error=error, runs=((node.scale, 0),))
