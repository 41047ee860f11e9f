"""Which scores go with which kind of data."""

from __future__ import annotations

from bnscore.data.encoded import Encoded
from bnscore.errors import BnscoreError, listing, option
from bnscore.local.formula import LIKELIHOOD
from bnscore.scores.base import CountScore, Prior
from bnscore.scores.bge import BGe
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.ess import AnyScore


def check_suits(score: AnyScore, data: Encoded) -> AnyScore:
    if data.measured and not score.takes_continuous:
        raise BnscoreError(
            f"The score {score.name} is for discrete variables, and {listing(data.measured, 3)} is "
            "continuous. Use 'bic', 'aic', 'laplace', or for the exact evidence, 'bge'."
        )
    if not data.has_gaps:
        return score
    if not isinstance(score, CountScore):
        raise BnscoreError(
            f"The score {score.name} is a function of counts, which rows with gaps do not have. "
            f"Use a built-in score, or {option('missing', 'drop')}."
        )
    if data.measured and score.formula.form != LIKELIHOOD:
        raise BnscoreError(
            f"With gaps in continuous variables, {score.name} is not supported: only bic and aic "
            f"are. Or use the complete rows, with {option('missing', 'drop')}."
        )
    return score


def suited(prior: Prior, data: Encoded) -> Prior:
    """BDeu, beside continuous nodes, is BGe."""
    return BGe(prior.ess) if data.measured and type(prior) is BDeu else prior
