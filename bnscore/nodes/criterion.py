"""`Criterion`: what a built-in score asks of a family, in terms that any form can answer."""

from __future__ import annotations

import enum
import math
from typing import NamedTuple, TypeVar

import numpy as np

Size = TypeVar("Size", float, np.ndarray)


class Method(enum.Enum):
    """How the fit of a family is measured."""

    LIKELIHOOD = "the highest log-likelihood"
    NORMALISED_LIKELIHOOD = "that, less the regret of normalised maximum likelihood"
    LAPLACE_MLE = "Laplace's approximation at the highest likelihood"
    LAPLACE_MAP = "Laplace's approximation at the posterior's mode"
    EXACT = "the exact evidence"
    INTEGRATED = "the exact evidence, with the precision of any slopes integrated out"


class CellPrior(NamedTuple):
    """A Dirichlet prior: `ess` imagined rows spread over a table, and `pseudocount` a cell."""

    ess: float = 0.0
    pseudocount: float = 0.0
    skips_empty_rows: bool = False  # the imagined rows go only to parent states that occur

    def per_cell(self, n_cells: Size) -> Size:
        """The weight a of one cell, given the number of cells that share the imagined rows."""
        a: Size = self.ess / n_cells + self.pseudocount
        return a


class Hyperparameters(NamedTuple):
    """The numbers that define a prior."""

    cells: CellPrior = CellPrior()  # on probabilities
    strength: float | None = None  # on slopes and noise, if the prior covers measurements


class Criterion(NamedTuple):
    """A family with d parameters and m rows scores fit − d (fixed_price + price_per_log ln m)."""

    method: Method
    prior: Hyperparameters = Hyperparameters()
    fixed_price: float = 0.0
    price_per_log: float = 0.0
    allows_laplace: bool = False  # whether it may stand in for an evidence without a closed form

    def penalty(self, n_parameters: Size, n_samples: float) -> Size:
        price = self.fixed_price + self.price_per_log * math.log(max(1, n_samples))
        penalty: Size = price * n_parameters
        return penalty
