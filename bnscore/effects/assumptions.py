"""What an effect rests on, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from bnscore.core.names import naturally
from bnscore.core.phrases import counted, first_few, in_digits, listing, option
from bnscore.diagnostics.fit_checks import FALSE_ALARMS, LARGE, Check
from bnscore.effects.adjustment import Adjustment, Plan
from bnscore.effects.confounding import Sensitivity
from bnscore.effects.contrast import Contrast
from bnscore.effects.doubly_robust import DoublyRobust
from bnscore.effects.hazards import Hazards
from bnscore.effects.sample import Sample
from bnscore.graph.text import arrow
from bnscore.graph.tier_text import in_quotes_if_needed

MIN_SHARE = 0.05  # of the graphs, for a variable or a direction to be mentioned
MIN_SWING = 1.0  # between the effects under two directions, in standard deviations of all draws
MAX_DIRECTIONS = 3
MAX_NAMES = 12
FEW_ROWS = 10
NOTABLE_SHARE = 0.03  # of the rows, that lack overlap

ON_CENSORING = (
    "The hazards must be proportional, and censoring must depend on nothing but the cause and what "
    "is adjusted for."
)


def _named(groups: Iterable[Sequence[str]]) -> str:
    """The commonest first, and with its share of the groups if that is not all."""
    groups = list(groups)
    counts = Counter(name for group in groups for name in group)
    shares = {name: counts[name] / len(groups) for name in naturally(counts)}
    phrases = [
        name if share > 1 - MIN_SHARE else f"{name} ({share:.0%})"
        for name, share in sorted(shares.items(), key=lambda pair: -min(pair[1], 1 - MIN_SHARE))
        if share >= MIN_SHARE
    ]
    return first_few(phrases, MAX_NAMES)


def on_adjustment(plan: Plan, sample: Sample) -> str:
    draws = [draw for draw in plan.draws if not draw.is_ruled_out]
    confounders = _named([*map(sample.label, draw.confounders)] for draw in draws)
    words = f"It is adjusted for {f'{confounders}, {plan.why}' if confounders else 'nothing'}."
    if mediators := _named(draw.mediators for draw in draws if draw.has_path):
        words += f" It is the total effect, and includes what passes through {mediators}."
    return words + " A percentage is the share of the graphs." * ("%)" in words)


def on_open_order(contrast: Contrast, share: float) -> str:
    cause, outcome = contrast.cause.name, contrast.outcome.name
    return (
        f"The order is open: with probability {share:.2f}, {outcome} acts on {cause} instead, and "
        f"the effect is 0. If {cause} comes first, give {as_tiers(cause, outcome)}."
    )


def as_tiers(*names: str) -> str:
    return option("tiers", "; ".join(map(in_quotes_if_needed, names)))


def on_sensitivity(sensitivity: Sensitivity, contrast: Contrast) -> str:
    value, e_value, strongest, strongest_value = sensitivity
    words = (
        "This is causal only if no confounder is unmeasured: one that explained "
        f"{_percent(value)} of the remaining variance of "
        f"both {contrast.cause.name} and {contrast.outcome.name} would explain it away"
    )
    words += f" (E-value {e_value:.1f})" if e_value else ""
    if strongest_value is not None:
        words += (
            f", and the strongest measured one, {strongest}, counts as {_percent(strongest_value)}"
        )
    return f"{words}."


def _percent(share: float) -> str:
    return f"{share:.{int(share < 0.095)}%}"


def on_overlap(estimator: DoublyRobust, contrast: Contrast) -> Iterator[str]:
    """Whether the rows show the values to which the cause is set: positivity."""
    cause, table = contrast.cause, estimator.table
    column, weights = table.column(estimator.sample.cause), table.row_weights
    weights = weights * estimator.is_informative
    shares = estimator.propensity.shares_without_overlap
    if shares.min() >= NOTABLE_SHARE and (name := _deciding_confounder(estimator, contrast)):
        yield (
            f"{name!r} decides {cause.name!r} in every row, so with it held fixed the effect is "
            "all extrapolation. If it is part of the cause, leave it out with "
            f"{option('drop', [name])}."
        )
        return
    for typed, value, share in zip(
        contrast.at, cause.to_model_scale(contrast.at), shares, strict=True
    ):
        setting = f"{cause.name} = {contrast.spelled(typed)}"
        sides = [column == value] if cause.is_discrete else [column <= value, column >= value]
        count = min(weights[side].sum().item() for side in sides)
        if count < min(FEW_ROWS, table.n_samples / 10):
            few = f"Only {counted(count, 'row')}" if count else "No rows"
            verb = "have" if cause.is_discrete else "reach as far as"
            yield f"{few} {verb} {setting}, so the effect rests on little but the model."
        elif share >= NOTABLE_SHARE and estimator.confounders:
            yield (
                f"For {share:.0%} of the rows, {setting} hardly occurs among those that are alike "
                f"in {listing(map(estimator.sample.label, estimator.confounders))}. For them the "
                "effect is extrapolated."
            )


def _deciding_confounder(estimator: DoublyRobust, contrast: Contrast) -> str:
    """One whose states, or ranges of numbers, the two arms do not share."""
    rows = estimator.sample.rows
    in_arms = [rows.column(estimator.sample.cause) == value for value in contrast.at]
    for name in estimator.confounders if contrast.cause.is_discrete else ():
        variable, column = rows.variable(name), rows.column(name)
        a, b = (column[in_arm & variable.is_observed(column)] for in_arm in in_arms)
        if min(len(a), len(b)) >= FEW_ROWS and (
            not np.isin(a, b).any()
            if variable.is_discrete
            else a.max() < b.min() or b.max() < a.min()
        ):
            return estimator.sample.label(name)
    return ""


def on_changing_ratio(hazards: Hazards, contrast: Contrast) -> list[str]:
    statistic = hazards.change_of_ratio()
    if statistic.size < LARGE[Check.HAZARDS] or statistic.p_value() > FALSE_ALARMS:
        return []
    return [
        f"The hazard ratio of {contrast.cause.name} changes with time, and these curves take it as "
        "constant. So the effect may be far off, even in its sign."
    ]


def on_missing(sample: Sample, contrast: Contrast) -> Iterator[str]:
    rows, outcome = sample.rows, contrast.outcome.name
    gaps = rows.gap_counts if rows.has_gaps else {}
    if gaps.get(outcome):
        yield (
            f"{outcome} is missing in {gaps[outcome] / rows.n_samples:.1%} of the rows. That must "
            f"depend on nothing but {contrast.cause.name} and what is adjusted for."
        )
    if filled := [sample.label(name) for name in sample.tables[0].names if gaps.get(name)]:
        yield f"Missing values of {listing(filled)} are imputed, as if missing at random."


def on_barred_causes(cause: str, barred: Collection[str], plan: Plan) -> list[str]:
    """`barred` are the variables that only the model keeps from being parents of the cause."""
    counts = Counter(name for draw in plan.draws if draw.has_path for name in draw.mediators)
    names = [name for name in barred if counts[name] >= MIN_SHARE * len(plan.draws)]
    if not names:
        return []
    return [
        f"The effect is taken to pass through {listing(names)}, but only since under the model "
        f"'tables' nothing continuous can cause {cause!r}. If it does, this is confounded: "
        f"give {option('model', 'auto')}, and the order that you know in {option('tiers')}."
    ]


def on_open_directions(
    names: Sequence[str], draws: Sequence[Adjustment], effects: np.ndarray
) -> Iterator[str]:
    """The pairs that point both ways among the graphs, and whose way sways the effect most."""
    draws_with: dict[tuple[int, int], list[int]] = {}
    for number, draw in enumerate(draws):
        for child, parents in enumerate(draw.graph):
            for parent in parents:
                draws_with.setdefault((parent, child), []).append(number)
    least = MIN_SHARE * len(draws)
    means = {edge: effects[at].mean() for edge, at in draws_with.items() if len(at) >= least}
    swings = {
        (a, b): abs(means[a, b] - means[b, a])
        for a, b in sorted(means)
        if (b, a) in means and (abs(means[a, b]), a) > (abs(means[b, a]), b)
    }
    for a, b in sorted(swings, key=swings.__getitem__, reverse=True)[:MAX_DIRECTIONS]:
        if swings[a, b] > MIN_SWING * effects.std():
            one, other = (in_digits(means[edge], effects.std(), "+") for edge in [(a, b), (b, a)])
            yield (
                f"The data leaves a direction open: the effect is {one} with "
                f"{arrow(names[a], names[b])}, and {other} the other way round. If you know "
                f"which comes first, say so in {option('tiers')}."
            )
