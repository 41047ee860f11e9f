"""What works with which data. Every rule stands here, and refuses by name, with a way out."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from bnscore.core.choices import Missing
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, option
from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind, Variable
from bnscore.nodes.criterion import Criterion, Method
from bnscore.nodes.gaussian.gaussian_form import GAUSSIAN
from bnscore.nodes.model import Model
from bnscore.nodes.table.table_form import TABLE
from bnscore.scores.base import CriterionScore, Prior, Score
from bnscore.scores.ess import AnyScore, is_auto, with_provisional_ess

BOOTSTRAP = "bootstrap_edges (--method bootstrap)"


class NoPosterior(BnscoreError):
    """The posterior over graphs is out of reach, and the bootstrap is not."""


def has_exact_e_step(data: Encoded, model: Model) -> bool:
    """EM has one for tables alone, and for normal measurements alone. Sampling serves the rest."""
    return not data.set_by_hand and list(model.children_by_form(data)) in ([TABLE], [GAUSSIAN])


def has_expected_counts(data: Encoded, model: Model) -> bool:
    """With gaps, only those give Laplace's approximation and a bound on the evidence."""
    return not data.continuous and not data.lagged and has_exact_e_step(data, model)


def check_missing_as_state(variables: Collection[Variable], with_gaps: Collection[str]) -> None:
    incomplete = [variable for variable in variables if variable.name in with_gaps]
    ways = (
        f"Use all rows, with {option('missing', 'keep')}, or the complete ones, with "
        f"{option('missing', 'drop')}"
    )
    if ordered := [v.name for v in incomplete if v.kind is Kind.ORDERED]:
        raise BnscoreError(
            f"Missing has no place in the order of {listing(ordered)}. {ways}. Or leave that out "
            f"of {option('ordered')}."
        )
    if numbers := [v.name for v in incomplete if not v.is_discrete]:
        continuous = [v.name for v in variables if not v.is_discrete]
        raise BnscoreError(
            f"Missing cannot be a state of the continuous {listing(numbers)}. {ways}. Or cut the "
            f"continuous ones into bins: in place of {option('continuous')}, give "
            f"{option('discretize', continuous)}."
        )


def check_partitions(missing: Missing, column_options: Mapping[str, object]) -> None:
    """`column_options` are the options that would cut columns, or give them other roles."""
    given = [option(name) for name, value in column_options.items() if value]
    if given:
        raise BnscoreError(
            "A table in partitions holds only labels and measurements, in independent rows, so it "
            f"takes no {' or '.join(given)}. For that, put the rows in one file."
        )
    if missing != "error":
        raise BnscoreError(
            f"A table in partitions must be complete, so it takes no {option('missing', missing)}. "
            "Drop or fill the empty cells first."
        )


def check_logs_on_cluster(is_auto: bool) -> None:
    if is_auto:
        raise BnscoreError(
            f"{option('log', 'auto')} needs the rows in this process. Name the columns to take on "
            f"the log scale, or give no {option('scheduler')}."
        )


def check_model(model: Model, data: Encoded) -> None:
    counts = [variable.name for variable in data.variables if variable.kind is Kind.COUNT]
    if counts and not model.models_kind(Kind.COUNT):
        raise BnscoreError(
            f"Only a regression can model the counts {listing(counts)}. Give "
            f"{option('model', 'auto')}."
        )
    if model.needs_rows and isinstance(data, DistributedTable):
        raise BnscoreError(
            f"The model {model.name!r} needs the rows in this process. Give no "
            f"{option('scheduler')}, or use the model 'tables', under which a measurement is a "
            "linear regression on its continuous parents."
        )


def check_score(score: AnyScore, data: Encoded, model: Model) -> AnyScore:
    check_model(model, data)
    if data.has_gaps:
        _check_score_with_gaps(score, data, model)
    criterion = _criterion_of(score)
    if criterion is not None:
        for form, children in model.children_by_form(data).items():
            if not form.supports(criterion):
                raise BnscoreError(form.refusal(score.name, [data.names[v] for v in children]))
    return score


def _criterion_of(score: Score) -> Criterion | None:
    """None for a user's score, which may ask anything of a family."""
    fixed = with_provisional_ess(score)
    return fixed.criterion if isinstance(fixed, CriterionScore) else None


def _check_score_with_gaps(score: Score, data: Encoded, model: Model) -> None:
    criterion = _criterion_of(score)
    if criterion is None or criterion.method is Method.INTEGRATED:
        raise BnscoreError(
            f"The score {score.name} needs complete rows, without gaps or hidden variables. Use "
            f"'bic' or, for gaps, {option('missing', 'drop')}."
        )
    can_steer = criterion.allows_laplace and not is_auto(score)
    if criterion.method is not Method.LIKELIHOOD and not can_steer:
        check_evidence_with_gaps(f"The score {score.name}", data, model)
    _check_prior_with_gaps(criterion)


def check_evidence_with_gaps(what: str, data: Encoded, model: Model) -> None:
    if data.has_gaps and not has_expected_counts(data, model):
        drop = "" if data.hidden else f", or the complete rows, with {option('missing', 'drop')}"
        raise BnscoreError(
            f"{what} has no value with gaps or hidden variables beside measurements, regressions, "
            "lags or interventions: neither Laplace's approximation nor the marginal likelihood "
            "is available there. Use the score 'bic', 'aic' or 'evidence', which then gives "
            f"BIC{drop}."
        )


def _check_prior_with_gaps(criterion: Criterion) -> None:
    if criterion.prior.cells.skips_empty_rows:
        raise BnscoreError(
            "BDs needs to know which states occur, which gaps and hidden variables obscure. "
            "Use bdeu."
        )


def check_prior(prior: Prior, data: Encoded, model: Model) -> Prior:
    """For fitting, which needs no score: any prior will do, unless EM cannot use it."""
    if data.has_gaps and data.discrete:
        _check_prior_with_gaps(with_provisional_ess(prior).criterion)
        if is_auto(prior):
            check_evidence_with_gaps("ess='auto'", data, model)
    return prior


def check_posterior(score: Score, data: Encoded) -> None:
    if not score.estimates_evidence:
        raise BnscoreError(
            f"{score.name} does not estimate the evidence, so it gives no probabilities. "
            f"Use 'bic', 'laplace' or 'bdeu', or {BOOTSTRAP}."
        )
    if data.hidden:
        raise NoPosterior(f"The posterior over graphs takes no hidden variables. Use {BOOTSTRAP}.")


def check_effect(data: Encoded) -> None:
    if data.hidden:
        raise BnscoreError(
            f"An effect's interval is not available with the hidden {listing(data.hidden)}. For "
            f"the effect alone, fit the network and query it with {option('do')}."
        )


def prior_for(data: Encoded, prior: Prior) -> Prior:
    """Beside measurements, BDeu is extended to BGe."""
    return prior.with_measurements() if data.continuous else prior
