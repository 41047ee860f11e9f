"""`ConditionalNormalEngine`: exact inference in a network of tables and conditional Gaussians.

Once their discrete parents are fixed, the measurements are jointly normal. So each row is a mixture
of normal distributions, with a component for each joint state of those parents that it lacks.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np

from bnscore.core.phrases import listing
from bnscore.data.variable import UNOBSERVED, Cells
from bnscore.evidence.predictive import Predictive
from bnscore.inference.elimination.elimination_engine import EliminationEngine, Tables
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.inference.engine import Targets, ancestral
from bnscore.inference.gaussian.gaussian_conditioning import Mixture, conditioned
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian

MAX_COMPONENTS = 10_000
NUMBERS_PER_BATCH = 1 << 22
FEW_ROWS = 16  # in a batch: each then costs far more than starting a batch does


class TooManyComponents(TooLarge):
    """Some row lacks too many discrete parents of measurements."""

    row: int  # the place of the first such row, from 0
    reason: str  # the message, after the words that name the row


class ConditionalNormalEngine:
    def __init__(self, tables: Tables, lines: Mapping[str, ConditionalGaussian]) -> None:
        self._tables = tables
        self._lines = lines
        self._discrete_engine = EliminationEngine(tables)

    def posteriors(
        self, cells: Cells, n_rows: int, targets: Targets
    ) -> tuple[np.ndarray, np.ndarray]:
        n_states = math.prod(len(self._tables[name].states) for name in targets)
        probabilities = np.empty((n_rows, n_states))
        totals = np.empty(n_rows)
        for mixture in self._mixtures(cells, n_rows, targets):
            # Among the components, the targets vary slowest.
            by_state = mixture.logs.shares.reshape(len(mixture.rows), n_states, -1)
            probabilities[mixture.rows] = by_state.sum(axis=2)
            totals[mixture.rows] = mixture.logs.totals
        return probabilities, totals

    def predictive(self, cells: Cells, n_rows: int, target: str) -> tuple[Predictive, np.ndarray]:
        totals = np.empty(n_rows)
        batches = []
        for mixture in self._mixtures(cells, n_rows, (target,)):
            totals[mixture.rows] = mixture.logs.totals
            if target in mixture.unknown:
                place = mixture.unknown.index(target)
                means = mixture.means[..., place]
                stds = np.hypot.reduce(mixture.roots[..., place, :], axis=-1, initial=0)
            else:
                means = cells[target][mixture.rows, None]
                stds = np.zeros(1)
            components = np.array(np.broadcast_arrays(mixture.logs.shares, means, stds))
            batches.append((mixture.rows, components))
        return _joined(batches, n_rows), totals

    def completions(
        self, cells: Cells, n_rows: int, random: np.random.Generator | None = None, n: int = 1
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Without `random`, this takes the mean of the most probable component."""
        empty = {name: np.full(n_rows, UNOBSERVED) for name in self._tables}
        empty |= {name: np.full(n_rows, np.nan) for name in self._lines}
        filled = {name: cells.get(name, empty[name])[:, None].repeat(n, axis=1) for name in empty}
        totals = np.empty(n_rows)
        for mixture in self._mixtures(cells, n_rows, tuple(self._lines)):
            totals[mixture.rows] = mixture.logs.totals
            components, values = _modes(mixture) if random is None else _draws(mixture, n, random)
            for name, states in mixture.states.items():
                filled[name][mixture.rows] = states[components]
            for place, name in enumerate(mixture.unknown):
                filled[name][mixture.rows] = values[..., place]
        flat = {name: copies.ravel() for name, copies in filled.items()}
        if self._tables:  # the labels that are no measurement's parent are still to fill
            flat |= self._discrete_engine.completions(flat, n_rows * n, random)[0]
        return flat, totals

    def _mixtures(self, cells: Cells, n_rows: int, targets: Targets) -> Iterator[Mixture]:
        patterns = []
        for observed, rows in self._patterns(cells, n_rows):
            lines = ancestral(self._lines, [*observed, *targets])
            patterns.append((observed, rows, lines, self._varying(lines, observed, targets)))
        _refuse_hard_rows([(rows, varying) for _, rows, _, varying in patterns], n_rows)
        for observed, rows, lines, varying in patterns:
            n_components = math.prod(varying.values())
            codes_of_states = np.indices(list(varying.values())).reshape(len(varying), n_components)
            states = dict(zip(varying, codes_of_states, strict=True))
            n_unknown = len(lines.keys() - observed)
            labels = {name: cells[name] for name in observed if name in self._tables}
            for batch, shared in _batches(rows, labels, n_components * (1 + len(lines)), n_unknown):
                codes = {name: cells[name][batch] for name in self._tables if name in cells}
                priors, totals = self._discrete_engine.posteriors(codes, len(batch), tuple(states))
                with np.errstate(divide="ignore"):
                    logs = np.log(priors) + totals[:, None]
                known = {name: cells[name][batch, None] for name in observed}
                known |= {name: known[name][:1] for name in shared} | states
                yield conditioned(lines, known, batch, states, logs)

    def _patterns(self, cells: Cells, n_rows: int) -> Iterator[tuple[set[str], np.ndarray]]:
        """Group the rows by which measurements, and discrete parents of them, they show."""
        involved = {
            variable.name: variable
            for line in self._lines.values()
            for variable in (line.variable, *line.factor_variables)
        }
        names = sorted(involved.keys() & cells.keys())
        flags = [np.ones(n_rows, bool)]  # so that there is a pattern even without a name
        flags += [involved[name].is_observed(cells[name]) for name in names]
        for rows in _equal_columns(np.array(flags)):
            yield {name for name, flag in zip(names, flags[1:], strict=True) if flag[rows[0]]}, rows

    def _varying(
        self, lines: Mapping[str, ConditionalGaussian], observed: set[str], targets: Targets
    ) -> dict[str, int]:
        """The discrete targets and unobserved factors, each with its number of states."""
        factors = [name for line in lines.values() for name in line.factors if name not in observed]
        names = [name for name in targets if name in self._tables] + factors
        return {name: len(self._tables[name].states) for name in names}


