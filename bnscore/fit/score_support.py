"""Which scores have a value on which data. Any other is refused by name, with a way out."""

from __future__ import annotations

from bnscore.core.errors import BnscoreError, Remedy
from bnscore.data.encoded import Encoded
from bnscore.nodes.criterion import Criterion, Method
from bnscore.nodes.model import Model
from bnscore.scores.base import Prior, Score
from bnscore.scores.ess import AnyScore, criterion_of, is_auto, with_provisional_ess

COMPLETE_ROWS = Remedy("use the complete rows", "missing", "drop")


def has_evidence_with_gaps(data: Encoded, model: Model) -> bool:
    """Only expected counts give a bound on it. For a latent variable they must be exact."""
    has_counts = not (data.continuous or data.lagged or data.set_by_hand or data.context)
    return has_counts and (not data.hidden or model.has_exact_e_step(data))


def has_laplace_with_gaps(data: Encoded, model: Model) -> bool:
    return has_evidence_with_gaps(data, model) and model.has_exact_e_step(data)


def check_score(score: AnyScore, data: Encoded, model: Model) -> AnyScore:
    model.check(data)
    if data.has_gaps:
        _check_score_with_gaps(score, data, model)
    criterion = criterion_of(score)
    if criterion is not None:
        for form, children in model.children_by_form(data).items():
            if not form.supports(criterion):
                raise BnscoreError(form.refusal(score.name, [data.names[v] for v in children]))
    return score


def _check_score_with_gaps(score: Score, data: Encoded, model: Model) -> None:
    criterion = criterion_of(score)
    if criterion is None or criterion.method is Method.INTEGRATED:
        raise BnscoreError(
            f"The score {score.name} takes no missing values or latent variables.",
            Remedy("use another", "score", "evidence"),
            *([] if data.hidden else [COMPLETE_ROWS]),
        )
    if is_auto(score):  # any other score can at least choose the graph
        check_evidence_with_gaps(f"The score {score.name}", data, model)
    _check_prior_with_gaps(criterion)


def check_evidence_with_gaps(what: str, data: Encoded, model: Model) -> None:
    if data.has_gaps and not has_laplace_with_gaps(data, model):
        raise BnscoreError(
            f"{what} has no value with missing values or latent variables beside continuous "
            "variables, regressions, lags or interventions: "
            "neither Laplace's approximation nor the marginal likelihood "
            "is available there.",
            *([] if data.hidden else [COMPLETE_ROWS]),
            Remedy("score the graph by BIC", "score", "bic"),
        )


def _check_prior_with_gaps(criterion: Criterion) -> None:
    if criterion.prior.cells.skips_empty_rows:
        raise BnscoreError(
            "BDs needs to know which states occur, which missing values and latent variables "
            "obscure. Use bdeu."
        )


def check_prior(prior: Prior, data: Encoded, model: Model) -> Prior:
    """For fitting, which needs no score: any prior will do, unless EM cannot use it."""
    if data.has_gaps and data.discrete:
        _check_prior_with_gaps(with_provisional_ess(prior).criterion)
        if is_auto(prior):
            check_evidence_with_gaps("ess='auto'", data, model)
    return prior


def prior_for(data: Encoded, prior: Prior) -> Prior:
    """Beside measurements, BDeu is extended to BGe."""
    return prior.with_measurements() if data.continuous else prior
