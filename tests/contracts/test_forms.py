"""What every registered form must keep, checked on a family of each kind that it serves."""

import functools
import itertools
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import bnscore as bn
from bnscore.core.running.monitor import Monitor
from bnscore.data.variable import Kind
from bnscore.graph.constraints import Constraints
from bnscore.graph.knowledge import Knowledge
from bnscore.inference.assembly import network_of_families
from bnscore.nodes.form import ScoringJob
from bnscore.nodes.glm.regression_form import RegressionForm
from bnscore.nodes.model import FORMS, Model, model_named
from bnscore.scorer.scorer import members
from bnscore.scores.registry import named_scores

from support.tables import textbook

PRIOR = bn.BGe().hyperparameters
N_ROWS = 240
COLUMNS_PER_KIND = 2
MAX_SETS = 26  # of parents, for one child

# How a column of each kind is made from numbers, and the option of `Dataset` that names it.
MAKERS = {
    Kind.LABEL: (lambda x: np.array(["low", "mid", "high"])[np.digitize(x, [-0.5, 0.8])], None),
    Kind.ORDERED: (lambda x: np.digitize(x, [-0.5, 0.3, 1.2]), "ordered"),
    Kind.COUNT: (lambda x: np.floor(np.exp(1 + x / 2)), "counts"),
    Kind.MEASUREMENT: (lambda x: 50 + 8 * x, "continuous"),
}
CASES = [
    pytest.param(form, kind, id=f"{form.name}, {kind.value}")
    for form in FORMS
    for kind in MAKERS
    if kind in form.child_kinds and form.under("tables" if form.keeps_ties else "linear")
]


@functools.cache
def table(with_experiments=False):
    """Dependent, weighted columns of every kind."""
    random = np.random.default_rng(0)
    shared = random.normal(size=N_ROWS)
    frame = pd.DataFrame({"n": random.integers(1, 4, N_ROWS)})
    options = {"weights": "n"}
    for kind in MAKERS:
        make, option = MAKERS[kind]
        names = [f"{kind.value} {number}" for number in range(COLUMNS_PER_KIND)]
        for name in names:
            frame[name] = make(shared + random.normal(size=N_ROWS))
        if option:
            options[option] = names
    if with_experiments:
        frame["set"] = np.resize(["", "", *(f"{kind.value} 0" for kind in MAKERS)], N_ROWS)
        options["interventions"] = "set"
    return textbook(frame, **options).encoded


def family_of(form, kind, data):
    """A child of that kind, and a parent of each kind that the form takes."""
    parents = sorted(data.index[f"{parent.value} 1"] for parent in form.parent_kinds)
    return data.index[f"{kind.value} 0"], parents


def node_and_parent_rows(form, kind):
    data = table()
    node = form.fit(data, *family_of(form, kind, data)).distribution(PRIOR)
    return node, [{name: data.column(name)[[row]] for name in node.parents} for row in (0, 1, 2)]


def repeated(given, n):
    return {name: cell.repeat(n) for name, cell in given.items()}


def support_of(node, draws):
    if node.variable.is_discrete:
        return np.arange(len(node.variable.states))
    if node.variable.kind is Kind.COUNT:
        return np.arange(10 * draws.max())
    return np.linspace(draws.mean() - 12 * draws.std(), draws.mean() + 12 * draws.std(), 4001)


def summed_density(node, given, values):
    """The probability up to each value, from `log_density` alone."""
    density = np.exp(node.log_density(values, repeated(given, len(values))))
    if node.variable.kind is not Kind.MEASUREMENT:
        return density.cumsum()
    return integrate.cumulative_simpson(density, x=values, initial=0)


def supported_scores(form):
    scores = [*named_scores().values(), bn.BIC(penalty=2), bn.BGe(5, 0.1)]
    if isinstance(form, RegressionForm):  # its scorer fits each family, whatever the score
        scores = [named_scores()["evidence"]]
    # The integrated evidence refuses discrete parents, and has no batches of its own.
    return [s for s in scores if form.supports(s.criterion) and s.name != "regression"]


def scorer_of(form, kind, score, data, *, is_small):
    """Through a model in which the form has its children to itself."""
    others = [other for other in FORMS if kind not in other.child_kinds]
    model = Model((form, *others))
    impossible = {"has no form": ~model.possible_edges(data)}
    constraints = Constraints.build(data.names, Knowledge(), (), impossible)
    return model.scorer(ScoringJob(data, score.criterion, constraints, Monitor(1), is_small))


