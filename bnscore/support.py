"""What works with which data. Every rule stands here, and refuses by name, with a way out."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from bnscore.core.choices import Missing
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, option
from bnscore.data.distributed_table import DistributedTable
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind, Variable
from bnscore.nodes.criterion import Criterion, Method
from bnscore.nodes.form import Form
from bnscore.nodes.model import Model
from bnscore.scores.base import CriterionScore, Prior, Score
from bnscore.scores.ess import AnyScore, with_provisional_ess

BOOTSTRAP = "bootstrap_edges (--method bootstrap)"


class NoPosterior(BnscoreError):
    """The posterior over graphs is out of reach, and the bootstrap is not."""


def can_keep_gaps(variables: Collection[Variable], *, has_experiments: bool) -> bool:
    """EM has an exact E step for labels alone, and for measurements alone."""
    return not has_experiments and len({variable.is_discrete for variable in variables}) == 1


def check_missing(
    variables: Collection[Variable],
    with_gaps: Collection[str],
    missing: Missing,
    *,
    has_experiments: bool,
) -> None:
    """Refuse a way with gaps that the measurements rule out, and list the ways that work."""
    discrete = [variable.name for variable in variables if variable.is_discrete]
    continuous = [variable.name for variable in variables if not variable.is_discrete]
    incomplete = [name for name in continuous if name in with_gaps]
    ordered = [v.name for v in variables if v.kind is Kind.ORDERED and v.name in with_gaps]
    if missing == "state" and ordered:
        raise BnscoreError(
            f"Missing has no place in the order of {listing(ordered)}. Use the complete rows, with "
            f"{option('missing', 'drop')}, or leave that out of {option('ordered')}."
        )
    if missing == "state" and incomplete:
        fault = f"Missing cannot be a state of the continuous {listing(incomplete)}."
    elif missing == "keep" and with_gaps and discrete and continuous and not has_experiments:
        fault = (
            f"Gaps are not supported in a mixed table: of the discrete {listing(discrete)}, "
            "and continuous variables."
        )
    else:
        return
    offers = f"Use the complete rows, with {option('missing', 'drop')}"
    if can_keep_gaps(variables, has_experiments=has_experiments):
        offers += f", or all rows, with {option('missing', 'keep')}"
    raise BnscoreError(f"{fault} {offers}. Or cut {_into_bins(continuous)}")


def check_data(data: Encoded) -> None:
    if data.has_gaps and data.set_by_hand:
        what = "Hidden variables" if data.hidden else "Gaps"
        drop = (
            "" if data.hidden else f" Or use the complete rows, with {option('missing', 'drop')}."
        )
        raise BnscoreError(
            f"{what} and interventions are not supported together. Use only the rows in which "
            f"nothing was set.{drop}"
        )
    if data.hidden and data.continuous:
        raise BnscoreError(
            "Hidden variables are not supported beside continuous ones. Cut "
            f"{_into_bins(data.continuous)}"
        )
    if data.has_gaps:
        check_missing(data.variables, data.gap_counts, "keep", has_experiments=False)


def _into_bins(continuous: Collection[str]) -> str:
    return (
        f"the continuous ones into bins: in place of {option('continuous')}, give "
        f"{option('discretize', list(continuous))}."
    )


def check_partitions(missing: Missing, column_options: Mapping[str, object]) -> None:
    """`column_options` are the options that would cut columns, or give them other roles."""
    given = [option(name) for name, value in column_options.items() if value]
    if given:
        raise BnscoreError(
            "A table in partitions must be discrete already, and observed, so it takes no "
            f"{' or '.join(given)}."
        )
    if missing != "error":
        raise BnscoreError(
            f"A table in partitions must be complete, so it takes no {option('missing', missing)}. "
            "Drop or fill the empty cells first."
        )


def check_model(model: Model, data: Encoded) -> None:
    counts = [variable.name for variable in data.variables if variable.kind is Kind.COUNT]
    if counts and not model.has_regressions:
        raise BnscoreError(
            f"Only a regression serves the counts {listing(counts)}. Give "
            f"{option('model', 'auto')}."
        )
    if model.has_regressions and data.has_gaps:
        what = "hidden variables" if data.hidden else "gaps"
        drop = "" if data.hidden else f", or the complete rows, with {option('missing', 'drop')}"
        raise BnscoreError(
            f"The model {model.name!r} is not supported with {what}. Use the model 'tables'{drop}."
        )
    if model.has_regressions and isinstance(data, DistributedTable):
        raise BnscoreError(
            f"The model {model.name!r} needs the rows in this process. Give no "
            f"{option('scheduler')}, or use the model 'tables'."
        )


def check_score(score: AnyScore, data: Encoded, model: Model) -> AnyScore:
    check_model(model, data)
    if data.has_gaps:
        _check_score_with_gaps(score, data)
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


def _check_score_with_gaps(score: Score, data: Encoded) -> None:
    criterion = _criterion_of(score)
    if criterion is None or criterion.method is Method.INTEGRATED:
        raise BnscoreError(
            f"The score {score.name} needs complete rows, without gaps or hidden variables. Use "
            f"'bic' or, for gaps, {option('missing', 'drop')}."
        )
    if data.continuous and criterion.method is not Method.LIKELIHOOD:
        raise BnscoreError(
            "With gaps in continuous variables, only bic and aic are supported, and neither "
            "Laplace nor the exact evidence. Or use the complete rows, with "
            f"{option('missing', 'drop')}."
        )
    if criterion.prior.cells.skips_empty_rows:
        raise BnscoreError(
            "BDs needs to know which states occur, which gaps and hidden variables obscure. "
            "Use bdeu."
        )


def check_prior(prior: Prior, data: Encoded) -> Prior:
    """For fitting, which needs no score: any prior will do, unless EM cannot use it."""
    if data.has_gaps and not data.continuous:
        _check_score_with_gaps(prior, data)
    return prior


def only_form(data: Encoded, model: Model, forms_with_em: Collection[Form]) -> Form:
    """The one form of all the nodes of a table with gaps."""
    form, *others = model.children_by_form(data)
    if others or form not in forms_with_em:
        raise BnscoreError(
            f"Gaps are not supported with the forms {listing(f.name for f in (form, *others))}. "
            f"Use the complete rows, with {option('missing', 'drop')}."
        )
    return form


def check_posterior(score: Score, data: Encoded) -> None:
    if not score.estimates_evidence:
        raise BnscoreError(
            f"{score.name} does not estimate the evidence, so it gives no probabilities. "
            f"Use 'bic', 'laplace' or 'bdeu', or {BOOTSTRAP}."
        )
    if data.has_gaps:
        raise NoPosterior(
            "The posterior over graphs needs rows without gaps or hidden variables. Use the "
            f"complete rows, with {option('missing', 'drop')}, or {BOOTSTRAP}."
        )


def prior_for(data: Encoded, prior: Prior) -> Prior:
    """Beside measurements, BDeu is extended to BGe."""
    return prior.with_measurements() if data.continuous else prior
