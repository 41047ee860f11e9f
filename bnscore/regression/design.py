"""Builds the design matrix Φ from the training data, checks it, and keeps what a fit needs of it.

A fit holds the SVD of Φ and a few rows to plot, and not Φ itself, which may be large.
"""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable

import numpy as np

from bnscore.core.choices import Intercept
from bnscore.core.errors import BnscoreError, warn
from bnscore.data.fingerprints import scrambled
from bnscore.regression.bases import Basis
from bnscore.regression.coding import Coding
from bnscore.regression.inputs import Inputs, InputsLike
from bnscore.regression.spectrum import Spectrum
from bnscore.schema.missing_values import NINES, missing_codes

# The evidence takes squares of ratios of values, which overflow outside this range.
MIN_MAGNITUDE = 1e-60
MAX_MAGNITUDE = 1e60
MAX_PLOTTED = 2_000  # training rows that a fit keeps for its figure
MAX_CELLS = 500_000_000
_CELLS_PER_BLOCK = 1 << 15


class Design:
    """The training data of a regression, under a basis and a kind of intercept.

    A shrunk intercept is column 0 of Φ. A free one has no column: Φ and t are centred instead.
    """

    def __init__(
        self, inputs: Inputs, t: np.ndarray, *, target: str, basis: Basis, intercept: Intercept
    ) -> None:
        self.t = t
        self.target = target
        self.basis = basis
        self.intercept = intercept
        is_free = intercept == "free"

        lows = inputs.values.min(axis=0)
        highs = inputs.values.max(axis=0)
        extremes = zip(inputs.names, inputs.values.T, lows.tolist(), highs.tolist(), strict=True)
        _warn_of_codes([*extremes, (target, t, t.min(), t.max())])
        varies = lows < highs
        # Without an intercept, a constant input serves as one.
        is_useless = ~varies & (intercept != "none")
        self.constants = list(itertools.compress(inputs.names, is_useless))
        self.fingerprints = _fingerprints(inputs.values, t, varies)

        plotted = np.linspace(0, len(t) - 1, min(len(t), MAX_PLOTTED)).astype(int)
        self.inputs = inputs._replace(values=inputs.values[plotted])
        self.plotted_t = t[plotted]

        self._coding = Coding(inputs, basis, centre=intercept != "none")
        self.notes = self._coding.notes
        phi = self._checked_columns(inputs.values)
        _check_magnitude(t, "target")
        self.spectrum = Spectrum.of(phi, t, centre=is_free)
        _warn_of_scales(phi, t, self.spectrum, is_free)

        self._n_intercept_columns = 1 if intercept == "shrunk" else 0
        self._layout = self._coding.layout(phi.shape[1] - self._n_intercept_columns)
        self.names = self._layout.names
        # The input that each column of Φ is made from, or −1.
        self.owners = np.append(np.full(self._n_intercept_columns, -1), self._layout.owners)
        self.n_parameters: int = phi.shape[1] - len(self._layout.centred_factors)
        self.units = self._layout.finite_units
        self.squared_norms = self._layout.squared_norms()

        self._phi_mean = phi.mean(axis=0) if is_free else np.zeros(phi.shape[1])
        self.t_mean = float(t.mean()) if is_free else 0.0
        # The row of Φ whose prediction is the intercept.
        at_zero = np.append(np.ones(self._n_intercept_columns), self._layout.at_zero())
        self.at_zero = at_zero - self._phi_mean
        # The noise variance of a prediction, in units of 1/β. The estimate t̄ adds 1/N to it.
        self.noise_factor = 1 + 1 / len(t) if is_free else 1.0

    @property
    def settings(self) -> dict[str, object]:
        factors = {"factors": list(self.inputs.levels)} if self.inputs.levels else {}
        return {"basis": repr(self.basis), "intercept": self.intercept, **factors}

    def _columns(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            phi = self._coding.columns(x)
        return np.column_stack([np.ones(len(x)), phi]) if self.intercept == "shrunk" else phi

    def _checked_columns(self, x: np.ndarray) -> np.ndarray:
        if len(x) * self._coding.min_width > MAX_CELLS:
            raise BnscoreError(f"Φ would have more than {MAX_CELLS:,} cells, which is the limit.")
        phi = self._columns(x)
        _check_magnitude(phi, "basis functions")
        return phi

    def new_rows(self, x: InputsLike) -> np.ndarray:
        """The rows of Φ for new inputs, centred as the training rows were."""
        return np.asarray(self._columns(self.inputs.read_alike(x)) - self._phi_mean)

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        """Put the weights along the last axis in the user's units, and drop the intercept's."""
        return self._layout.coefficients(weights[..., self._n_intercept_columns :])


def _warn_of_codes(columns: Iterable[tuple[str, np.ndarray, float, float]]) -> None:
    """Each comes with its extremes. Arrays are taken as they are, and nothing has mended them."""
    for name, values, low, high in columns:
        if NINES.isdisjoint([-low, high]):
            continue
        if codes := missing_codes(*np.unique(values, return_counts=True)):
            warn(
                f"{name!r} holds {codes[0]:.0f}, far from all its other values. If that means "
                "missing, leave out those rows."
            )


def _fingerprints(x: np.ndarray, t: np.ndarray, varies: np.ndarray) -> frozenset[str]:
    """Hashes that tell whether two fits are of the same data: if so, they share at least one.

    One hash is of the target in its order. Each varying input adds a hash of its (x, t) pairs in
    any order. So shuffling whole rows keeps a hash, and shuffling the target alone keeps none.
    """
    t = t + 0.0  # turns −0.0 into 0.0
    keys = scrambled(t.view(np.uint64))
    sums = np.zeros(x.shape[1], np.uint64)
    step = _CELLS_PER_BLOCK // max(1, x.shape[1]) + 1
    for start in range(0, len(t), step):
        bits = x[start : start + step].view(np.uint64)
        sums += np.einsum("i,ij->j", keys[start : start + step], bits ^ (bits >> np.uint64(32)))
    in_order = hashlib.sha256(t.tobytes()).hexdigest()
    return frozenset([in_order, *(f"{keys.sum()} {pairs}" for pairs in sums[varies].tolist())])


def _warn_of_scales(phi: np.ndarray, t: np.ndarray, spectrum: Spectrum, is_free: bool) -> None:
    """Warn if Φ has lost rank only because some columns are far larger than others."""
    if len(spectrum.s) == min(spectrum.n, phi.shape[1]):
        return
    sizes = np.abs(phi).max(axis=0)
    sizes[sizes == 0] = sizes.max() or 1
    if sizes.max() > 1e4 * sizes.min():
        n_lost = len(Spectrum.of(phi / sizes, t, centre=is_free).s) - len(spectrum.s)
        if n_lost > 0:
            warn(
                f"The basis functions differ so much in size that rounding hides {n_lost} or more "
                "of their directions, so the evidence and BIC are unreliable. Rescale the inputs, "
                "or use LegendreBasis or LinearBasis."
            )


def _check_magnitude(values: np.ndarray, what: str) -> None:
    largest = max(values.max(initial=0), -values.min(initial=0))
    if largest != 0 and not MIN_MAGNITUDE <= largest <= MAX_MAGNITUDE:
        raise BnscoreError(
            f"The largest value of the {what} is {largest:.3g}; it must be finite, and between "
            f"{MIN_MAGNITUDE:g} and {MAX_MAGNITUDE:g} in size. Change the units."
        )