def _equal_columns(matrix: np.ndarray) -> list[np.ndarray]:
    """The places of the columns, in groups that are equal."""
    group_of = np.unique(matrix, axis=1, return_inverse=True)[1].ravel()
    return np.split(np.argsort(group_of, kind="stable"), np.bincount(group_of).cumsum())[:-1]


def _batches(
    rows: np.ndarray, labels: Cells, n_means: int, n_unknown: int
) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Batches of rows that fit in memory, each with the labels that all its rows agree in.

    Where covariances are costly, rows are grouped by their labels, so a batch solves them once.
    """
    groups, shared = [rows], []
    size = NUMBERS_PER_BATCH // (n_means * (1 + n_unknown))
    if size < FEW_ROWS:
        size, shared = max(1, NUMBERS_PER_BATCH // n_means), list(labels)
        if labels:
            codes = np.array([column[rows] for column in labels.values()])
            groups = [rows[places] for places in _equal_columns(codes)]
    for group in groups:
        for batch in np.split(group, range(size, len(group), size)):
            yield batch, shared


def _refuse_hard_rows(patterns: list[tuple[np.ndarray, dict[str, int]]], n_rows: int) -> None:
    """`patterns` holds groups of rows, each with the sizes of the labels that vary in it."""
    hard = [(rows, sizes) for rows, sizes in patterns if math.prod(sizes.values()) > MAX_COMPONENTS]
    if not hard:
        return
    rows, sizes = min(hard, key=lambda pattern: pattern[0][0])
    n_hard = sum(len(group) for group, _ in hard)
    reason = (
        f"leaves {listing(sizes, 6)} unobserved, with {math.prod(sizes.values()):,} joint states. "
        f"For the discrete parents of continuous variables, the limit is {MAX_COMPONENTS:,}. "
        "Observe more of them"
    )
    subject = "The query"
    if n_rows > 1:
        subject = f"Row {rows[0] + 1} of the table, counting from 1,"
        reason += f", or leave out such rows: {n_hard:,} of the {n_rows:,}"
    error = TooManyComponents(f"{subject} {reason}.")
    error.row = int(rows[0])
    error.reason = f"{reason}."
    raise error


def _modes(mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """Each row's most probable component, and the unknowns' means in it."""
    components = mixture.logs.relative.argmax(axis=1)[:, None]
    return components, mixture.means[np.arange(len(mixture.rows))[:, None], components]


def _draws(mixture: Mixture, n: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For each row, `n` components, and a draw of the unknowns from each."""
    cumulative = mixture.logs.shares.cumsum(axis=1)
    components = np.array([row.searchsorted(random.random(n) * row[-1]) for row in cumulative])
    noise = random.normal(size=(len(mixture.rows), n, len(mixture.unknown)))
    chosen = (np.arange(len(mixture.rows))[:, None], components)
    values = mixture.means[chosen]
    roots = np.broadcast_to(mixture.roots, (*mixture.means.shape, len(mixture.unknown)))
    for place in range(len(mixture.unknown)):
        values += roots[..., place][chosen] * noise[..., place, None]
    return components, values


def _joined(batches: list[tuple[np.ndarray, np.ndarray]], n_rows: int) -> Predictive:
    """One `Predictive` from batches of rows, each with [weight, mean or std, row, component].

    A row with fewer components than others is padded with weightless copies of its first.
    """
    width = max((components.shape[2] for _, components in batches), default=1)
    padded = np.zeros((3, n_rows, width))
    for rows, components in batches:
        padded[1:, rows] = components[1:, :, :1]
        padded[:, rows, : components.shape[2]] = components
    return Predictive(*padded)
