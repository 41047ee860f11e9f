"""A likelihood and a term, defined and registered here alone, are learned, queried and saved."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnscore as bn
from bnscore.data.variable import Kind
from bnscore.glm.likelihoods.likelihood import Derivatives, NewtonLikelihood, Predictors
from bnscore.glm.likelihoods.registry import LIKELIHOODS
from bnscore.glm.terms.registry import TERMS
from bnscore.glm.terms.term import Change, Term
from bnscore.graph.annotations import TermChoice
from bnscore.nodes.glm.regression_form import GeneralisedRegression
from bnscore.nodes.model import FORMS


class Exponential(NewtonLikelihood):
    """The mean is exp(b + η)."""

    name = "exponential"
    kinds = frozenset({Kind.MEASUREMENT})
    n_others = 1

    def mean(self, theta, x):
        return np.exp(theta[0] + theta[1:] @ x)

    def log_densities(self, theta, x, y):
        return stats.expon.logpdf(y, scale=self.mean(theta, x))

    def cumulative(self, theta, x, y):
        return stats.expon.cdf(y, scale=self.mean(theta, x))

    def draw(self, theta, x, random):
        return random.exponential(self.mean(theta, x))

    def in_predictor(self, theta, x, y):
        return (y / self.mean(theta, x) - 1)[None], y / self.mean(theta, x)

    def derivatives(self, theta, x, y, weights):
        (slopes,), bends = self.in_predictor(theta, x, y)
        columns = np.vstack([np.ones(len(y)), x])
        value = self.log_densities(theta, x, y) @ weights
        return Derivatives(
            value, columns @ (weights * slopes), columns * weights * bends @ columns.T
        )

    def child_std(self, theta):
        return 1.0

    def predictors(self, variable, theta):
        return Predictors(["log of the mean"], theta[None], {})


class ExponentialRegression(GeneralisedRegression):
    name = "exponential regression"
    child_kinds = Exponential.kinds
    likelihood_type = Exponential

    def takes_child(self, data, child):
        return super().takes_child(data, child) and data.values[data.names[child]].min() > 0


@dataclass(frozen=True, eq=False)
class Step(Term):
    """Whether the parent is above its median."""

    median: float

    name = "step"
    levels = np.zeros(1, int)
    in_words = "with a step in"

    @classmethod
    def offers(cls, rows, present):
        return [TermChoice(cls.name, present[0].parents)] * (present[0].name == "curve")

    @classmethod
    def fitted(cls, rows, variables):
        return cls(variables, float(np.median(rows.table.column(variables[0].name))))

    def columns(self, cells):
        return np.where(cells[self.variables[0].name] > self.median, 1.0, -1.0)[None]

    def changes(self):
        return [Change("above vs below", np.array([2.0]))]

    def to_json(self):
        return {"median": self.median}

    @classmethod
    def from_json(cls, variables, entry):
        return cls(variables, entry["median"])


@pytest.fixture
def registered():
    additions = [(LIKELIHOODS, Exponential), (FORMS, ExponentialRegression()), (TERMS, Step)]
    for registry, new in additions:
        registry.append(new)
    yield
    for registry, _ in additions:
        registry.pop()


def test_they_are_learned_queried_and_saved(registered, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=1_000)
    side = np.sign(x - np.median(x))
    frame = pd.DataFrame(
        {"x": x, "wait": random.exponential(np.exp(side)), "y": random.normal(2 * side)}
    )
    learned = bn.learn_graph(frame, tiers="x; *")
    assert learned.graph == bn.DAG("x -> wait; x -> y")
    assert learned.forms["wait"] == "exponential regression, with a step in x"
    assert learned.forms["y"] == "normal regression, with a step in x"

    bn.write_network(bn.fit_network(frame, learned), path := tmp_path / "network.json")
    network = bn.read_network(path)
    assert network.query("wait", given={"x": 0.3}).mean == approx(np.e, rel=0.1)
    assert network.query("y", do={"x": -0.3}).mean == approx(-2, abs=0.15)
    assert network.coefficients["estimate"].tolist() == approx([2, 4], abs=0.2)
    assert bn.score_graph(frame, path).score == approx(learned.score)
