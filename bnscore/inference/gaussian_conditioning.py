"""Conditioning jointly normal variables on what some rows show."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.table.probability_table import Codes


class Mixture(NamedTuple):
    """Of some rows that have the same gaps."""

    rows: np.ndarray
    states: dict[str, np.ndarray]  # [component], of the discrete variables that vary among them
    logs: np.ndarray  # [row, component]: ln p(its states, the row's observed cells)
    unknown: list[str]  # the continuous variables that matter, and are not observed
    means: np.ndarray  # [row, component, unknown]
    roots: np.ndarray  # [row, component, unknown, unknown]: times its transpose, the covariance

    @property
    def totals(self) -> np.ndarray:
        return np.asarray(np.logaddexp.reduce(self.logs, axis=1))

    @property
    def weights(self) -> np.ndarray:
        return np.asarray(np.exp(self.logs - np.nan_to_num(self.totals, neginf=0)[:, None]))


def conditioned(
    lines: Mapping[str, ConditionalGaussian],
    known: Codes,
    rows: np.ndarray,
    states: dict[str, np.ndarray],
    logs: np.ndarray,
) -> Mixture:
    """Each node's standardised residual is linear in the unknowns, which makes this least squares.

    An unknown is measured from its mean given its parents, in units of its own noise.
    """
    unknown, values = [name for name in lines if name not in known], dict(known)
    place, units = {name: at for at, name in enumerate(unknown)}, {}
    residuals, slopes = [], []
    for name, own in lines.items():
        at = own.states_of(values)
        if name in place:
            values[name], units[name] = own.mean(values), own.stds[at]
        elif own.stds.any():  # or else it was set by hand
            logs = logs + own.log_density(values[name], values)
        terms = {v: -own.slopes[at, k] for k, v in enumerate(own.inputs) if v in place}
        if terms := terms | ({name: np.ones(1)} if name in place else {}):
            residuals.append((values[name] - own.mean(values)) / own.stds[at])
            slopes.append({place[v]: term * units[v] / own.stds[at] for v, term in terms.items()})
    shape = np.broadcast_shapes((1, 1), *(term.shape for own in slopes for term in own.values()))
    design = np.zeros((*shape, len(slopes), len(place)))
    misfit = np.empty((*logs.shape, len(slopes)))
    for row, (residual, terms_of_row) in enumerate(zip(residuals, slopes, strict=True)):
        misfit[..., row] = residual
        for column, term in terms_of_row.items():
            design[..., row, column] = term
    basis, upper = np.linalg.qr(design)
    roots, explained = np.linalg.inv(upper), (misfit[..., None, :] @ basis)[..., 0, :]
    log_det = np.log(np.abs(upper.diagonal(axis1=-2, axis2=-1))).sum(axis=-1)
    origins, scales = (_stacked([of[v] for v in unknown], logs.shape) for of in (values, units))
    means = origins - scales * (roots @ explained[..., None])[..., 0]
    logs = logs + (explained**2).sum(axis=-1) / 2 - log_det
    return Mixture(rows, states, logs, unknown, means, scales[..., None] * roots)


def _stacked(columns: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    stacked = np.empty((*shape, len(columns)))
    for at, column in enumerate(columns):
        stacked[..., at] = column
    return stacked
