"""`estimate_effect`: check the arguments, settle what to adjust for, and work out the effect."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, overload

import numpy as np

from bnscore.core.choices import EdgePriorLike, ModelName
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.files import PathLike
from bnscore.core.names import as_names, loosely, match_name
from bnscore.core.phrases import listing, option
from bnscore.core.provenance import with_provenance
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.dataset import DataLike, as_dataset
from bnscore.defaults import Setup, set_up
from bnscore.effects.adjustment import Plan
from bnscore.effects.contrast import Contrast
from bnscore.effects.effect_ranking import EffectRanking
from bnscore.effects.effect_result import Effect
from bnscore.effects.planner import Planner
from bnscore.effects.study import Study, Unanswerable
from bnscore.fit.resolve import set_up_graph
from bnscore.formats.constraint_files import knowledge_of
from bnscore.formats.graph_files import GraphLike
from bnscore.graph.dag import EdgesLike
from bnscore.nodes.model import Model, model_named
from bnscore.posterior.mcmc.sampler import ChainOptions
from bnscore.schema.events import as_event_or_not
from bnscore.scores.registry import ScoreLike

DRAWS = 1_000  # at an effort of 1; an interval's end is then good to 0.1 standard deviations
DRAWS_IN_RANKING = 400
DRAWS_AT_ANY_EFFORT = (100, 100_000)
MAX_WEIGHTS = 200_000_000  # draws times rows, at an effort of 1
SETS = 24  # of confounders, at an effort of 1
SETS_IN_RANKING = 8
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
    adjust: str | Iterable[str] | None = None,
    by: str | None = None,
    at: Iterable[object] | None = None,
    state: object = None,
    horizon: float | None = None,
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
        graph: the graph that says what to adjust for. Without one, that is all that the tiers put
            before the cause, and for the rest, what the likely graphs say. A learned graph stands
            for the graphs equivalent to it.
        adjust: the confounders, in place of any graph. With `[]`, there are none, as in a trial.
        by: a variable that comes before the cause. The effect is also given for each of its states.
        at: the two values of the cause; by default its first and last state, or its quartiles.
        state: the state of a discrete outcome whose probability is compared; by default its last.
            For an ordinal outcome of numbers, the default is to compare its mean.
        horizon: for an outcome that is a time to an event, the time up to which that counts; by
            default one that a tenth of the rows reach.
        model: that of the graphs. "linear" and "smooth" also limit the regressions' terms.
        score: weights the graphs.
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
    adjust = None if adjust is None else as_names(adjust)
    _check_arguments(
        cause, graph, adjust, by, at, bool(knowledge.settings()) or edge_prior is not None
    )
    names = [cause, effect, by, *(adjust or ())]
    dag = None
    if graph is None:
        data = as_dataset(data)
        is_between = loosely(cause or "") in map(loosely, data.encoded.between)
        seeks_lags = adjust is None and not is_between  # or they would only cost rows
        setup = set_up(data, score, model, knowledge=knowledge, names=names, seeks_lags=seeks_lags)
    else:
        setup, dag = set_up_graph(data, graph, score, model, names=names)
    rows, regressions = _rows_and_model(setup)
    outcome = match_name(effect, rows.names, "effect names")
    reading = setup.dataset.schema.columns.get(outcome) if setup.dataset else None
    if reading and reading.is_guessed and reading.status:
        raise as_event_or_not(outcome, reading)
    by = by and match_name(by, rows.names, "by names")
    if cause is None:
        causes = [name for name in _varying(rows) if name != outcome]
    else:
        causes = [match_name(cause, rows.names, "cause names")]

    usual = min(DRAWS_IN_RANKING if cause is None else DRAWS, MAX_WEIGHTS / rows.n_rows)
    count = int(np.clip(usual * effort, *DRAWS_AT_ANY_EFFORT))
    most_sets = math.ceil((SETS_IN_RANKING if cause is None else SETS) * effort)
    settings = {
        "score": setup.score.name,
        "model": setup.model.name,
        "effort": effort,
        "seed": seed,
    }
    settings |= {"graph": repr(dag)} if dag else knowledge.settings()
    named = {"adjust": adjust, "by": by, "horizon": horizon, "edge_prior": edge_prior}
    settings |= {name: value for name, value in named.items() if value is not None}
    effects, refusals = {}, []
    with Monitor(n_jobs, progress) as monitor:
        planner = Planner(
            setup, rows, knowledge, dag, edge_prior, options, monitor, count, most_sets
        )
        for done, name in enumerate(causes):
            monitor.report("Working out effects", done / len(causes))
            contrast = Contrast.of(rows, name, outcome, at, state, horizon)
            try:
                if adjust is None:
                    plan = planner.plan(contrast, by, is_alone=cause is not None)
                else:
                    plan = Plan.of_user(rows, contrast, adjust, count)
                study = Study.of(rows, contrast, plan, regressions, by, seed)
                effects[name] = Effect.of(study, settings, planner.doubts(contrast, plan))
            except Unanswerable as refusal:
                refusals.append(str(refusal))
    if not effects:
        raise BnscoreError(
            refusals[0] if refusals else "The table has no other variable that varies."
        )
    if cause is None:
        ranked = sorted(effects.items(), key=lambda pair: -abs(pair[1].mean))
        return EffectRanking(dict(ranked), rows, refusals, settings)
    (found,) = effects.values()
    for doubt in found.doubts:
        warn(doubt)
    return found


def _check_arguments(
    cause: str | None, graph: object, adjust: object, by: object, at: object, has_constraints: bool
) -> None:
    for name, value in {"at": at, "adjust": adjust, "by": by}.items():
        if cause is None and value is not None:
            raise BnscoreError(f"{option(name)} is for one cause. Name that too.")
    if graph is not None and adjust is not None:
        raise BnscoreError(f"Give {option('graph')} or {option('adjust')}, not both.")
    if has_constraints and (graph is not None or adjust is not None):
        warn("No graph is searched for, so there is no use for constraints or edge_prior.")


def _rows_and_model(setup: Setup) -> tuple[Encoded, Model]:
    """An effect always takes regressions, and so heeds subjects and times, as tables do not."""
    rows = setup.data.gathered()
    if rows.hidden:
        raise BnscoreError(
            f"An effect's interval is not available with the latent {listing(rows.hidden)}. For "
            f"the effect alone, fit the network and query it with {option('do')}."
        )
    model = model_named("auto") if setup.model.is_full_tables else setup.model
    if setup.dataset and (whole := setup.dataset.encoded).context:
        rows = replace(rows, context=whole.context, between=whole.between)
    return model.prepared(rows), model


def _varying(data: Encoded) -> list[str]:
    return [
        variable.name
        for variable in data.variables
        if len(variable.states) != 1 and not variable.follow_up
    ]
