"""The design matrix Φ: a basis, the training data that it adapts to, and the kind of intercept."""

from __future__ import annotations

import hashlib
import itertools

import numpy as np

from bnscore.core.choices import Intercept
from bnscore.core.errors import BnscoreError, warn
from bnscore.data.fingerprints import scrambled
from bnscore.io.tables.missing_codes import MISSING_CODES, warn_of_missing_codes
from bnscore.regression.bases import Basis
from bnscore.regression.coding import Coding
from bnscore.regression.inputs import Inputs, InputsLike
from bnscore.regression.spectrum import Spectrum

MAGNITUDES = (1e-60, 1e60)  # the evidence takes squares of ratios of these
MAX_DRAWN = 2_000  # training rows that a fit keeps for its figure
MAX_CELLS = 500_000_000
_CELLS_PER_BLOCK = 1 << 15


class Design:
    """A shrunk intercept is column 0 of Φ. A free one is no column: Φ and t are centred instead."""

    def __init__(
        self, inputs: Inputs, t: np.ndarray, target: str, basis: Basis, intercept: Intercept
    ) -> None:
        self.basis, self.intercept, self.t, self.target = basis, intercept, t, target
        lows, highs = inputs.values.min(axis=0), inputs.values.max(axis=0)
        columns = zip(inputs.names, inputs.values.T, lows.tolist(), highs.tolist(), strict=True)
        suspects = {name: own for name, own, *ends in columns if MISSING_CODES.intersection(ends)}
        warn_of_missing_codes(suspects | {target: t}, "The regression")
        varies = lows < highs
        is_idle = ~varies & (intercept != "none")  # without an intercept, a constant serves as one
        self.constants = list(itertools.compress(inputs.names, is_idle))
        self.fingerprints = _fingerprints(inputs.values, t, varies)
        drawn = np.linspace(0, len(t) - 1, min(len(t), MAX_DRAWN)).astype(int)
        self.inputs, self.drawn_t = inputs._replace(values=inputs.values[drawn]), t[drawn]
        self._first = int(intercept == "shrunk")
        self._coding = coding = Coding(inputs, basis, centre=intercept != "none")
        if len(t) * coding.least_width > MAX_CELLS:
            raise BnscoreError(f"Φ would have more than {MAX_CELLS:,} cells, which is the limit.")

        phi, is_free = self._columns(inputs.values), intercept == "free"
        _check_magnitude(phi, "basis functions")
        _check_magnitude(t, "target")
        self.spectrum = Spectrum.of(phi, t, centre=is_free)
        _warn_of_scales(phi, t, self.spectrum, is_free)
        self._layout = layout = coding.layout(phi.shape[1] - self._first)
        self.names, self.notes = layout.names, coding.notes
        self.owners = np.append(np.full(self._first, -1), layout.owners)  # each column's input
        self.n_parameters: int = phi.shape[1] - len(layout.tied)
        self.coefficient_squares = layout.squares()
        self._phi_mean = phi.mean(axis=0) if is_free else np.zeros(phi.shape[1])
        self.at_zero = np.append(np.ones(self._first), layout.at_zero()) - self._phi_mean
        self.t_mean = float(t.mean()) if is_free else 0.0
        self.noise_factor = 1 + is_free / len(t)  # t̄ is uncertain too

    @property
    def settings(self) -> dict[str, object]:
        factors = {"factors": list(self.inputs.levels)} if self.inputs.levels else {}
        return {"basis": repr(self.basis), "intercept": self.intercept, **factors}

    def _columns(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            phi = self._coding.columns(x)
        return np.column_stack([np.ones(len(x)), phi]) if self.intercept == "shrunk" else phi

    def new_rows(self, x: InputsLike) -> np.ndarray:
        return np.asarray(self._columns(self.inputs.read_alike(x)) - self._phi_mean)

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        """Weights, along the last axis, in the user's units and without the constant's."""
        return self._layout.coefficients(weights[..., self._first :])


def _fingerprints(x: np.ndarray, t: np.ndarray, varies: np.ndarray) -> frozenset[str]:
    """One of the target in its order, and one of each input's pairs with it, in any order.

    So two fits share one if their rows were shuffled whole, but not if the target alone was.
    """
    t = t + 0.0  # without a sign on zero
    keys, sums = scrambled(t.view(np.uint64)), np.zeros(x.shape[1], np.uint64)
    step = _CELLS_PER_BLOCK // max(1, x.shape[1]) + 1
    for start in range(0, len(t), step):
        bits = x[start : start + step].view(np.uint64)
        sums += np.einsum("i,ij->j", keys[start : start + step], bits ^ (bits >> np.uint64(32)))
    in_order = hashlib.sha256(t.tobytes()).hexdigest()
    return frozenset([in_order, *(f"{keys.sum()} {pairs}" for pairs in sums[varies].tolist())])


def _warn_of_scales(phi: np.ndarray, t: np.ndarray, spectrum: Spectrum, is_free: bool) -> None:
    """Beside much larger columns, a real direction of Φ can sink below rounding error."""
    if len(spectrum.s) == min(spectrum.n, phi.shape[1]):
        return
    sizes = np.abs(phi).max(axis=0)
    sizes[sizes == 0] = sizes.max() or 1
    if sizes.max() > 1e4 * sizes.min():
        lost = len(Spectrum.of(phi / sizes, t, centre=is_free).s) - len(spectrum.s)
        if lost > 0:
            warn(
                f"The basis functions differ so much in size that rounding hides {lost} or more of "
                "their directions, so the evidence and BIC are unreliable. Rescale the inputs, or "
                "use LegendreBasis or LinearBasis."
            )


def _check_magnitude(values: np.ndarray, what: str) -> None:
    largest = max(values.max(initial=0), -values.min(initial=0))
    if largest != 0 and not MAGNITUDES[0] <= largest <= MAGNITUDES[1]:
        raise BnscoreError(
            f"The largest value of the {what} is {largest:.3g}; it must be finite, and between "
            f"{MAGNITUDES[0]:g} and {MAGNITUDES[1]:g} in size. Change the units."
        )
