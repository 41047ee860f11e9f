"""Warnings about a graph whose score means less than it seems to."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.names import edges_naturally
from bnscore.core.phrases import listing, option
from bnscore.data.encoded import Encoded
from bnscore.fitting.graph_fit import GraphFit
from bnscore.graph.dag import DAG
from bnscore.io.tables.sourced_frame import MISSING_STATE
from bnscore.nodes.criterion import DIRICHLET, Formula
from bnscore.nodes.gaussian.gaussian_family import LinearGaussian
from bnscore.scores.base import Prior, Score
from bnscore.scores.laplace import Laplace
from bnscore.scores.penalised import BIC

# An error of 1 nat can turn a mere mention into positive evidence; one of 3, into strong evidence.
SMALL_ERROR, LARGE_ERROR = 1.0, 3.0
COSTLY_PRIOR, WEAKEST = 30.0, 2e-8  # nats that a weaker BGe must gain, and how weak it is tried


def warn_of_learned_graph(fit: GraphFit, score: Score) -> None:
    warn_of_approximation(fit, score)
    if not fit.data.has_gaps and not fit.data.measured:
        _warn_of_shared_gaps(fit.data, fit.graph)


def warn_of_approximation(fit: GraphFit, score: Score) -> None:
    """A search seeks out the families that an approximation overrates.

    BIC claims no prior to be measured by; a result's verdict says how far it is from one.
    """
    warn_of_strength(fit, score)
    if not isinstance(score, Laplace) or fit.data.has_gaps:
        return
    laplace = fit.tuned(score)
    exact_name = type(fit.traits(laplace).prior).__name__.lower()
    pairs = np.transpose([fit.tally(one).families for one in (laplace, laplace.prior)])
    (approximate, exact), errors = pairs.sum(axis=0), np.abs(pairs[:, 0] - pairs[:, 1])
    if errors.max() >= LARGE_ERROR or approximate > max(0, exact + SMALL_ERROR):
        warn(
            f"{score.name} scores this graph {approximate:+,.2f}, but its exact log evidence is "
            f"{exact:+,.2f}; on {fit.data.names[errors.argmax()]!r} alone it errs by "
            f"{errors.max():,.2f}. The prior is too strong, or the counts too small, for the "
            "approximation. Use the exact evidence, which costs no more: "
            f"{option('score', exact_name)}."
        )


def warn_of_strength(fit: GraphFit, score: Score) -> None:
    if not fit.data.measured or not isinstance(score, Prior | Laplace):
        return
    prior = fit.tuned(score).formula.prior
    models = [model for model in fit.models if isinstance(model, LinearGaussian)]

    def evidence(strength: float) -> np.ndarray:
        formula = Formula(DIRICHLET, prior._replace(strength=strength))
        return np.array([model.fit(formula) for model in models])

    strength = prior.strength
    own = best = evidence(strength)
    while strength > WEAKEST and (weaker := evidence(strength / 10)).sum() > best.sum():
        strength, best = strength / 10, weaker
    if (gains := best - own).sum() >= COSTLY_PRIOR:
        warn(
            f"{models[gains.argmax()].family.child!r} is all but fixed by its parents, which BGe's "
            f"prior does not expect. BGe(strength={strength:g}) (--strength {strength:g}) would "
            f"raise the evidence by {gains.sum():,.0f} nats."
        )


def _warn_of_shared_gaps(data: Encoded, graph: DAG) -> None:
    gaps = {name for name, s in zip(data.names, data.states, strict=True) if MISSING_STATE in s}
    edges = edges_naturally(edge for edge in graph.edges if gaps.issuperset(edge))
    if not edges:
        return
    rows = data.gathered()
    if resting := [f"{a} -> {b}" for a, b in edges if _rests_on_gaps(rows, graph, a, b)]:
        warn(
            f"These edges rest on their columns being empty together: {listing(resting)}. Among "
            "the rows that have both cells, BIC finds no link. Compare with "
            f"{option('missing', 'keep')}."
        )


def _rests_on_gaps(data: Encoded, graph: DAG, parent: str, child: str) -> bool:
    ends = [data.index[parent], data.index[child]]
    is_empty = np.array([data.codes[v] == data.states[v].index(MISSING_STATE) for v in ends])
    emptiness = Encoded(("a", "b"), (("0", "1"),) * 2, is_empty.view(np.uint8), data.weights)
    if BIC()(emptiness.family(1, [0])) <= BIC()(emptiness.family(1, [])):
        return False
    observed = data.reweighted(data.row_weights * ~is_empty.any(axis=0))
    if observed.n_samples < 1:
        return True
    parents = [data.index[name] for name in graph.parents(child)]
    seen = _without_unseen_states(observed, [*parents, ends[1]])
    others = [other for other in parents if other != ends[0]]
    return BIC()(seen.family(ends[1], parents)) <= BIC()(seen.family(ends[1], others))


def _without_unseen_states(data: Encoded, variables: list[int]) -> Encoded:
    codes, states = data.codes.copy(), list(data.states)
    for variable in variables:
        seen, codes[variable] = np.unique(codes[variable], return_inverse=True)
        states[variable] = tuple(states[variable][code] for code in seen)
    return replace(data, codes=codes, states=tuple(states))
