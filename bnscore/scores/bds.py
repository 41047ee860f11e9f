"""BDs, the Bayesian Dirichlet score for sparse tables (Scutari, 2016)."""

from __future__ import annotations

from dataclasses import dataclass

from bnscore.nodes.criterion import CellPrior
from bnscore.scores.base import EssPrior


@dataclass(frozen=True)
class BDs(EssPrior):
    """BDeu for sparse tables: `ess` is spread over only those states of the parents that occur.

    Equivalent graphs may score differently.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(BDs(ess=10)(family), 2)
    -1256.57
    """

    @property
    def cell_prior(self) -> CellPrior:
        return CellPrior(ess=self.imagined_rows, skips_empty_rows=True)


NAMED = (BDs(),)
