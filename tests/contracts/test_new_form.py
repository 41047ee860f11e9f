"""A toy form, defined and registered here alone, gets all that the package does.

Under it, a label has one distribution where the sum of its measured parents is negative, and
another where it is not. No built-in form lets a measurement be the parent of a label.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import bnscore as bn
from bnscore.data.variable import Kind, Variable
from bnscore.nodes import model
from bnscore.nodes.criterion import Method
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.form import Form

from support.naive import all_dags, regression_score
from support.tables import textbook


def side_of(parents, cells, n):
    """0 where the parents' sum is negative, and otherwise 1."""
    return (sum((cells[name] for name in parents), np.zeros(n)) >= 0).astype(int)


@dataclass(frozen=True, eq=False)
class Step(Distribution):
    probabilities: np.ndarray  # [side, state]

    json_key = "steps"
    format_version = 99

    def log_density(self, values, given):
        return np.log(self.probabilities[side_of(self.parents, given, len(values)), values])

    def draw(self, n, given, random):
        bounds = self.probabilities.cumsum(axis=1)[side_of(self.parents, given, n)]
        return (random.random((n, 1)) > bounds[:, :-1]).sum(axis=1)

    def parameter_table(self):
        sides = pd.Index(["below 0", "from 0"], name="sum")
        return pd.DataFrame(self.probabilities, sides, self.variable.states)

    def to_json(self):
        numbers = self.probabilities.tolist()
        return {"states": self.variable.states, "parents": self.parents, "numbers": numbers}

    @classmethod
    def variable_from_json(cls, name, entry):
        return Variable.label(name, entry["states"])

    @classmethod
    def from_json(cls, name, entry, variables):
        parents = tuple(variables[parent] for parent in entry["parents"])
        return cls(variables[name], parents, np.array(entry["numbers"]))


@dataclass(frozen=True, eq=False, repr=False)
class StepFamily(FamilyFit):
    counts: np.ndarray  # [side, state]

    @property
    def n_parameters(self):
        return self.counts.size - 2

    def log_fit(self, method, prior):
        totals = self.counts.sum(axis=1)
        if method is Method.LIKELIHOOD:
            return (
                special.xlogy(self.counts, self.counts).sum() - special.xlogy(totals, totals).sum()
            )
        a = prior.cells.per_cell(self.counts.size)
        in_rows = special.gammaln(totals + a * self.counts.shape[1]).sum()
        of_prior = 2 * math.lgamma(a * self.counts.shape[1]) - self.counts.size * math.lgamma(a)
        return special.gammaln(self.counts + a).sum() - in_rows + of_prior

    def distribution(self, prior):
        weights = self.counts + prior.cells.per_cell(self.counts.size)
        return Step(self.variable, self.parent_variables, weights / weights.sum(1, keepdims=True))


class StepForm(Form):
    name = "step"
    child_kinds = frozenset({Kind.LABEL})
    parent_kinds = frozenset({Kind.MEASUREMENT})
    distribution_type = Step

    def fit(self, data, child, parents):
        rows = data.rows_for(child)
        variable = data.variables[child]
        sides = side_of([data.names[parent] for parent in parents], rows.values, rows.n_rows)
        counts = np.zeros((2, len(variable.states)))
        np.add.at(counts, (sides, rows.codes[child]), rows.row_weights)
        parent_variables = tuple(data.variables[parent] for parent in parents)
        return StepFamily(variable, parent_variables, rows.n_samples, counts)

    def supports(self, criterion):
        return criterion.method in (Method.LIKELIHOOD, Method.EXACT)


@pytest.fixture(autouse=True)
def registered():
    model.FORMS.append(StepForm())
    yield
    model.FORMS.pop()


TRUTH = bn.DAG("x0 -> f0; x1 -> f0; f0 -> f1")


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x0, x1 = random.normal(size=(2, 600))
    f0 = random.random(600) < np.where(x0 + x1 >= 0, 0.95, 0.1)
    f1 = random.random(600) < np.where(f0, 0.8, 0.3)
    labels = {"f0": np.where(f0, "yes", "no"), "f1": np.where(f1, "yes", "no")}
    return pd.DataFrame(labels | {"x0": x0, "x1": x1})


@pytest.fixture(scope="module")
def data(frame):
    return textbook(frame, continuous=["x0", "x1"])


def slow_bic(frame, child, parents):
    if child[0] == "x":
        return regression_score(frame, child, parents, "bic")
    if len({parent[0] for parent in parents}) > 1:
        return -math.inf  # neither a table nor a step takes both kinds
    if not parents:
        groups = np.zeros(len(frame))
    else:
        groups = frame[parents].sum(axis=1) >= 0 if parents[0][0] == "x" else frame[parents[0]]
    counts = pd.crosstab(groups, frame[child]).to_numpy()
    fit = special.xlogy(counts, counts / counts.sum(axis=1, keepdims=True)).sum()
    return fit - len(counts) * math.log(len(frame)) / 2


def test_every_search_learns_it(data):
    for search in ("auto", "exact", "order"):
        assert bn.learn_graph(data, search=search, effort=0.1).graph == TRUTH
    assert bn.learn_graph(data, score=lambda family: bn.BIC()(family)).graph == TRUTH
    start = "x0 -> f0; x1 -> f0"
    assert bn.learn_graph(data, search="hc", score="bge", start=start).graph == TRUTH


