"""What a result keeps of its score."""

from __future__ import annotations

from typing import NamedTuple

from bnscore.scores.base import Prior, Score
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.ess import spread_prior
from bnscore.scores.laplace import Laplace
from bnscore.scores.user import UserScore


class Traits(NamedTuple):
    """Unlike a user's function, this always pickles."""

    name: str
    kind: str  # results of one kind can be compared
    estimates_evidence: bool
    is_equivalent: bool
    prior: Prior  # under which the graph's tables are fitted and its exact evidence is taken

    ess: float | None  # if the score has one

    @classmethod
    def of(cls, score: Score) -> Traits:
        if isinstance(score, Prior):
            kind, prior = "exact evidence", score
        elif isinstance(score, Laplace):
            kind, prior = "Laplace approximation", score.prior
        elif isinstance(score, UserScore):
            kind, prior = f"the score {score.name}", BDeu()
        else:
            kind, prior = score.name.upper(), BDeu()
        ess = own.imagined_rows if (own := spread_prior(score)) else None
        return cls(score.name, kind, score.estimates_evidence, score.is_equivalent, prior, ess)
