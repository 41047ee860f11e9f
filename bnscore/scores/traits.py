"""`Traits`: what a result keeps of its score."""

from __future__ import annotations

from typing import NamedTuple

from bnscore.evidence.score_kinds import BEST_EVIDENCE, EXACT_EVIDENCE
from bnscore.scores.base import Prior, Score
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.ess import ess_prior_of
from bnscore.scores.evidence import BestEvidence
from bnscore.scores.integrated_regression import RegressionEvidence
from bnscore.scores.laplace import Laplace
from bnscore.scores.user import UserScore


class Traits(NamedTuple):
    """A result keeps these and not the score, since a user's function may not pickle."""

    name: str
    kind: str  # results of one kind can be compared
    estimates_evidence: bool
    is_equivalent: bool
    prior: Prior  # under which the graph's tables are fitted and its exact evidence is taken

    ess: float | None  # if the score has one
    stands_in_for: str = ""  # the score that was asked for, if that had no value with gaps

    @classmethod
    def of(cls, score: Score) -> Traits:
        if isinstance(score, Prior):
            kind = BEST_EVIDENCE if isinstance(score, BestEvidence) else EXACT_EVIDENCE
            prior = score
        elif isinstance(score, Laplace):
            kind = "Laplace approximation"
            prior = score.prior
        elif isinstance(score, UserScore | RegressionEvidence):
            kind = f"the score {score.name}"
            prior = BDeu()
        else:
            kind = score.name.upper()
            prior = BDeu()
        ess_prior = ess_prior_of(score)
        ess = ess_prior.imagined_rows if ess_prior else None
        return cls(score.name, kind, score.estimates_evidence, score.is_equivalent, prior, ess)