def test_the_proof_and_the_posterior_agree_with_brute_force(frame, data):
    known = {}

    def slow_score(edges):
        families = [(v, tuple(sorted(a for a, b in edges if b == v))) for v in frame]
        for child, parents in set(families) - known.keys():
            known[child, parents] = slow_bic(frame, child, list(parents))
        return sum(known[family] for family in families)

    scores = np.array([slow_score(edges) for edges in all_dags(tuple(frame))])
    learned = bn.learn_graph(data, search="exact")
    assert learned.optimal and learned.score == approx(scores.max())
    assert "proven best" in str(learned)
    assert bn.edge_posterior(data).log_sum == approx(special.logsumexp(scores))


def test_it_is_fitted_and_queried(frame, data):
    network = bn.fit_network(data, TRUTH)
    below, above = network.tables["f0"]["yes"]
    assert above == approx((frame.f0[frame.x0 + frame.x1 >= 0] == "yes").mean(), abs=0.002)
    (x1_mean, x1_std) = network.tables["x1"].iloc[0]
    is_above = stats.norm(x1_mean, x1_std).sf(-0.7)
    for setting in ("given", "do"):
        answer = network.query("f0", **{setting: {"x0": 0.7}})
        error = answer.attrs["standard_error"][1]
        assert answer["yes"] == approx(is_above * above + (1 - is_above) * below, abs=4 * error)
        assert 0 < error < 0.002

    # With all else observed, the answer is exact.
    of_f1 = network.tables["f1"]["yes"]
    joint = np.array([(1 - above) * of_f1["no"], above * of_f1["yes"]])
    predicted = network.predict_proba({"x0": 1.0, "x1": 0.0, "f1": "yes"}, "f0")
    assert predicted.iloc[0].tolist() == approx(joint / joint.sum())

    # A measured target, given its child: the mean of x1 where the step has weighed its two sides.
    x1 = np.linspace(-8, 8, 16_001)
    weights = stats.norm(x1_mean, x1_std).pdf(x1) * np.where(x1 >= 0, above, below)
    measured = network.query("x1", given={"x0": 0.0, "f0": "yes"})
    assert measured.mean == approx([np.average(x1, weights=weights)], abs=0.08)
    assert network.impute({"x0": 2.0, "x1": 1.0}, likeliest=True)["f0"].tolist() == ["yes"]


def test_it_is_sampled_saved_and_read_back(data, tmp_path):
    network = bn.fit_network(data, TRUTH)
    rows = network.sample(20_000, seed=0)
    drawn = (rows.f0 == "yes").groupby(rows.x0 + rows.x1 >= 0).mean()
    assert drawn.tolist() == approx(network.tables["f0"]["yes"].tolist(), abs=0.015)
    given_yes = network.sample(2_000, given={"f0": "yes"}, seed=0)
    assert (given_yes.x0 + given_yes.x1 >= 0).mean() == approx(0.9, abs=0.04)

    bn.write_network(network, tmp_path / "network.json")
    read = bn.read_network(tmp_path / "network.json")
    assert isinstance(read.distributions["f0"], Step)
    pd.testing.assert_frame_equal(read.sample(20_000, seed=0), rows)
    steps = network.tables["f0"].to_numpy()
    with_step = read.log_probability(pd.DataFrame({"x0": 1.0, "x1": 1.0, "f0": ["no", "yes"]}))
    assert np.diff(with_step) == approx(np.diff(np.log(steps[1])))


def test_it_is_cross_validated_explained_and_shown(data, frame, run, write):
    models = {"step": TRUTH, "lines": "f0 -> x0; f0 -> x1; x0 -> x1; f0 -> f1"}
    assert bn.cross_validate(data, models, folds=3, target="f0", n_jobs=1).best == "step"
    assert bn.explain_graph(data, TRUTH).moves["gain"].max() <= 0
    path = write(frame.to_csv(index=False))
    shown = run(f"show 'x0 -> f0' f0 --data {path} --continuous x0,x1").stdout
    assert "below 0" in shown


def test_what_it_cannot_do_is_refused_by_name(data, frame, tmp_path):
    with pytest.raises(bn.BnscoreError, match="laplace is not defined for the form 'step'"):
        bn.learn_graph(data, score="laplace")
    with pytest.raises(bn.BnscoreError, match="not defined for the form 'step'"):
        bn.compare_scores(data, TRUTH)
    with pytest.raises(bn.BnscoreError, match="No form of 'f0' takes 'f1', 'x0' together"):
        bn.score_graph(data, "x0 -> f0; f1 -> f0")
    with pytest.raises(bn.BnscoreError, match="cannot hold the continuous"):
        bn.write_network(bn.fit_network(data, TRUTH), tmp_path / "network.bif")


def test_it_serves_gaps_too(data, frame):
    gappy = frame.mask(np.eye(*frame.shape, dtype=bool))
    kept = textbook(gappy, continuous=data.continuous, missing="keep")
    assert bn.score_graph(kept, TRUTH).score == approx(bn.score_graph(data, TRUTH).score, abs=15)
