"""Which scores go with which kind of data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, option
from bnscore.scores.base import CountScore, Prior
from bnscore.scores.bge import BGe
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.ess import AnyScore
from bnscore.scores.penalised import AIC, BIC

if TYPE_CHECKING:  # --help imports every module here, and must not wait for pandas
    from bnscore.data.encoded import Encoded


def check_suits(score: AnyScore, data: Encoded) -> AnyScore:
    if data.has_gaps and not isinstance(score, CountScore):
        raise BnscoreError(
            f"The score {score.name} needs complete rows, without gaps or hidden variables. Use "
            f"'bic' or, for gaps, {option('missing', 'drop')}."
        )
    if data.has_gaps and data.measured and not isinstance(score, BIC | AIC):
        raise BnscoreError(
            "With gaps in continuous variables, only bic and aic are supported, and neither "
            "Laplace nor the exact evidence. Or use the complete rows, with "
            f"{option('missing', 'drop')}."
        )
    if data.measured and not score.takes_continuous:
        raise BnscoreError(
            f"The score {score.name} is for discrete variables, and not for the continuous "
            f"{listing(data.measured, 3)}. Use 'bic', 'aic', 'laplace', or for the exact evidence, "
            "'bge'."
        )
    return score


def suited(prior: Prior, data: Encoded) -> Prior:
    """BDeu, beside continuous nodes, is BGe."""
    return BGe(prior.ess) if data.measured and type(prior) is BDeu else prior
