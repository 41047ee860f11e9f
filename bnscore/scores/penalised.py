"""BIC and AIC: the log-likelihood, less a penalty for each parameter."""

from __future__ import annotations

from dataclasses import dataclass, field

from bnscore.core.arguments import check_positive
from bnscore.nodes.criterion import Criterion, Method
from bnscore.scores.base import CriterionScore


@dataclass(frozen=True)
class BIC(CriterionScore):
    """The maximised log-likelihood minus (d/2) ln m, for d parameters and m rows. Higher is better.

    `penalty` multiplies the second term. Then it ranks graphs, but estimates no evidence.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(BIC()(family), 2)
    -1258.66
    """

    penalty: float = field(default=1.0, kw_only=True)

    name = "bic"
    estimates_evidence = True
    is_equivalent = True

    def __post_init__(self) -> None:
        if check_positive("penalty", self.penalty) != 1:
            object.__setattr__(self, "name", f"{self.name}(penalty={self.penalty:g})")
            object.__setattr__(self, "estimates_evidence", False)

    @property
    def criterion(self) -> Criterion:
        return Criterion(Method.LIKELIHOOD, price_per_log=self.penalty / 2)


@dataclass(frozen=True)
class AIC(CriterionScore):
    """The maximised log-likelihood minus the number of parameters, so that higher is better.

    It ranks graphs, but does not estimate their evidence (marginal likelihood).


    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(AIC()(family), 2)
    -1253.14
    """

    name = "aic"
    criterion = Criterion(Method.LIKELIHOOD, fixed_price=1.0)
    is_equivalent = True


NAMED = (BIC(), AIC())
