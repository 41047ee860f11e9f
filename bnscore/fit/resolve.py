"""From a user's graph and score to a `GraphFit`."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from bnscore.core.errors import BnscoreError, notify, warn
from bnscore.core.phrases import counted, listing, option
from bnscore.core.series import Lagged, Series
from bnscore.data.encoded import Encoded
from bnscore.dataset import DataLike
from bnscore.defaults import Setup, set_up
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.missing.available_cases import AvailableFamily
from bnscore.fit.missing.em_fit import EMFit
from bnscore.fit.missing.first_fillings import from_observed_values
from bnscore.fit.missing.sampled_fit import SampledFit
from bnscore.formats.graph_files import GraphLike, load_graph
from bnscore.graph.constraints import Parents
from bnscore.graph.dag import CPDAG, DAG, over_variables
from bnscore.graph.text import arrow
from bnscore.nodes.form import Form
from bnscore.nodes.model import Model, have_exact_e_step
from bnscore.scores.base import CriterionScore, Score
from bnscore.scores.ess import AnyScore, warn_of_chosen_ess, with_provisional_ess
from bnscore.scores.registry import ScoreLike
from bnscore.scores.traits import Traits

INTO_BETWEEN = "leads from what varies within a subject to what is the same in all its rows"


def set_up_graph(
    data: DataLike,
    graph: GraphLike,
    score: ScoreLike | None,
    model: str | None,
    **named_elsewhere: Any,
) -> tuple[Setup, DAG]:
    """A user's graph over the data's variables, and what to score it with."""
    loaded = load_graph(graph)
    setup = set_up(data, score, model, graphs=[loaded], **named_elsewhere)
    return setup, resolve_graph(loaded, setup)


def _warn_of_changed_kinds(graph: DAG, data: Encoded) -> None:
    """A guess yields to the graph's kinds, but what the user declares does not."""
    changes = [
        f"{name!r} from {form.kind} to {data.variable(name).kind}"
        for name, form in graph.annotations.forms.items()
        if form.kind and form.kind != data.variable(name).kind
    ]
    if changes:
        warn(
            f"Kinds of variable have changed since this graph was scored: {', '.join(changes)}. "
            f"To fit it as it was scored, give the same {option('continuous')}, "
            f"{option('ordered')} and {option('counts')} as then."
        )


def fit_and_tune(
    data: Encoded, graph: DAG, model: Model, score: AnyScore
) -> tuple[GraphFit, AnyScore]:
    """A user's graph on the data, and their score with any `ess` of "auto" chosen for it."""
    fit = fit_graph(data, graph, model, score)
    tuned = fit.tuned(score)
    warn_of_chosen_ess(score, Traits.of(tuned).prior, data.n_samples)
    return fit, tuned


def fit_graph(
    data: Encoded, graph: DAG, model: Model, score: Score, *, is_rough: bool = False
) -> GraphFit:
    """The score chooses each family's form. `is_rough` lets EM stop early."""
    fixed = with_provisional_ess(score)

    def choose(child: int, parents: Parents) -> Form:
        if not data.has_gaps:
            return model.best_form(data, child, parents, fixed)
        # Filled cells would echo the form that filled them, so the rows that show it all choose.
        criterion = fixed.criterion if isinstance(fixed, CriterionScore) else None
        known = data.available_case_forms if criterion else {}  # a user's score may have no hash
        key = (model, criterion, child, *parents)
        if key not in known and (available := AvailableFamily.of(data, child, parents)).is_enough:
            known[key] = model.best_form(*available, fixed)
        if key in known:
            return cast(Form, known[key])
        filled = from_observed_values(data.distinct(), graph, np.random.default_rng(0))
        return model.best_form(filled, child, parents, fixed)

    forms = model.best_forms(data, graph, choose)
    if not data.has_gaps:
        return GraphFit(data, graph, model, forms)
    fit_type = EMFit if have_exact_e_step(forms, data) else SampledFit
    return fit_type(data, graph, model, forms, is_rough=is_rough)


def resolve_graph(loaded: DAG | CPDAG, setup: Setup) -> DAG:
    """As a DAG over the data's variables."""
    data = setup.data
    setup.model.check(data)
    if isinstance(loaded, CPDAG):
        why = _why_directions_matter(data, setup.score)
        if loaded.undirected and why:
            a, b = loaded.undirected[0]
            raise BnscoreError(
                f"The edge {a!r} -- {b!r} has no direction, and under {why} the direction matters. "
                "Pick a DAG with to_dag()."
            )
        if loaded.undirected and not setup.model.keeps_ties:
            notify("Gave the undirected edges one direction each. Another might score otherwise.")
        loaded = loaded.to_dag()
    _check_series(loaded, data)
    dag = over_variables(loaded, data.names, lagged=data.lagged)
    if backward := [edge for edge in dag.edges if edge[1] in data.lagged]:
        raise BnscoreError(
            f"The edge {arrow(*backward[0])} leads into an earlier step, which has no parents. "
            "Write each edge as it leads into the present."
        )
    if inward := [(a, b) for a, b in dag.edges if b in data.between and a not in data.between]:
        raise BnscoreError(f"The edge {arrow(*inward[0])} {INTO_BETWEEN}. Turn it round.")
    if setup.model.name == dag.annotations.model:
        _warn_of_changed_kinds(dag, data)
    return dag


def _check_series(graph: DAG, data: Encoded) -> None:
    """A graph's file says how the rows were lagged, but that changes no reading of a table."""
    known, now = graph.annotations.series or Series(), data.series or Series()
    steps = [Lagged.of(name) for name in graph.nodes if name not in data.index]
    lags = max((step.lag for step in steps if step.variable in data.index), default=0)
    if lags > now.lags:
        raise BnscoreError(
            f"The graph reaches back {counted(lags, 'step')}. Give {option('lags', lags)}, with "
            f"any {option('time')}, {option('subject')} and {option('difference')}."
        )
    if graph.annotations.series and set(known.differences) != set(now.differences):
        warn(
            f"This graph was scored on the changes of {listing(known.differences) or 'no column'}. "
            f"To fit it as it was scored, give the same {option('difference')} as then."
        )


def _why_directions_matter(data: Encoded, score: Score) -> str:
    if data.set_by_hand:
        return "interventions"
    return "" if score.is_equivalent else score.name
