"""`compare_groups`: one graph for all the groups, and the probability that each part differs.

Two graphs that are learned apart differ in most of their edges by chance alone. So the rows learn
one together, with the group as a root, and each group may then add edges of its own.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from bnscore.core.choices import FULL_TABLES, EdgePriorLike, ModelName
from bnscore.core.errors import BnscoreError, Remedy, notify, warn
from bnscore.core.files import PathLike
from bnscore.core.names import match_name, naturally
from bnscore.core.phrases import counted, first_few, option
from bnscore.core.provenance import with_provenance
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.dataset import DataLike, Dataset, as_dataset
from bnscore.defaults import set_up
from bnscore.fit.resolve import set_up_graph
from bnscore.formats.constraint_files import knowledge_of
from bnscore.formats.graph_files import GraphLike
from bnscore.graph.constraints import Parents, graph_of, parent_numbers
from bnscore.graph.dag import EdgesLike
from bnscore.groups.group_comparison import GroupComparison
from bnscore.groups.grouped_family import GroupedFamily
from bnscore.nodes.glm.stand_in_scorer import StandInScorer
from bnscore.schema.schema import Role
from bnscore.scorer.scorer import toggled
from bnscore.search.methods import Plan
from bnscore.structure.outcomes import learned_graph
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import ADD, allowed_moves, allowed_toggle_gains
from bnscore.structure.solve import solve_quietly
from bnscore.structure.strategy import Run

MAX_GROUPS = 20
MIN_ROWS = 10  # of a group
MAX_TURNS = 6

Families = Callable[[int, Parents], GroupedFamily]


@with_provenance
def compare_groups(
    data: DataLike,
    by: str,
    *,
    graph: GraphLike | None = None,
    model: ModelName | None = None,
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
) -> GroupComparison:
    """Find the edges whose strength differs between groups, and the variables whose level does.

    Args:
        by: the column that says which group a row is in.
        graph: the edges to compare, in place of a search.

    The other arguments are those of `learn_graph`. The score is the evidence.

    >>> data = bn.Dataset(bn.load_dataset("titanic"), weights="Freq")
    >>> found = compare_groups(data, "Sex", graph="Class -> Survived; Age -> Survived")
    >>> found.table.query("probability > 0.9")[["from", "to"]].values.tolist()
    [['Class', 'Survived']]
    """
    if model == FULL_TABLES:
        raise BnscoreError(f"Groups are compared by regressions. Give {option('model', 'auto')}.")
    knowledge = knowledge_of(max_parents, required, forbidden, tiers, allowed, constraints)
    dataset, by = _with_groups(as_dataset(data), by)
    if graph is None:
        setup, dag = set_up(dataset, "evidence", model or "auto", knowledge=knowledge), None
    else:
        setup, dag = set_up_graph(dataset, graph, "evidence", model or "auto")
        if knowledge.settings() or edge_prior is not None:
            warn("No graph is searched for, so there is no use for constraints or edge_prior.")
    rows = _in_groups(setup.data.gathered(), by)
    root, groups = rows.index[by], np.unique(rows.column(by)).tolist()
    problem = _with_root(Problem.of(rows, setup.model, setup.score, knowledge), root)
    with Monitor(n_jobs, progress) as monitor:

        @functools.cache
        def family_of(child: int, parents: Parents) -> GroupedFamily:
            monitor.report("Comparing the groups")
            return GroupedFamily(rows, setup.model, child, parents, root)

        if dag is None:
            run = Run(Plan("auto", seed, effort), monitor)
            problem, outcome = solve_quietly(problem, run, setup.edge_prior(edge_prior))
            parents = _with_edges_of_groups(problem, run, outcome.best.parents, root, family_of)
        else:
            parents = [
                () if v == root else own for v, own in enumerate(parent_numbers(dag, rows.names))
            ]
        children = np.flatnonzero(problem.constraints.allowed[:, root]).tolist()
        families = [family_of(child, _with(parents[child], root)) for child in children]
        table, levels = _tables(families, groups, _headings(rows, by, groups))
    differing = [
        *table["to"][table["probability"] > 0.5],
        *levels.index[levels["probability"] > 0.5],
    ]
    for child in map(rows.index.__getitem__, differing if dag is None else ()):
        parents[child] = _with(parents[child], root)
    whole = (
        learned_graph(parents, problem.constraints)
        if dag is None
        else graph_of(parents, rows.names)
    )
    settings = {"by": by, "model": setup.model.name, "effort": effort, "seed": seed}
    return GroupComparison(rows, by, whole, table, levels, settings | knowledge.settings())


def _with_groups(dataset: Dataset, typed: str) -> tuple[Dataset, str]:
    """Whatever that column was guessed to be, it is categorical."""
    by = match_name(typed, dataset.schema.columns, "by names")
    dataset = dataset.revised(dataset.schema.restoring([by]).with_kinds({by: Role.LABEL}))
    if dataset.hidden:
        raise BnscoreError("Groups cannot be compared on latent variables.")
    states = dataset.states.get(by)
    if states is None or len(states) > MAX_GROUPS:
        raise BnscoreError(
            f"{by!r} must be a categorical variable of at most {MAX_GROUPS} groups.",
            Remedy("cut it into bins", "discretize", [by]),
        )
    return dataset, by


def _in_groups(data: Encoded, by: str) -> Encoded:
    """The rows of the groups that are large enough."""
    variable, codes = data.variable(by), data.column(by)
    sizes = np.bincount(codes[codes >= 0], data.row_weights[codes >= 0], len(variable.states))
    is_large = sizes >= MIN_ROWS
    pairs = zip(variable.states, sizes.tolist(), strict=True)
    small = [
        f"{state!r} has {counted(size, 'row')}" for state, size in pairs if 0 < size < MIN_ROWS
    ]
    rule = f"A group of {by!r} needs {MIN_ROWS} rows, and {first_few(small, 6)}"
    if is_large.sum() < 2:
        raise BnscoreError(f"{rule}." if small else f"{by!r} has only one group to compare.")
    if small:
        warn(f"{rule}, so that is left out.")
    if n_unknown := data.row_weights[codes < 0].sum().item():
        notify(f"Left out {counted(n_unknown, 'row')} whose {by!r} is missing.")
    variables = tuple(replace(v, kind=Kind.LABEL) if v is variable else v for v in data.variables)
    kept = data.reweighted(data.row_weights * np.append(is_large, False)[codes])
    return replace(kept, variables=variables).without_unused_states()


def _with_root(problem: Problem, root: int) -> Problem:
    """The group has no parents, and may be a parent of all that the data allows."""
    limits = problem.constraints
    if limits.required[root]:
        raise BnscoreError(f"{limits.names[root]!r} names the groups, so no edge leads into it.")
    allowed = limits.allowed.copy()
    allowed[:, root] = [name not in limits.isolated for name in limits.names]
    for is_impossible in limits.impossible.values():
        allowed &= ~is_impossible
    allowed[root] = False
    return replace(problem, constraints=replace(limits, allowed=allowed))


def _with(parents: Parents, parent: int) -> Parents:
    return parents if parent in parents else toggled(parents, parent)


def _with_edges_of_groups(
    problem: Problem, run: Run, pooled: Sequence[Parents], root: int, family_of: Families
) -> list[Parents]:
    """A cheap score proposes the edges that one group's rows support. Each is kept if it pays both
    for being an edge and for differing."""
    data, limits, graph = problem.data, problem.constraints, list(pooled)
    if data.has_gaps:
        cells = data.cells_filled_at_random(np.random.default_rng(run.plan.seed))
        data = run.kept.filled.data if run.kept.filled else data.with_cells(cells)
    codes = data.column(data.names[root])
    tables = (data.reweighted(data.row_weights * (codes == code)) for code in np.unique(codes))
    scorers = (StandInScorer(table, 0, limits, run.monitor) for table in tables)
    promises = np.max([allowed_toggle_gains(scorer, graph) for scorer in scorers], axis=0)
    promises[:, root] = promises[~limits.allowed[:, root]] = -math.inf
    promises[~allowed_moves(graph, limits)[ADD]] = -math.inf
    price = _price(0, sum(map(len, graph)))

    def gain(child: int, parent: int) -> float:
        """On the rows that show the larger family."""
        before = _with(graph[child], root)
        family = family_of(child, toggled(before, parent))
        of_rows = family.evidence_of(
            data.names[parent], family.likeliest(price) | {data.names[parent]}
        )
        return of_rows - price - float(problem.edge_prices[parent])

    most_promising = np.argsort(-promises.round(6), axis=None, kind="stable")[: len(graph)]
    proposed = [
        divmod(place, len(graph)) for place in most_promising.tolist() if promises.flat[place] > 0
    ]
    for child, parent in sorted(proposed, key=lambda edge: -round(gain(*edge), 6)):
        if allowed_moves(graph, limits)[ADD, child, parent] and gain(child, parent) > 0:
            graph[child] = toggled(graph[child], parent)
    return graph


def _price(n_differing: int, n_compared: int) -> float:
    """The log odds against a difference, under the posterior mean of their share. It never rewards
    one, or each would raise the reward for the next."""
    return max(0.0, math.log((n_compared - n_differing + 1) / (n_differing + 1)))


def _settled_price(n_differing_at: Callable[[float], int], n_compared: int) -> float:
    count = 0
    for _ in range(MAX_TURNS):
        before, count = count, n_differing_at(_price(count, n_compared))
        if count == before:
            break
    return _price(count, n_compared)


def _headings(rows: Encoded, by: str, groups: Sequence[int]) -> list[str]:
    states = [rows.variable(by).states[group] for group in groups]
    is_taken = not {"from", "to", "probability"}.isdisjoint(states)
    return [f"{by} = {state}" for state in states] if is_taken else states


def _tables(
    families: Sequence[GroupedFamily], groups: Sequence[int], headings: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of the edges, and of the levels. The likeliest differences come first."""
    by_name = {family.child: family for family in families}
    families = [by_name[name] for name in naturally(by_name)]
    price = _settled_price(
        lambda price: sum(len(family.likeliest(price)) for family in families),
        sum(len(family.parents) for family in families),
    )
    edges = [
        (parent, family.child, *family.strengths(parent, groups), probability)
        for family in families
        for parent, probability in zip(family.parents, family.probabilities(price), strict=True)
    ]
    table = pd.DataFrame(edges, columns=["from", "to", *headings, "probability"])
    factors = np.array([f.evidence_of(f.by, f.likeliest(price)) for f in families])
    of_level = _settled_price(lambda price: int((factors > price).sum()), len(factors))
    names = pd.Index([family.child for family in families], name="variable")
    levels = pd.DataFrame([family.levels(groups) for family in families], names, headings)
    levels["probability"] = scipy.special.expit(factors - of_level)

    def in_order(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.sort_values("probability", ascending=False, kind="stable")

    return in_order(table).reset_index(drop=True), in_order(levels)
