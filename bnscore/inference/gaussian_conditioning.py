"""Conditioning jointly normal variables on the cells that some rows observe, by least squares.

Write each unobserved variable as x = m + σ z. Here σ is the standard deviation of its noise, and
its *origin* m is its mean when its unobserved parents are at their own origins. Every node's
standardised residual, (value − mean given its parents) / σ, is then linear in z:

    e(z) = e₀ + A z,    and    p(observed, z) ∝ exp(−|e(z)|² / 2).

With the decomposition A = QR, and c = Qᵀe₀, completing the square gives

    z | observed ~ N(−R⁻¹c, R⁻¹R⁻ᵀ),
    ln p(observed) = Σ ln p(an observed node | its parents, at z = 0) + |c|² / 2 − ln |det R|.

Working in z, with no covariance matrix, keeps precision when the scales differ widely.
Arrays have leading axes [row, component], or broadcast to them.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bnscore.data.variable import Cells
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian

GaussianNodes = Mapping[str, ConditionalGaussian]  # in topological order


class Mixture(NamedTuple):
    """The posterior of some rows that have the same gaps: a mixture of multivariate normals."""

    rows: np.ndarray
    states: dict[str, np.ndarray]  # [component], of the discrete variables that vary among them
    logs: np.ndarray  # [row, component]: ln p(its states, the row's observed cells)
    unknown: list[str]  # the continuous variables that matter, and are not observed
    means: np.ndarray  # [row, component, unknown]
    roots: np.ndarray  # [row, component, unknown, unknown]: times its transpose, the covariance

    @property
    def totals(self) -> np.ndarray:
        """ln p(the observed cells), for each row."""
        return np.asarray(np.logaddexp.reduce(self.logs, axis=1))

    @property
    def weights(self) -> np.ndarray:
        """The posterior probability of each [row, component]; 0 throughout an impossible row."""
        return np.asarray(np.exp(self.logs - np.nan_to_num(self.totals, neginf=0)[:, None]))


class _Residual(NamedTuple):
    """One node's part of e(z)."""

    offset: np.ndarray  # its entry of e₀
    slopes: dict[str, np.ndarray]  # its row of A, by unobserved variable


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
    values, stds = _origins(lines, known)
    for name, node in lines.items():
        if name in known and node.stds.any():  # a node set by intervention has no density
            logs = logs + node.log_density(values[name], values)

    residuals = _residuals(lines, values, stds)
    offsets = _stacked([residual.offset for residual in residuals], shape)
    q, r = np.linalg.qr(_slope_matrix(residuals, unknown))
    r_inverse = np.linalg.inv(r)
    c = (offsets[..., None, :] @ q)[..., 0, :]
    log_det = np.log(np.abs(r.diagonal(axis1=-2, axis2=-1))).sum(axis=-1)

    origins = _stacked([values[name] for name in unknown], shape)
    scales = _stacked([stds[name] for name in unknown], shape)
    return Mixture(
        rows=rows,
        states=states,
        logs=logs + (c**2).sum(axis=-1) / 2 - log_det,
        unknown=unknown,
        means=origins - scales * (r_inverse @ c[..., None])[..., 0],
        roots=scales[..., None] * r_inverse,
    )


def _origins(nodes: GaussianNodes, known: Cells) -> tuple[Cells, dict[str, np.ndarray]]:
    """Every variable's value at z = 0, and the σ of each that is unobserved."""
    values = dict(known)
    stds = {}
    for name, node in nodes.items():
        if name not in known:
            values[name] = node.mean(values)
            stds[name] = node.stds[node.states_of(values)]
    return values, stds


def _residuals(
    nodes: GaussianNodes, values: Cells, unknown_stds: Mapping[str, np.ndarray]
) -> list[_Residual]:
    """The residuals that depend on z: those of the unobserved nodes and of their children."""
    residuals = []
    for name, node in nodes.items():
        state = node.states_of(values)
        # The derivatives of (value − mean given its parents) by the unobserved variables.
        derivatives = {
            parent: -node.slopes[state, place]
            for place, parent in enumerate(node.inputs)
            if parent in unknown_stds
        }
        if name in unknown_stds:
            derivatives[name] = np.ones(1)
        if not derivatives:
            continue
        std = node.stds[state]
        offset = (values[name] - node.mean(values)) / std
        slopes = {v: derivative * unknown_stds[v] / std for v, derivative in derivatives.items()}
        residuals.append(_Residual(offset, slopes))
    return residuals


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
