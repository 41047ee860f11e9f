"""`estimate_effect`: check the arguments, draw graphs, and work out the effect under each."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, overload

import numpy as np

from bnscore.core.choices import EdgePriorLike, ModelName
from bnscore.core.errors import BnscoreError, Remedy, warn
from bnscore.core.files import PathLike
from bnscore.core.names import match_name
from bnscore.core.phrases import listing, option
from bnscore.core.provenance import with_provenance
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.dataset import DataLike
from bnscore.defaults import set_up
from bnscore.diagnostics.check_graph import warn_of_misfit
from bnscore.effects.causal_models import CausalModels
from bnscore.effects.contrast import Contrast
from bnscore.effects.effect_result import Effect, EffectRanking
from bnscore.effects.standardisation import responses
from bnscore.fit.resolve import fit_and_tune, set_up_graph
from bnscore.fit.score_support import check_score
from bnscore.formats.constraint_files import knowledge_of
from bnscore.formats.graph_files import GraphLike
from bnscore.graph.dag import EdgesLike
from bnscore.nodes.model import ANY_PARENT, Model
from bnscore.posterior.edge_posterior import check_within_reach, posterior_of
from bnscore.posterior.mcmc.sampler import ChainOptions
from bnscore.posterior.posterior_result import EdgePosterior
from bnscore.posterior.refusals import BOOTSTRAP
from bnscore.scores.registry import ScoreLike
from bnscore.structure.problem import Problem

DRAWS = 1_000  # at an effort of 1; an interval's end is then good to 0.1 standard deviations
DRAWS_IN_RANKING = 400
DRAWS_AT_ANY_EFFORT = (100, 100_000)
CHAINS = 8


@overload
def estimate_effect(data: DataLike, cause: str, effect: str, **options: Any) -> Effect: ...


@overload
def estimate_effect(data: DataLike, cause: None, effect: str, **options: Any) -> EffectRanking: ...


@with_provenance  # type: ignore[misc]
def estimate_effect(
    data: DataLike,
    cause: str | None,
    effect: str,
    *,
    graph: GraphLike | None = None,
    at: Iterable[object] | None = None,
    state: object = None,
    model: ModelName | None = None,
    score: ScoreLike | None = None,
    edge_prior: EdgePriorLike = None,
    max_parents: int | None = None,
    required: EdgesLike = (),
    forbidden: EdgesLike = (),
    tiers: Iterable[Iterable[str]] = (),
    allowed: EdgesLike | None = None,
    constraints: PathLike | None = None,
    effort: float = 1.0,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Effect | EffectRanking:
    """Estimate the average causal effect of `cause` on the outcome `effect`, with its posterior.

    Args:
        cause: the exposure. None ranks every variable's effect.
        graph: the graph to take as true. Without one, the effect is averaged over all graphs that
            keep the constraints. A learned graph stands for the graphs equivalent to it.
        at: the two values of the cause; by default its first and last state, or its quartiles.
        state: the state of a discrete outcome whose probability is compared; by default its last.
            For an ordinal outcome of numbers, the default is to compare its mean.
        model: as in `score_graph`.
        score: weights the graphs, chooses each variable's form, and gives the parameters' prior.
        effort: multiplies the number of draws, and the work on the graphs.

    The other arguments are those of `edge_posterior`.

    >>> data = bn.Dataset(bn.load_dataset("titanic"), weights="Freq")
    >>> graph = "Class -> Survived; Sex -> Survived; Age -> Survived"
    >>> found = estimate_effect(data, "Class", "Survived", graph=graph, at=["1st", "3rd"])
    >>> round(found.mean, 2)
    -0.25
    """
    options = ChainOptions(effort, CHAINS, seed, None)
    knowledge = knowledge_of(max_parents, required, forbidden, tiers, allowed, constraints)
    if graph is None:
        setup = set_up(data, score, model, knowledge=knowledge, names=[cause, effect])
    else:
        setup, dag = set_up_graph(data, graph, score, model, names=[cause, effect])
        if knowledge.settings() or edge_prior is not None:
            warn("The graph is taken as it is, so there is no use for constraints or edge_prior.")
    encoded, forms, chosen = setup.data.gathered(), setup.model, setup.score
    if encoded.hidden:
        raise BnscoreError(
            f"An effect's interval is not available with the hidden {listing(encoded.hidden)}. For "
            f"the effect alone, fit the network and query it with {option('do')}."
        )
    outcome = match_name(effect, encoded.names, "effect names")
    check_score(chosen, encoded, forms)

    if cause is not None:
        causes = [match_name(cause, encoded.names, "cause names")]
    elif at is not None:
        raise BnscoreError(f"{option('at')} gives two values of one cause. Name that too.")
    else:
        causes = [name for name in _varying(encoded) if name != outcome]
    contrasts = [Contrast.of(encoded, name, outcome, at, state) for name in causes]
    contrasts, left_out = _within_the_model(contrasts, encoded, forms)

    usual = DRAWS_IN_RANKING if cause is None else DRAWS
    count = int(np.clip(usual * effort, *DRAWS_AT_ANY_EFFORT))
    random = np.random.default_rng(seed)
    settings = {"score": chosen.name, "model": forms.name, "effort": effort, "seed": seed}
    effects = {}
    with Monitor(n_jobs, progress) as monitor:
        if graph is None:
            problem = Problem.of(encoded, forms, chosen, knowledge)
            of_edges = setup.edge_prior(edge_prior)
            posterior = _posterior(problem, of_edges, options, monitor)
            models = CausalModels.of_posterior(
                posterior, chosen, problem.constraints, knowledge, count, random
            )
            settings |= {"edge_prior": of_edges} if of_edges else {}
            settings |= problem.constraints.given
        else:
            models = CausalModels.of_graph(
                *fit_and_tune(encoded, dag, forms, chosen), count, random
            )
            settings["graph"] = repr(dag)
        for done, contrast in enumerate(contrasts):
            monitor.report("Working out effects", done / len(contrasts))
            drawn = responses(models, contrast, contrast.at, count, seed)
            effects[contrast.cause.name] = Effect(contrast, models, drawn, seed, settings)

    warn_of_misfit(models.fit)
    if cause is None:
        ranked = sorted(effects.items(), key=lambda pair: -abs(pair[1].mean))
        return EffectRanking(dict(ranked), left_out, models, settings)
    (found,) = effects.values()
    for doubt in found.doubts:
        warn(doubt)
    return found


def _varying(data: Encoded) -> list[str]:
    return [variable.name for variable in data.variables if len(variable.states) != 1]


def _within_the_model(
    contrasts: list[Contrast], data: Encoded, model: Model
) -> tuple[list[Contrast], str]:
    """An effect that the model rules out would be 0 whatever the data shows, so it is not given."""
    if not contrasts:
        raise BnscoreError("The table has no other variable that varies.")
    outcome = contrasts[0].outcome.name
    is_possible = model.possible_edges(data)[data.index[outcome]]
    causes = [contrast.cause.name for contrast in contrasts]
    ruled_out = [name for name in causes if not is_possible[data.index[name]]]
    if not ruled_out:
        return contrasts, ""
    why = (
        f"Under the model {model.name!r}, the continuous {listing(ruled_out)} cannot move the "
        f"discrete {outcome!r}, whatever the data shows. For that, give "
        f"{ANY_PARENT}."
    )
    if ruled_out == causes:
        raise BnscoreError(why)
    return [contrast for contrast in contrasts if contrast.cause.name not in ruled_out], why


def _posterior(
    problem: Problem,
    edge_prior: float | Literal["auto"] | None,
    options: ChainOptions,
    monitor: Monitor,
) -> EdgePosterior:
    try:
        check_within_reach(problem.data, problem.score)
        return posterior_of(problem, "auto", edge_prior, options, monitor)
    except BnscoreError as error:
        if BOOTSTRAP not in error.remedies:
            raise
        one_graph = Remedy("assume one graph", "graph")
        remedies = (one_graph if remedy == BOOTSTRAP else remedy for remedy in error.remedies)
        raise type(error)(error.problem, *remedies) from None
