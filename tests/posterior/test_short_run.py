"""The probabilities that a search gives beside its graph."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from pytest import approx

import bnscore as bn
from bnscore.posterior import short_run
from bnscore.search.incumbent import Candidate
from bnscore.structure.staged_search import StagedSearch

from support.tables import punched

pytestmark = pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")


def chain_with_colliders(n_variables, n_rows=300, seed=0):
    """Every third variable is a label. Some edges are weak, so that probabilities lie between."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_variables, n_rows))
    for child in range(2, n_variables, 2):
        x[child] += 0.9 * x[child - 2] + random.choice([0.2, 0.8]) * x[child - 1]
    columns = {f"v{k}": np.where(v > 0, "up", "down") if k % 3 == 1 else v for k, v in enumerate(x)}
    return pd.DataFrame(columns)


@pytest.mark.parametrize(("n_variables", "within"), [(5, 1e-9), (10, 0.03), (11, 0.05)])
def test_they_are_near_the_exact_sum(n_variables, within):
    data = bn.Dataset(chain_with_colliders(n_variables))
    found = bn.learn_graph(data)
    exact = bn.edge_posterior(data, method="exact", edge_prior=found.edge_prior)
    assert ((exact.matrix > 0.1) & (exact.matrix < 0.9)).any(axis=None)
    assert found.probabilities.converged and found.probabilities.best.graph == found.graph
    assert found.probabilities.matrix.to_numpy() == approx(exact.matrix.to_numpy(), abs=within)
    if n_variables > 10:
        sampled = bn.edge_posterior(data, method="mcmc")
        assert sampled.matrix.to_numpy() == approx(exact.matrix.to_numpy(), abs=0.03)
    else:
        assert found.probabilities.log_sum == approx(exact.log_sum, abs=10 * within)


def test_a_direction_is_sure_only_if_it_is_likely_and_no_equivalent_graph_turns_it():
    random = np.random.default_rng(3)
    a, b, c, d, *noise = random.normal(size=(8, 400))
    columns = {"a": a, "b": b, "ab": a + b + noise[0], "c": c, "d": d, "cd": c + 0.2 * d + noise[1]}
    found = bn.learn_graph(
        pd.DataFrame(columns | {"e": noise[2], "f": noise[2] ** 2 + noise[3] / 3})
    )
    alone = bn.learn_graph(found.fit.data, probabilities=False)
    matrix = found.probabilities.matrix
    assert alone.probabilities is None and alone.graph == found.graph
    assert found.directions["a", "ab"] == "fixed" and matrix.loc["a", "ab"] > 0.9
    assert alone.directions["c", "cd"] == "fixed" and found.directions["c", "cd"] == "unsure"
    assert found.directions["e", "f"] == "reversible" and matrix.loc["e", "f"] > 0.99
    texts = " ".join(text.get_text() for text in found.plot().findobj(Text))
    assert "direction not identified, or in doubt" in texts and "direction fixed" in texts
    printed = " ".join(str(pickle.loads(pickle.dumps(found))).split())
    assert f"c cd 1.00 {matrix.loc['c', 'cd']:.2f} unsure" in printed


def test_a_run_that_is_too_short_says_so(monkeypatch):
    monkeypatch.setattr(short_run, "TIMES_THE_SEARCH", 0.002)
    found = bn.learn_graph(chain_with_colliders(13))
    printed = " ".join(str(found).split())
    assert not found.probabilities.converged and "too short to settle" in printed
    assert "A short run, which did not converge, gives" in printed
    assert "fixed" not in found.directions.values()


@pytest.mark.parametrize("share", [0.03, 0.3])
def test_with_missing_values_they_are_near_those_of_many_fillings(share):
    data = bn.Dataset(punched(chain_with_colliders(5), share))
    found = bn.learn_graph(data).probabilities.matrix
    long = bn.edge_posterior(data, effort=0.3).matrix
    assert (found + found.T).loc["v0", "v2"] > 0.99
    assert (found + found.T).to_numpy() == approx((long + long.T).to_numpy(), abs=0.25)


def test_they_come_unasked_only_under_the_evidence(run_plain):
    frame = bn.load_dataset("coronary")
    assert bn.learn_graph(frame, score="bic").probabilities is None
    assert bn.learn_graph(frame, search="tree").probabilities is None
    asked = bn.learn_graph(frame, score="bic", probabilities=True).probabilities
    assert asked.matrix.to_numpy() == approx(
        bn.edge_posterior(frame, score="bic").matrix.to_numpy()
    )
    with pytest.raises(bn.BnscoreError, match="gives no probabilities"):
        bn.learn_graph(frame, score="aic", probabilities=True)
    for flag, is_given in (("", True), ("--no-probabilities", False)):
        printed = json.loads(run_plain(f"learn titanic.csv --json {flag}").stdout)
        assert bool(printed["probabilities"]) == is_given


def test_a_better_graph_that_the_chains_reach_becomes_the_result(monkeypatch):
    data = bn.Dataset(chain_with_colliders(12))
    best = bn.learn_graph(data, probabilities=False)
    search = StagedSearch._search_in_rounds

    def search_and_forget(self, problem, incumbent, plan):
        search(self, problem, incumbent, plan)
        graph = [
            () if data.variables[k] == "v2" else p for k, p in enumerate(incumbent.best.parents)
        ]
        scores = problem.scorer(self._monitor).scores_of(list(enumerate(graph)))
        incumbent.best = Candidate(tuple(graph), tuple(scores), sum(scores))

    monkeypatch.setattr(StagedSearch, "_search_in_rounds", search_and_forget)
    options = {"edge_prior": best.edge_prior}
    assert bn.learn_graph(data, probabilities=False, **options).score < best.score - 20
    found = bn.learn_graph(data, **options)
    assert found.score + found.log_graph_prior >= best.score + best.log_graph_prior - 1e-6
    assert found.trace[-1] == approx(found.score)
    assert found.probabilities.best.graph == found.graph
