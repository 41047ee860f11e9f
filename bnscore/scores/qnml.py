"""qNML, the quotient normalised maximum likelihood (Silander et al., 2018)."""

from __future__ import annotations

from dataclasses import dataclass

from bnscore.nodes.criterion import Criterion, Method
from bnscore.scores.base import CriterionScore


@dataclass(frozen=True)
class QNML(CriterionScore):
    """Quotient normalised maximum likelihood, a penalised log-likelihood for sparse tables.

    The penalty is reg(m, q r) − reg(m, q), where reg is the multinomial regret.

    It has no prior to choose. It is a code length, and does not estimate the evidence.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(QNML()(family), 2)
    -1258.0
    """

    name = "qnml"
    criterion = Criterion(Method.NORMALISED_LIKELIHOOD)
    is_equivalent = True


NAMED = (QNML(),)
