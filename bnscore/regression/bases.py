"""The bases of a regression. Each turns the inputs into the columns of Φ, without the constant."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import cloudpickle
import numpy as np
import scipy
from numpy.typing import ArrayLike

from bnscore.core.arguments import check_integer, check_positive
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import shorten

MAX_DEGREE = 100
MAX_CENTRES = 10_000


class Expansion(NamedTuple):
    """A basis that has been adapted to the training inputs, and can make Φ for any rows."""

    columns: Callable[[np.ndarray], np.ndarray]
    names: list[str] | None  # of the columns; None to number them
    # Column j is (feature j − origin[j]) / unit[j], and coefficients are those of the features.
    origin: np.ndarray | float = 0.0
    unit: np.ndarray | float = 1.0


class Basis(ABC):
    """A family of basis functions, before it has seen any data."""

    @abstractmethod
    def adapt(self, x: np.ndarray, names: Sequence[str], *, centre: bool) -> Expansion:
        """Fit the functions' locations and scales to the training inputs.

        `centre` is false for a model without an intercept, where moving the origin would change
        the model.
        """


BasisLike: TypeAlias = Basis | Callable[[np.ndarray], ArrayLike]


@dataclass(frozen=True)
class LinearBasis(Basis):
    """The inputs themselves, standardised. Coefficients come back in the inputs' own units."""

    def adapt(self, x: np.ndarray, names: Sequence[str], *, centre: bool) -> Expansion:
        origin = x.mean(axis=0) if centre else np.zeros(x.shape[1])
        largest = np.maximum(x.max(axis=0) - origin, origin - x.min(axis=0))
        # A column with no information gets an infinite unit, which makes it all zeros.
        is_uninformative = _are_constant(x) if centre else largest == 0
        scaled = x - origin
        scaled /= np.where(is_uninformative, np.inf, largest)  # so that no square overflows
        spread = largest * np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / len(x))
        unit = np.where(is_uninformative, np.inf, spread)
        return Expansion(partial(_rescale, origin, unit), list(names), origin, unit)


@dataclass(frozen=True)
class _PowerBasis(Basis):
    degree: int

    def __post_init__(self) -> None:
        check_integer("degree", self.degree, 0, MAX_DEGREE)


@dataclass(frozen=True)
class LegendreBasis(_PowerBasis):
    """Legendre polynomials P_1 … P_degree of each input, with its range mapped to [−1, 1]."""

    def adapt(self, x: np.ndarray, names: Sequence[str], *, centre: bool) -> Expansion:
        labels = [f"P{k}({name})" for name in names for k in range(1, self.degree + 1)]
        return Expansion(partial(_legendre, self.degree, *_ranges(x)), labels)


@dataclass(frozen=True)
class PolynomialBasis(_PowerBasis):
    """The raw powers x … x^degree of each input. The fit depends on the units of x."""

    def adapt(self, x: np.ndarray, names: Sequence[str], *, centre: bool) -> Expansion:
        labels = [f"{name}^{k}" for name in names for k in range(1, self.degree + 1)]
        return Expansion(partial(_powers, self.degree), labels)


@dataclass(frozen=True)
class _LocalBasis(Basis):
    count: int
    _: KW_ONLY
    width: float | None = None

    def __post_init__(self) -> None:
        check_integer("count", self.count, 1, MAX_CENTRES)
        if self.width is not None:
            check_positive("width", self.width)

    @staticmethod
    @abstractmethod
    def _shape(distance: np.ndarray) -> np.ndarray:
        """One basis function, of the distance from its centre in widths."""

    def adapt(self, x: np.ndarray, names: Sequence[str], *, centre: bool) -> Expansion:
        centres = np.linspace(0, 1, self.count) if self.count > 1 else np.array([0.5])
        width = self.width or 1 / max(2, self.count - 1)
        labels = [f"{name} #{k}" for name in names for k in range(1, self.count + 1)]
        low, span = _ranges(x)
        columns = partial(
            _local, shape=self._shape, centres=centres, width=width, low=low, span=span
        )
        return Expansion(columns, labels)


