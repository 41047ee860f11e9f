"""Conditioning jointly normal variables on the cells that some rows observe, by least squares.

Write each unobserved variable as x = m + σ z. Here σ is the standard deviation of its noise, and
its *origin* m is its mean when its unobserved parents are at their own origins. Every node's
standardised residual, (value − mean given its parents) / σ, is then linear in z:

    e(z) = e₀ + A z,    and    p(observed, z) ∝ exp(−|e(z)|² / 2).

With the decomposition A = QR, and c = Qᵀe₀, completing the square gives

    z | observed ~ N(−R⁻¹c, R⁻¹R⁻ᵀ),
    ln p(observed) = −|e₀ − Qc|² / 2 − ln |det R| − Σ ln(√2π σ of an observed node).

Working in z, with no covariance matrix, keeps precision when the scales differ widely. Unobserved
variables that no residual links are solved apart, and those with nothing observed below them follow
from their parents. So the rounding of a far measurement reaches only what that bears on.
Arrays have leading axes [row, component], or broadcast to them.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.special import HALF_LOG_2PI
from bnscore.data.variable import Cells
from bnscore.inference.log_weights import LogWeights
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian

GaussianNodes = Mapping[str, ConditionalGaussian]  # in topological order


class Mixture(NamedTuple):
    """The posterior of some rows that have the same gaps: a mixture of multivariate normals."""

    rows: np.ndarray
    states: dict[str, np.ndarray]  # [component], of the discrete variables that vary among them
    logs: LogWeights  # of p(a component's states, the row's observed cells)
    unknown: list[str]  # the continuous variables that matter, and are not observed
    means: np.ndarray  # [row, component, unknown]
    roots: np.ndarray  # [row or 1, component, unknown, unknown]: a square root of the covariance


class _Residual(NamedTuple):
    """One node's part of e(z)."""

    offset: np.ndarray  # its entry of e₀
    slopes: dict[str, np.ndarray]  # its row of A, by unobserved variable


@np.errstate(over="ignore", invalid="ignore")  # `_finite` reports what overflows
def conditioned(
    lines: GaussianNodes,
    known: Cells,
    rows: np.ndarray,
    states: dict[str, np.ndarray],
    logs: np.ndarray,
) -> Mixture:
    """The posterior of the nodes in `lines` that are not `known`.

    Args:
        known: the observed values, and the states of every discrete parent.
        rows, states: as in `Mixture`, which takes them unchanged.
        logs: ln p(a component's states, a row's observed discrete cells), as [row, component].
    """
    shape = logs.shape
    unknown = [name for name in lines if name not in known]
    informed = _with_observed_below(lines, known)
    values, stds = _origins(informed, known)
    terms = [logs]
    residuals = []
    for name, node in informed.items():
        if name in known and not node.stds.any():  # a node set by intervention has no density
            continue
        if stds.keys().isdisjoint([name, *node.inputs]):
            terms.append(node.log_density(values[name], values))
            continue
        residuals.append(_residual(name, node, values, stds))
        if name in known:
            terms.append(-np.log(node.stds[node.states_of(values)]) - HALF_LOG_2PI)

    place_of = {name: place for place, name in enumerate(unknown)}
    # The covariance follows the discrete parents alone, so rows that agree in them share it.
    states_shapes = (np.shape(node.states_of(known)) for node in lines.values())
    roots_shape = np.broadcast_shapes((1, shape[1]), *states_shapes)
    roots = np.zeros((*roots_shape, len(unknown), len(unknown)))
    for linked, block in _blocks(residuals):
        names = sorted(linked, key=place_of.__getitem__)
        places = [place_of[name] for name in names]
        log_integral, z_means, z_roots = _solved(block, names, shape)
        terms.append(log_integral)
        for k, name in enumerate(names):
            values[name] = _finite(name, values[name] + stds[name] * z_means[..., k])
            roots[..., place_of[name], places] = stds[name][..., None] * z_roots[..., k, :]

    for name, place in place_of.items():
        if name in informed:
            continue
        node = lines[name]
        state = node.states_of(values)
        values[name] = _finite(name, node.mean(values))
        roots[..., place, place] = node.stds[state]
        for k, parent in enumerate(node.inputs):
            if parent in place_of:
                slope = node.slopes[state, k][..., None]
                roots[..., place, :] += slope * roots[..., place_of[parent], :]
        _finite(name, roots[..., place, :])

    means = _stacked([values[name] for name in unknown], shape)
    return Mixture(rows, states, LogWeights.of(terms, shape), unknown, means, roots)


