"""BGe, the evidence of continuous nodes (Geiger and Heckerman, 2002; Kuipers et al., 2014)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from bnscore.core.arguments import check_positive
from bnscore.nodes.criterion import CellPrior, Hyperparameters
from bnscore.scores.base import EssPrior, spelled


@dataclass(frozen=True)
class BGe(EssPrior):
    """The exact log marginal likelihood of normal linear models, under a conjugate prior.

    On standardised columns, σ² ~ InvGamma((p + 3)/2, s/4) and w ~ N(0, σ² diag(1, 2, …, 2)/s).

    Args:
        ess: that of BDeu, which the discrete nodes take.
        strength: s, the prior's weight. Lower it if a variable's parents predict it almost exactly.

    >>> data = bn.Dataset(bn.load_dataset("curve"), continuous=["x", "t"])
    >>> round(BGe()(data.family("t", ["x"])), 2)
    -11.34
    """

    strength: float = 1.0

    is_equivalent = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("strength", self.strength)

    @property
    def cell_prior(self) -> CellPrior:
        return CellPrior(ess=self.imagined_rows)

    @property
    def hyperparameters(self) -> Hyperparameters:
        return Hyperparameters(self.cell_prior, self.strength)

    @cached_property
    def name(self) -> str:
        settings = {"ess": self.ess, "strength": self.strength}
        changed = [f"{key}={spelled(value)}" for key, value in settings.items() if value != 1]
        return f"bge({', '.join(changed)})" if changed else "bge"


NAMED = (BGe(),)