@dataclass(frozen=True)
class GaussianBasis(_LocalBasis):
    """`count` bumps exp(−(x − μ)² / 2s²) whose centres μ span the range of each input.

    `width` is s as a fraction of that range; by default, the distance between two centres.
    """

    @staticmethod
    def _shape(distance: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(-0.5 * distance**2))


@dataclass(frozen=True)
class SigmoidBasis(_LocalBasis):
    """`count` steps σ((x − μ) / s), placed as the bumps of `GaussianBasis` are."""

    @staticmethod
    def _shape(distance: np.ndarray) -> np.ndarray:
        return np.asarray(scipy.special.expit(distance))


@dataclass(frozen=True)
class UserBasis(Basis):
    """A function from the inputs, a vector if there is one, to the columns of Φ."""

    function: Callable[[np.ndarray], ArrayLike]
    takes_vector: bool

    def __repr__(self) -> str:
        return f"the basis {getattr(self.function, '__name__', type(self.function).__name__)}"

    def __reduce__(self) -> tuple[object, ...]:
        """A fit must keep its basis to predict, and plain pickling fails on a lambda."""
        return _unpickle_basis, (cloudpickle.dumps(self.function), self.takes_vector)

    def adapt(self, x: np.ndarray, names: Sequence[str], *, centre: bool) -> Expansion:
        return Expansion(self._columns, None)

    def _columns(self, x: np.ndarray) -> np.ndarray:
        returned = self.function((x[:, 0] if self.takes_vector else x).copy())
        try:
            columns = np.asarray(returned, float)
        except (TypeError, ValueError):
            raise BnscoreError(f"{self!r} returned {shorten(returned)}, not numbers.") from None
        if columns.ndim not in (1, 2) or len(columns) != len(x):
            raise BnscoreError(
                f"{self!r} returned the shape {columns.shape}. It must have {len(x):,} rows, one "
                "for each input."
            )
        return columns[:, None] if columns.ndim == 1 else columns


def _unpickle_basis(function: bytes, takes_vector: bool) -> UserBasis:
    return UserBasis(cloudpickle.loads(function), takes_vector)


def as_basis(basis: object, *, takes_vector: bool) -> Basis:
    if isinstance(basis, Basis):
        return basis
    if callable(basis) and not isinstance(basis, type):
        return UserBasis(basis, takes_vector)
    raise BnscoreError(
        f"basis must be such as LegendreBasis(3), or a function, not {shorten(basis)}."
    )


def _are_constant(x: np.ndarray) -> np.ndarray:
    """Whether each column varies by no more than rounding error."""
    low = x.min(axis=0)
    high = x.max(axis=0)
    return np.asarray(high - low <= 4 * np.finfo(float).eps * np.maximum(np.abs(low), np.abs(high)))


def _ranges(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The minimum and the range of each input.

    A constant input gets an infinite range, so that new values of it also map to 0.
    """
    return x.min(axis=0), np.where(_are_constant(x), np.inf, np.ptp(x, axis=0))


def _rescale(origin: np.ndarray, unit: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.asarray((x - origin) / unit)


def _side_by_side(blocks: np.ndarray) -> np.ndarray:
    """Flatten [row, input, function] to [row, column], keeping each input's columns together."""
    rows, inputs, per_input = blocks.shape
    return blocks.reshape(rows, inputs * per_input)


def _legendre(degree: int, low: np.ndarray, span: np.ndarray, x: np.ndarray) -> np.ndarray:
    mapped = 2 * _rescale(low, span, x) - 1
    return _side_by_side(np.polynomial.legendre.legvander(mapped, degree)[..., 1:])


def _powers(degree: int, x: np.ndarray) -> np.ndarray:
    return _side_by_side(x[..., None] ** np.arange(1, degree + 1))


def _local(
    x: np.ndarray,
    *,
    shape: Callable[[np.ndarray], np.ndarray],
    centres: np.ndarray,
    width: float,
    low: np.ndarray,
    span: np.ndarray,
) -> np.ndarray:
    distances = (_rescale(low, span, x)[..., None] - centres) / width
    return _side_by_side(shape(distances))
