"""Exact inference with continuous nodes. Once their discrete parents are fixed, they are jointly
normal, so each row is a mixture over the states of those that it does not show."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np

from bnscore.evidence.predictive import Predictive
from bnscore.inference import elimination_engine
from bnscore.inference.elimination_engine import Scope, ancestral
from bnscore.inference.elimination_kernels import UNOBSERVED
from bnscore.inference.elimination_plan import TooLarge
from bnscore.inference.gaussian_conditioning import Mixture, conditioned
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.model import Distribution
from bnscore.nodes.table.probability_table import Codes, ProbabilityTable

Distributions = Mapping[str, Distribution]  # in topological order

MAX_COMPONENTS = 10_000
NUMBERS_PER_BATCH = 1 << 22


def split(
    nodes: Distributions,
) -> tuple[dict[str, ProbabilityTable], dict[str, ConditionalGaussian]]:
    tables = {name: node for name, node in nodes.items() if isinstance(node, ProbabilityTable)}
    return tables, {
        name: node for name, node in nodes.items() if isinstance(node, ConditionalGaussian)
    }


def is_seen(cells: np.ndarray) -> np.ndarray:
    """Of codes, or of measurements."""
    return np.asarray(~np.isnan(cells) if cells.dtype.kind == "f" else cells != UNOBSERVED)


def log_probabilities(nodes: Distributions, cells: Codes, n_rows: int) -> np.ndarray:
    """ln p(the observed cells), for each row. `cells` may leave out a variable."""
    return posteriors(nodes, cells, n_rows, ())[1]


def posteriors(
    nodes: Distributions, cells: Codes, n_rows: int, targets: Scope
) -> tuple[np.ndarray, np.ndarray]:
    """As `discrete.posteriors`, for discrete targets."""
    tables, lines = split(nodes)
    if not lines:
        return elimination_engine.posteriors(tables, cells, n_rows, targets)
    size = math.prod(len(tables[name].states) for name in targets)
    chances, totals = np.empty((n_rows, size)), np.empty(n_rows)
    for found in _mixtures(nodes, cells, n_rows, targets):  # the targets vary slowest
        chances[found.rows] = found.weights.reshape(len(found.rows), size, -1).sum(axis=2)
        totals[found.rows] = found.totals
    return chances, totals


def predictive(
    nodes: Distributions, cells: Codes, n_rows: int, target: str
) -> tuple[Predictive, np.ndarray]:
    """The same for one continuous target."""
    parts, totals = [], np.empty(n_rows)
    for found in _mixtures(nodes, cells, n_rows, (target,)):
        totals[found.rows] = found.totals
        if target in found.unknown:
            at = found.unknown.index(target)
            own = found.means[..., at], np.linalg.norm(found.roots[..., at, :], axis=-1)
        else:
            own = cells[target][found.rows, None], np.zeros(1)
        parts.append((found.rows, np.array(np.broadcast_arrays(found.weights, *own))))
    padded = np.zeros((3, n_rows, max((own.shape[2] for _, own in parts), default=1)))
    for rows, numbers in parts:
        padded[1:, rows] = numbers[1:, :, :1]
        padded[:, rows, : numbers.shape[2]] = numbers
    return Predictive(*padded), totals


def completions(
    nodes: Distributions,
    cells: Codes,
    n_rows: int,
    random: np.random.Generator | None = None,
    n: int = 1,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """As `discrete.completions`. Without `random`, the likeliest component is taken at its mean.

    The logs are −∞ for an impossible row.
    """
    tables, lines = split(nodes)
    if not lines:
        return elimination_engine.completions(tables, cells, n_rows, random, n)
    gaps = {name: np.full(n_rows, np.nan if name in lines else UNOBSERVED) for name in nodes}
    filled = {name: cells.get(name, gaps[name])[:, None].repeat(n, axis=1) for name in nodes}
    totals = np.empty(n_rows)
    for found in _mixtures(nodes, cells, n_rows, tuple(lines)):
        totals[found.rows], shape = found.totals, (len(found.rows), n)
        if random is None:
            chosen = found.logs.argmax(axis=1)[:, None]
            noise = np.zeros((*shape, len(found.unknown)))
        else:
            chosen = np.array(
                [w.searchsorted(random.random(n) * w[-1]) for w in found.weights.cumsum(axis=1)]
            )
            noise = random.normal(size=(*shape, len(found.unknown)))
        at = np.arange(len(found.rows))[:, None], chosen
        values = found.means[at]
        for place in range(len(found.unknown) if random else 0):
            values += found.roots[..., place][at] * noise[..., place, None]
        for name, states in found.states.items():
            filled[name][found.rows] = states[chosen]
        for place, name in enumerate(found.unknown):
            filled[name][found.rows] = values[..., place]
    flat = {name: own.ravel() for name, own in filled.items()}
    if tables:
        flat |= elimination_engine.completions(tables, flat, n_rows * n, random)[0]
    return flat, totals


def _mixtures(nodes: Distributions, cells: Codes, n_rows: int, targets: Scope) -> Iterator[Mixture]:
    tables, lines = split(nodes)
    involved = {v for name, own in lines.items() for v in (name, *own.factors)}
    deciding = sorted(involved & cells.keys())
    flags = np.array([np.ones(n_rows, bool), *(is_seen(cells[name]) for name in deciding)])
    patterns, of_rows = np.unique(flags, axis=1, return_inverse=True)
    of_rows = of_rows.ravel()
    groups = np.split(np.argsort(of_rows, kind="stable"), np.bincount(of_rows).cumsum())
    for pattern, alike in zip(patterns[1:].T, groups, strict=False):
        seen = {name for name, flag in zip(deciding, pattern, strict=True) if flag}
        needed = ancestral(lines, [*seen, *targets])
        factors = (v for own in needed.values() for v in own.factors if v not in seen)
        switches = tuple(dict.fromkeys([*(name for name in targets if name in tables), *factors]))
        sizes = [len(tables[name].states) for name in switches]
        if (count := math.prod(sizes)) > MAX_COMPONENTS:
            raise TooLarge(
                f"The unobserved discrete parents of continuous variables have {count:,} joint "
                f"states; the limit is {MAX_COMPONENTS:,}. Observe more of them."
            )
        states = dict(zip(switches, np.indices(sizes).reshape(len(sizes), count), strict=True))
        numbers_per_row = count * (1 + len(needed)) * (1 + len(needed.keys() - seen))
        size = max(1, NUMBERS_PER_BATCH // numbers_per_row)
        for rows in np.split(alike, range(size, len(alike), size)):
            codes = {v: cells[v][rows] for v in tables if v in cells}
            chances, totals = elimination_engine.posteriors(tables, codes, len(rows), switches)
            known = {name: cells[name][rows, None] for name in seen} | states
            with np.errstate(divide="ignore"):
                logs = np.log(chances) + totals[:, None]
            yield conditioned(needed, known, rows, states, logs)
