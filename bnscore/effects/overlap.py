"""Whether the rows show the values to which the cause is set: positivity, or overlap."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from bnscore.core.phrases import counted, listing
from bnscore.core.provenance import recording_provenance
from bnscore.core.series import Lagged, Series
from bnscore.data.encoded import Encoded
from bnscore.effects.contrast import Contrast
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.model import Model, model_named
from bnscore.scores.evidence import BestEvidence

FEW_ROWS = 10
RARE_STATE = 0.01  # its chance among like rows
RARE_VALUE = 0.001  # the chance of one at least as far out
NOTABLE_SHARE = 0.03  # of the rows, for which a value is that rare


def doubts_on_overlap(
    table: Encoded, model: Model, contrast: Contrast, context: Sequence[Lagged]
) -> Iterator[str]:
    """`table` has no gaps. `context` are the variables that are adjusted for."""
    cause = contrast.cause
    present, lag = (table.series or Series()).split(cause.name)  # a row stands for the cause's step
    column = table.column(present)
    weights = table.row_weights
    parents = sorted(table.index[step.earlier(-lag).name] for step in context)
    propensity = _propensity(table, model, present, parents) if parents else None
    for typed, value in zip(contrast.at, cause.to_model_scale(contrast.at), strict=True):
        setting = f"{cause.name} = {contrast.spelled(typed)}"
        if cause.is_discrete:
            count = weights[column == value].sum().item()
            where = "have"
        else:
            count = min(
                weights[column <= value].sum().item(), weights[column >= value].sum().item()
            )
            where = "reach as far as"
        if count < min(FEW_ROWS, table.n_samples / 10):
            yield (
                f"Only {counted(count, 'row')} {where} {setting}, so the effect rests on the model "
                "and its prior more than on the data."
            )
        elif propensity is not None:
            rare = min(
                RARE_STATE if cause.is_discrete else RARE_VALUE, count / table.n_samples / 10
            )
            is_rare = _chances(propensity, table, value) < rare
            share = np.average(is_rare, weights=weights)
            if share >= NOTABLE_SHARE:
                alike = listing(step.name for step in sorted(context))
                yield (
                    f"For {share:.0%} of the rows, {setting} hardly occurs among those that are "
                    f"alike in {alike}. For them the effect is extrapolated."
                )


def _propensity(table: Encoded, model: Model, cause: str, context: Sequence[int]) -> Distribution:
    child = table.index[cause]
    if not model.forms_serving(table, child, context):
        model = model_named("auto")
    score = BestEvidence()
    with recording_provenance(quietly=True):
        family = model.best_form(table, child, context, score).fit(table, child, context)
        return family.distribution(score.hyperparameters)


def _chances(propensity: Distribution, table: Encoded, value: float) -> np.ndarray:
    cells = table.cells()
    values = np.full(table.n_rows, value)
    if propensity.variable.is_discrete:
        return np.asarray(np.exp(propensity.log_density(values, cells)))
    below = propensity.cumulative(np.nextafter(values, -np.inf), cells)
    return np.asarray(2 * np.minimum(propensity.cumulative(values, cells), 1 - below))
