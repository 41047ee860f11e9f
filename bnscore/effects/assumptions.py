"""What an effect rests on, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from bnscore.core.phrases import listing, option
from bnscore.core.series import Lagged
from bnscore.effects.causal_models import Graph
from bnscore.effects.standardisation import Route
from bnscore.graph.text import arrow
from bnscore.graph.tier_text import in_quotes_if_needed

NO_HIDDEN_CAUSE = (
    "This is a causal effect only if no unmeasured variable is a common cause of two measured "
    "ones (a confounder). The data cannot check that."
)

MIN_SHARE = 0.05  # of the graphs, for a variable or a direction to be mentioned
MIN_SWING = 1.0  # between the effects under two directions, in standard deviations of all draws
MAX_DIRECTIONS = 3


def shares_among(groups: Iterable[Sequence[Lagged]]) -> dict[Lagged, float]:
    """For each variable, the share of the groups that hold it; the commonest first."""
    groups = list(groups)
    counts = Counter(variable for group in groups for variable in group)
    ranked = sorted(counts, key=lambda variable: (-counts[variable], variable))
    return {variable: counts[variable] / len(groups) for variable in ranked}


def on_routes(routes: Sequence[Route]) -> str:
    with_path = [route for route in routes if route.has_path]

    def named(groups: Iterable[Sequence[Lagged]]) -> str:
        return ", ".join(
            v.name if share > 1 - MIN_SHARE else f"{v.name} (in {share:.0%} of those graphs)"
            for v, share in shares_among(groups).items()
            if share >= MIN_SHARE
        )

    adjusted = named(route.context for route in with_path)
    words = f"Where there is a path, it is adjusted for {adjusted or 'nothing'}."
    if len(with_path) == len(routes):
        words = f"It is adjusted for {adjusted or 'nothing'}.".replace("those graphs", "the graphs")
    if mediators := named(route.mediators for route in with_path):
        words += f" It is the total effect, and includes what passes through {mediators}."
    return words


def on_barred_causes(cause: str, barred: Collection[str], routes: Sequence[Route]) -> list[str]:
    """`barred` are the variables that only the model keeps from being parents of the cause."""
    shares = shares_among(route.mediators for route in routes)
    names = [
        step.name for step, share in shares.items() if step.name in barred and share >= MIN_SHARE
    ]
    if not names:
        return []
    return [
        f"The effect is taken to pass through {listing(names)}, but only since under the model "
        f"'tables' no measurement can be a cause of {cause!r}. If it is one, this is confounded: "
        f"give {option('model', 'auto')}, and the order that you know in {option('tiers')}."
    ]


def on_open_directions(
    names: Sequence[str], graphs: Sequence[Graph], effects: np.ndarray
) -> Iterator[str]:
    """The pairs that point both ways among the graphs, and whose way sways the effect most."""
    draws_with: dict[tuple[int, int], list[int]] = {}
    for number, graph in enumerate(graphs):
        for child, parents in enumerate(graph):
            for parent in parents:
                draws_with.setdefault((parent, child), []).append(number)
    least = MIN_SHARE * len(graphs)
    means = {edge: effects[at].mean() for edge, at in draws_with.items() if len(at) >= least}
    swings = {
        (a, b): abs(means[a, b] - means[b, a])
        for a, b in sorted(means)
        if (b, a) in means and (abs(means[a, b]), a) > (abs(means[b, a]), b)
    }
    for a, b in sorted(swings, key=swings.__getitem__, reverse=True)[:MAX_DIRECTIONS]:
        if swings[a, b] > MIN_SWING * effects.std():
            tiers = "; ".join(map(in_quotes_if_needed, (names[a], names[b])))
            yield (
                f"The data leaves a direction open: the effect is {means[a, b]:+.3g} with "
                f"{arrow(names[a], names[b])}, and {means[b, a]:+.3g} the other way round. If you "
                f"know that {listing([names[a]])} comes first, give {option('tiers', tiers)}."
            )