def _finite(name: str, numbers: np.ndarray) -> np.ndarray:
    if not np.isfinite(numbers).all():
        raise BnscoreError(
            f"The distribution of {name!r} overflows, since no number can pass 1e308. Look for a "
            "huge value in what is given and in the network's tables, or change the units."
        )
    return numbers


def _with_observed_below(nodes: GaussianNodes, known: Cells) -> GaussianNodes:
    """The observed nodes and their ancestors."""
    needed = set(known)
    for name in reversed(list(nodes)):
        if name in needed:
            needed.update(nodes[name].inputs)
    return {name: node for name, node in nodes.items() if name in needed}


def _origins(
    nodes: GaussianNodes, known: Cells
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Every variable's value at z = 0, and the σ of each that is unobserved."""
    values = dict(known)
    stds = {}
    for name, node in nodes.items():
        if name not in known:
            values[name] = _finite(name, node.mean(values))
            stds[name] = node.stds[node.states_of(values)]
    return values, stds


def _residual(
    name: str, node: ConditionalGaussian, values: Cells, unknown_stds: Mapping[str, np.ndarray]
) -> _Residual:
    state = node.states_of(values)
    # The derivatives of (value − mean given its parents) by the unobserved variables.
    derivatives = {
        parent: -node.slopes[state, place]
        for place, parent in enumerate(node.inputs)
        if parent in unknown_stds
    }
    if name in unknown_stds:
        derivatives[name] = np.ones(1)
    std = node.stds[state]
    offset = _finite(name, (values[name] - node.mean(values)) / std)
    slopes = {v: derivative * unknown_stds[v] / std for v, derivative in derivatives.items()}
    return _Residual(offset, slopes)


def _blocks(residuals: list[_Residual]) -> list[tuple[set[str], list[_Residual]]]:
    """Groups of residuals that share no unobserved variable, each after its variables."""
    groups: list[set[str]] = []
    for residual in residuals:
        linked = [group for group in groups if not group.isdisjoint(residual.slopes)]
        groups = [group for group in groups if group not in linked]
        groups.append(set(residual.slopes).union(*linked))
    return [(group, [r for r in residuals if not group.isdisjoint(r.slopes)]) for group in groups]


def _solved(
    residuals: list[_Residual], unknown: list[str], shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """−|e₀ − Qc|² / 2 − ln |det R|, the mean of z, and the root R⁻¹ of its covariance."""
    offsets = _stacked([residual.offset for residual in residuals], shape)
    q, r = np.linalg.qr(_slope_matrix(residuals, unknown))
    r_inverse = np.linalg.inv(r)
    c = (offsets[..., None, :] @ q).swapaxes(-1, -2)
    at_mode = offsets - (q @ c)[..., 0]
    log_det = np.log(np.abs(r.diagonal(axis1=-2, axis2=-1))).sum(axis=-1)
    return -(at_mode**2).sum(axis=-1) / 2 - log_det, -(r_inverse @ c)[..., 0], r_inverse


def _slope_matrix(residuals: list[_Residual], unknown: list[str]) -> np.ndarray:
    """A, as [row, component, residual, unknown]. An axis that it does not vary on has length 1."""
    column_of = {name: column for column, name in enumerate(unknown)}
    shapes = (slope.shape for residual in residuals for slope in residual.slopes.values())
    matrix = np.zeros((*np.broadcast_shapes((1, 1), *shapes), len(residuals), len(unknown)))
    for place, residual in enumerate(residuals):
        for name, slope in residual.slopes.items():
            matrix[..., place, column_of[name]] = slope
    return matrix


def _stacked(columns: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The columns, each broadcast to `shape`, along a new last axis. There may be none."""
    stacked = np.empty((*shape, len(columns)))
    for place, column in enumerate(columns):
        stacked[..., place] = column
    return stacked
