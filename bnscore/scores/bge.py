"""BGe, the evidence of continuous nodes (Geiger and Heckerman, 2002; Kuipers et al., 2014)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from bnscore.core.arguments import check_positive
from bnscore.nodes.criterion import CellPrior
from bnscore.scores.dirichlet import BDeu


@dataclass(frozen=True)
class BGe(BDeu):
    """On standardised columns, σ² ~ InvGamma((p + 3)/2, s/4) and w ~ N(0, σ² diag(1, 2, …, 2)/s).

    Args:
        ess: that of BDeu, which the discrete nodes take.
        strength: s. Lower it where a variable is all but fixed by its parents.

    >>> data = bn.Dataset(bn.load_dataset("curve"), continuous=["x", "t"])
    >>> round(BGe()(data.family("t", ["x"])), 2)
    -11.34
    """

    strength: float = 1.0

    takes_continuous = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("strength", self.strength)

    @property
    def cell_prior(self) -> CellPrior:
        return CellPrior(ess=self.imagined_rows, strength=self.strength)

    @cached_property
    def name(self) -> str:
        given = {"ess": self.ess, "strength": self.strength}
        listed = (f"{k}={v if v == 'auto' else format(v, 'g')}" for k, v in given.items() if v != 1)
        return f"bge({', '.join(listed)})".removesuffix("()")


NAMED = (BGe(),)