def served_masks(form, data, child):
    takes = [v for v in range(len(data.names)) if data.variables[v].kind in form.parent_kinds]
    others = [v for v in takes if v != child]
    sets = itertools.chain(*(itertools.combinations(others, size) for size in range(4)))
    masks = np.array([sum(1 << parent for parent in parents) for parents in sets])
    return masks if len(masks) <= MAX_SETS else masks[::7]


def scores_of_sets(scorer, child, masks):
    wanted = [masks if v == child else masks[:0] for v in range(scorer.n)]
    return scorer.parent_sets(wanted)[child]


@pytest.mark.parametrize(("form", "kind"), CASES)
def test_probabilities_add_up_to_one_and_draws_follow_them(form, kind):
    node, rows = node_and_parent_rows(form, kind)
    random = np.random.default_rng(0)
    for given in rows:
        draws = node.draw(20_000, repeated(given, 20_000), random)
        values = support_of(node, draws)
        summed = summed_density(node, given, values)
        assert summed[-1] == approx(1, abs=1e-6)
        assert node.cumulative(values, repeated(given, len(values))) == approx(summed, abs=1e-6)
        drawn = np.sort(draws).searchsorted(values, "right") / len(draws)
        assert np.abs(drawn - summed).max() < stats.kstwo.ppf(0.9999, len(draws))


@pytest.mark.parametrize(("form", "kind"), CASES)
def test_the_fitted_node_nearly_reaches_the_highest_likelihood(form, kind):
    data = table()
    family = form.fit(data, *family_of(form, kind, data))
    logs = family.distribution(PRIOR).log_density(data.column(family.child), data.cells())
    assert family.log_likelihood - 1 < logs @ data.row_weights <= family.log_likelihood


@pytest.mark.parametrize(("form", "kind"), CASES)
def test_the_terms_of_laplace_add_up(form, kind):
    data = table()
    family = form.fit(data, *family_of(form, kind, data))
    assert sum(family.laplace_terms(PRIOR).values()) == approx(bn.Laplace()(family))


@pytest.mark.parametrize("is_small", [False, True], ids=["compiled", "small"])
@pytest.mark.parametrize("with_experiments", [False, True], ids=["observed", "experiments"])
@pytest.mark.parametrize(("form", "kind"), CASES)
def test_the_batch_scorer_equals_the_plain_score(form, kind, with_experiments, is_small):
    data = table(with_experiments)
    child, parents = family_of(form, kind, data)
    masks = served_masks(form, data, child)
    for score in supported_scores(form):
        scorer = scorer_of(form, kind, score, data, is_small=is_small)
        plain = functools.partial(Model((form,)).best_score, score, data, child)
        expected = [plain(members(mask)) for mask in masks.tolist()]
        assert scores_of_sets(scorer, child, masks) == approx(expected, abs=1e-7), score.name
        toggles = [sorted({*parents} ^ {other} - {child}) for other in range(scorer.n)]
        (row,) = scorer.neighbours([(child, tuple(parents))])
        assert row == approx(list(map(plain, toggles)), abs=1e-7), score.name


@pytest.mark.parametrize(("form", "kind"), CASES)
def test_a_bound_is_a_bound(form, kind):
    data = table()
    child, _ = family_of(form, kind, data)
    masks = served_masks(form, data, child)
    for score in supported_scores(form):
        scorer = scorer_of(form, kind, score, data, is_small=True)
        scores = scores_of_sets(scorer, child, masks)
        for mask, ceiling in zip(masks.tolist(), scorer.ceilings(child, masks), strict=True):
            holds_it = (masks & mask) == mask
            assert scores[holds_it].max() <= ceiling
            larger = scores[holds_it & (masks != mask)].max(initial=-math.inf)
            assert larger <= scorer.ceiling_above(child, members(mask))


@pytest.mark.parametrize(("form", "kind"), CASES)
def test_json_gives_the_same_network_back(form, kind, tmp_path):
    data = table()
    child, parents = family_of(form, kind, data)
    roots = [model_named("auto").best_form(data, v, [], bn.BIC()).fit(data, v, []) for v in parents]
    family = form.fit(data, child, parents)
    graph = bn.DAG([(parent, family.child) for parent in family.parents])
    network = network_of_families(graph, [*roots, family], PRIOR, {})
    bn.write_network(network, tmp_path / "network.json")
    read = bn.read_network(tmp_path / "network.json")
    assert (read.graph, read.variables) == (network.graph, network.variables)
    assert type(read.distributions[family.child]) is form.distribution_type
    rows = network.sample(50, seed=0)
    assert read.log_probability(rows).tolist() == network.log_probability(rows).tolist()
    pd.testing.assert_frame_equal(read.sample(50, seed=0), rows)
