"""The exact evidence under the three usual Dirichlet priors."""

from __future__ import annotations

from dataclasses import dataclass

from bnscore.nodes.criterion import CellPrior
from bnscore.scores.base import EssPrior, Prior
from bnscore.scores.bge import BGe


@dataclass(frozen=True)
class BDeu(EssPrior):
    """The exact log marginal likelihood (evidence) of discrete data, under a Dirichlet prior.

    `ess` is the equivalent sample size: a prior count that is spread evenly over a table's cells.

    `ess="auto"` takes the value that gives a graph its highest evidence.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(BDeu(ess=10)(family), 2)
    -1256.57
    """

    is_equivalent = True

    @property
    def cell_prior(self) -> CellPrior:
        return CellPrior(ess=self.imagined_rows)

    def with_measurements(self) -> Prior:
        return BGe(self.ess)


@dataclass(frozen=True)
class K2(Prior):
    """The exact evidence with a prior count of 1 a cell. Equivalent graphs need not tie.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(K2()(family), 2)
    -1257.54
    """

    name = "k2"
    cell_prior = CellPrior(pseudocount=1.0)


@dataclass(frozen=True)
class Jeffreys(Prior):
    """The exact evidence with a prior count of ½ a cell. Equivalent graphs need not tie.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(Jeffreys()(family), 2)
    -1258.41
    """

    name = "jeffreys"
    cell_prior = CellPrior(pseudocount=0.5)


NAMED = (BDeu(), K2(), Jeffreys())
