"""What a call does where the user has named nothing. Every call and command asks here.

| the user names       | model                                      | score    | prior on edges |
|----------------------|--------------------------------------------|----------|----------------|
| nothing, or evidence | auto                                       | evidence | auto           |
| another score        | tables if all is categorical, or else auto | that one | uniform        |
| auto=False           | tables                                     | BIC      | uniform        |

A subject needs regressions, as a number does. Anything that is named wins, and after that what a
graph remembers. A guess yields to both.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from bnscore.core.arguments import check_fraction
from bnscore.core.choices import FULL_TABLES, EdgePriorLike
from bnscore.core.errors import BnscoreError, Remedy, notify
from bnscore.core.names import loosely
from bnscore.core.phrases import listing, shorten
from bnscore.core.provenance import record
from bnscore.core.series import Lagged, Series
from bnscore.data.encoded import Encoded
from bnscore.data.encoding.lagging import warn_of_persistence
from bnscore.data.variable import Kind
from bnscore.dataset import DataLike, Dataset, as_dataset
from bnscore.graph.dag import CPDAG, DAG
from bnscore.graph.knowledge import Knowledge
from bnscore.graph.text import Edge
from bnscore.nodes.model import Model, full_tables, model_named
from bnscore.schema.schema import NUMERIC, VARIABLES, Role, Schema
from bnscore.scores.base import Score
from bnscore.scores.ess import criterion_of
from bnscore.scores.evidence import BestEvidence
from bnscore.scores.registry import ScoreLike, as_score


class Setup(NamedTuple):
    data: Encoded
    model: Model
    score: Score
    usual_edge_prior: Literal["auto"] | None
    dataset: Dataset | None  # None for rows that were encoded already, as a fold's are

    def edge_prior(self, named: EdgePriorLike) -> float | Literal["auto"] | None:
        """None for the uniform prior."""
        if named is None:
            return self.usual_edge_prior
        if isinstance(named, str):
            if named not in ("auto", "uniform"):
                raise BnscoreError(
                    f"edge_prior is a probability, 'auto' or 'uniform', not {shorten(named)}."
                )
            return "auto" if named == "auto" else None
        if not 0 < check_fraction("edge_prior", named) < 1:
            raise BnscoreError("edge_prior must lie strictly between 0 and 1.")
        return float(named)


def set_up(
    data: DataLike,
    score: ScoreLike | None = None,
    model: str | None = None,
    *,
    graphs: Sequence[DAG | CPDAG] = (),
    knowledge: Knowledge | None = None,
    names: Iterable[str | None] = (),
    seeks_lags: bool = True,
) -> Setup:
    """`graphs`, `knowledge` and `names` name columns, which are then variables."""
    given = data if isinstance(data, Encoded) else as_dataset(data)
    encoded = given if isinstance(given, Encoded) else given.encoded
    is_auto = encoded.is_auto and not encoded.hidden
    chosen = as_score(score or ("evidence" if is_auto else "bic"))
    is_evidence = is_auto and isinstance(chosen, BestEvidence)
    dataset = None
    if isinstance(given, Dataset):
        named = list(filter(None, names))
        if not is_evidence and not named and not graphs:  # as other software would take the table
            copies = given.schema.where(lambda reading: reading.role is Role.COPY)
            named = [*copies, *(given.schema.columns[name].original for name in copies)]
        named += [node for graph in graphs for node in graph.nodes]
        named += knowledge.names if knowledge else ()
        dataset = _with_variables(given, named)
        encoded = dataset.encoded
    asked = model or _remembered_model(graphs)
    forms = model_named(asked or ("auto" if is_auto else FULL_TABLES))
    able = _able_forms(forms, chosen, encoded, is_named=model is not None)
    if dataset is not None:
        edges = [edge for graph in graphs if isinstance(graph, DAG) for edge in graph.edges]
        edges += knowledge.required if knowledge else ()
        dataset = _with_kinds_served(dataset, able, chosen, graphs, edges)
        dataset = dataset.with_lags_settled(
            _lags_in(named), _remembered_lags(graphs) if seeks_lags else 0
        )
        encoded = dataset.encoded
        record(*dataset.provenance)
        if knowledge is not None and is_auto:  # for a search
            encoded = encoded.without_unused_states()
    if model is None:  # one that is named is refused, where it cannot serve
        needs_regressions = encoded.continuous or (is_auto and encoded.n_subjects)
        forms = able if asked or is_evidence or needs_regressions else full_tables()
    if dataset is not None and is_auto and encoded.lagged and forms.name != "auto":
        warn_of_persistence(encoded, "In this series")
    return Setup(forms.prepared(encoded), forms, chosen, "auto" if is_evidence else None, dataset)


def _lags_in(names: Iterable[str]) -> int:
    """A wildcard, such as `*[t-*]`, needs one."""
    return max((Lagged.of(name).lag or int("[t-" in name) for name in map(str, names)), default=0)


def _remembered_lags(graphs: Sequence[DAG | CPDAG]) -> int | None:
    scored = [g.annotations for g in graphs if isinstance(g, DAG) and g.annotations.model]
    return max(((one.series or Series()).lags for one in scored), default=None)


def _remembered_model(graphs: Sequence[DAG | CPDAG]) -> str | None:
    """Graphs that go together take one model. "auto" holds the forms of all the others."""
    models = {graph.annotations.model for graph in graphs if isinstance(graph, DAG)} - {None}
    return "auto" if len(models) > 1 else next(iter(models), None)


def _able_forms(model: Model, score: Score, data: Encoded, *, is_named: bool) -> Model:
    """The model, narrowed to the forms that the score and the table allow."""
    if model.is_full_tables:
        return model
    criterion = criterion_of(score)
    if criterion is None:  # a user's own score is written for counts, unless they say otherwise
        return model if is_named else full_tables()
    able = model.with_only(lambda form: form.supports(criterion))
    obstacle = next(filter(None, (form.obstacle(data) for form in able.forms)), None)
    if obstacle and not is_named:
        notify(f"Took full tables, and no regressions. {obstacle.problem}")
    is_whole = all(able.models_kind(kind) for kind in (Kind.LABEL, Kind.MEASUREMENT))
    return able if able.is_costly and is_whole and not obstacle else full_tables()


def _with_variables(dataset: Dataset, names: Iterable[str]) -> Dataset:
    schema = dataset.schema.restoring(Lagged.of(str(name)).variable for name in names)
    if restored := sorted({*schema.named(*VARIABLES)} - {*dataset.schema.named(*VARIABLES)}):
        notify(f"Took {listing(restored)} as a variable after all, as this call needs it.")
    return dataset.revised(schema)


def _with_kinds_served(
    dataset: Dataset,
    model: Model,
    score: Score,
    graphs: Sequence[DAG | CPDAG],
    edges: Sequence[Edge],
) -> Dataset:
    """A guess yields to the kind that a graph was scored with, or to the nearest that serves."""
    if not dataset.is_auto:
        return dataset
    schema = dataset.schema
    for graph in graphs:
        if isinstance(graph, DAG):
            schema = schema.with_kinds(_remembered_kinds(graph, schema))
    if not schema.named(*NUMERIC):
        return dataset.revised(schema)
    criterion = criterion_of(score)
    able = model.with_only(lambda form: form.supports(criterion) if criterion else model.is_costly)
    serves_numbers = able.models_kind(Kind.MEASUREMENT)
    nearest = {} if serves_numbers else dict.fromkeys(schema.named(*NUMERIC), Role.LABEL)
    if serves_numbers and not model.models_kind(Kind.COUNT):
        nearest = dict.fromkeys(schema.named(Role.COUNT), Role.MEASUREMENT)
        nearest |= dict.fromkeys(_numbers_above_labels(schema, edges), Role.LABEL)
    served = schema.with_kinds(nearest)
    for role, kind in ((Role.LABEL, "categorical"), (Role.MEASUREMENT, "continuous")):
        if changed := [n for n in served.named(role) if schema.columns[n].role is not role]:
            notify(
                f"Took {listing(changed)} as {kind}, the nearest that this model and score serve."
            )
    return dataset.revised(served)


def _remembered_kinds(graph: DAG, schema: Schema) -> dict[str, Role]:
    """Words stay categories, whatever the graph says: only the user knows their order."""
    kinds = {name: form.kind for name, form in graph.annotations.forms.items()}
    ranked = schema.named(Role.ORDERED, *NUMERIC)
    if events := [name for name in ranked if kinds.get(name) == Kind.EVENT_TIME]:
        status = schema.columns[events[0]].status or "STATUS"
        raise BnscoreError(
            f"This graph has {events[0]!r} as a time to an event.",
            Remedy("name its status", "events", {events[0]: status}),
        )
    return {name: Role(kinds[name]) for name in ranked if kinds.get(name) in VARIABLES}


def _numbers_above_labels(schema: Schema, edges: Sequence[Edge]) -> set[str]:
    """Without regressions, a categorical variable has only categorical parents."""
    column_of = {loosely(name): name for name in schema.named(*VARIABLES)}
    pairs = [[column_of.get(loosely(Lagged.of(end).variable)) for end in edge] for edge in edges]
    labels = found = set(schema.named(Role.LABEL, Role.ORDERED))
    while more := {parent for parent, child in pairs if parent and child in found} - found:
        found = found | more
    return found - labels
