"""What the forms of the model "auto" must keep: scales, heaps, codes and interactions."""

import functools
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import bnscore as bn
from bnscore.core.running.monitor import Monitor
from bnscore.graph.knowledge import Knowledge
from bnscore.scores.evidence import BestEvidence
from bnscore.structure.problem import Problem

from support.paths import SAMPLES
from support.rough import FAMILIES, GRAPH, rough_frame

MEASURED = [name for name in FAMILIES if name != "buys"]


@pytest.fixture(scope="module")
def scored():
    return bn.score_graph(rough_frame(), GRAPH)


@pytest.fixture(scope="module")
def network(scored):
    return bn.fit_network(rough_frame(), scored)


def given(scored, node, n, row=1):
    return {name: scored.fit.data.column(name)[row].repeat(n) for name in node.parents}


@pytest.mark.parametrize("child", FAMILIES)
def test_the_evidence_chooses_the_form_that_made_the_column(scored, child):
    assert FAMILIES[child][1] in scored.forms[child]


@pytest.mark.parametrize("child", MEASURED)
def test_the_density_integrates_to_one_and_draws_and_predictions_follow_it(scored, network, child):
    node = network.distributions[child]
    at = functools.partial(given, scored, node)
    draws = np.sort(node.draw(40_000, at(40_000), np.random.default_rng(0)))
    heaps = [value for value in node.variable.heaps or () if np.isfinite(value)]
    rest = draws[~np.isin(draws, heaps)]
    steps = np.linspace(0, len(rest) - 1, 40_001)
    grid = np.interp(steps, np.arange(len(rest)), rest)
    densities = np.exp(node.log_density(grid, at(len(grid))))
    masses = np.exp(node.log_density(np.array(heaps), at(len(heaps))))
    assert integrate.trapezoid(densities, grid) + masses.sum() == approx(1, abs=1e-3)

    below = node.cumulative(grid, at(len(grid)))
    summed = integrate.cumulative_trapezoid(densities, grid, initial=0)
    assert below - below[0] == approx(summed, abs=5e-4)
    drawn = draws.searchsorted(grid, "right") / len(draws)
    assert np.abs(drawn - below).max() < stats.kstwo.ppf(0.9999, len(draws))

    predictive = node.predictive(1, at(1))
    assert predictive.density(grid[::199, None])[:, 0] == approx(densities[::199])
    assert predictive.cdf(grid[::199, None])[:, 0] == approx(below[::199])
    assert predictive.mean == approx(draws.mean(), abs=4 * draws.std() / 200)
    assert predictive.mean == approx(node.expectation(1, at(1)))
    assert predictive.std == approx(draws.std(), rel=0.15)
    ends = np.quantile(draws, [0.025, 0.975])
    assert np.ravel(predictive.interval()) == approx(ends, abs=0.04 * np.ptp(ends))
    assert stats.ks_2samp(predictive.sample(5_000, seed=0)[:, 0], draws).pvalue > 1e-4


def test_the_terms_of_laplace_add_up_and_the_nodes_nearly_reach_the_likelihood(scored, network):
    cells = scored.fit.data.cells()
    for family in scored.fit.families:
        terms = family.laplace_terms(bn.BGe().hyperparameters)
        assert sum(terms.values()) == approx(bn.Laplace()(family))
        logs = network.distributions[family.child].log_density(cells[family.child], cells)
        assert (
            family.log_likelihood - family.n_parameters / 2
            < logs.sum()
            <= family.log_likelihood + 1e-6
        )


def test_a_search_scores_each_family_as_a_users_graph_has_it(scored):
    data = scored.fit.data
    scorer = Problem.of(data, scored.fit.model, BestEvidence(), Knowledge()).scorer(Monitor(1), 1)
    masks = [np.array([sum(1 << data.index[p] for p in GRAPH.parents(v))]) for v in data.names]
    assert np.ravel(scorer.parent_sets(masks)) == approx(scored.score_parts.families)


def test_files_give_the_graph_and_the_network_back(scored, network, tmp_path):
    bn.write_network(network, path := tmp_path / "network.json")
    read = bn.read_network(path)
    assert json.loads(path.read_text("utf-8"))["format_version"] == 4
    assert read.variables == network.variables
    rows = network.sample(50, seed=0)
    assert read.log_probability(rows).tolist() == network.log_probability(rows).tolist()
    pd.testing.assert_frame_equal(read.sample(50, seed=0), rows)
    pd.testing.assert_frame_equal(read.coefficients, network.coefficients)
    assert all(table.equals(network.tables[name]) for name, table in read.tables.items())
    bn.write_graph(scored.graph, path)
    assert bn.read_graph(path).annotations.forms == scored.graph.annotations.forms
    assert bn.score_graph(rough_frame(), path).score == scored.score


def test_a_file_has_version_4_only_where_it_needs_it(tmp_path):
    network = bn.fit_network(rough_frame()[["x", "w", "sex"]], "x -> w; x -> sex")
    bn.write_network(network, path := tmp_path / "network.json")
    assert json.loads(path.read_text("utf-8"))["format_version"] == 3


def test_the_sample_of_version_4_opens():
    network = bn.read_network(SAMPLES / "network-4.json")
    median = np.mean(np.log(network.query("income", given={"x": 1}).interval()))
    assert median == approx(8.6, abs=0.15)
    assert network.query("spend", given={"x": 0, "sex": "m"}).cdf(0) == approx(0.5, abs=0.06)
    row = rough_frame()[3:4]
    assert network.log_probability(row) == approx(-41.960382)  # as when it was written


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"scale": "log"', '"scale": "cube"'),
        ('"width": ', '"width": -'),
        ('"heaps": [0.0, 100.0]', '"heaps": [0.0, 90.0]'),
        ('"term": "codes"', '"term": "wavelet"'),
        ('"likelihood": "sinh-arcsinh"', '"likelihood": "ordinal"'),
        ('"name": "interaction"', '"name": "curve"'),
    ],
)
def test_an_unsound_file_is_refused(old, new, tmp_path):
    text = (SAMPLES / "network-4.json").read_text("utf-8")
    assert old in text
    (path := tmp_path / "network.json").write_text(text.replace(old, new), "utf-8")
    with pytest.raises(bn.BnscoreError):
        bn.read_network(path)


def test_samples_and_imputations_stay_in_range_and_keep_the_heaps(network):
    frame = rough_frame()
    gappy = frame[:300].mask(np.random.default_rng(0).random((300, frame.shape[1])) < 0.2)
    for rows in (network.sample(20_000, seed=0), network.impute(gappy)):
        assert rows[["income", "rent", "share"]].min().min() > 0 and rows["share"].max() < 1
        assert rows["spend"].min() == rows["mark"].min() == 0 and rows["mark"].max() == 100
        assert np.mean(rows["spend"] == 0) == approx(np.mean(frame["spend"] == 0), abs=0.05)


def test_a_query_from_a_child_keeps_the_heap_and_the_range(network):
    found = network.query("spend", given={"buys": "y"}, samples=20_000)
    rows = network.sample(40_000, seed=0).query("buys == 'y'")
    assert found.density(0) == approx(np.mean(rows["spend"] == 0), abs=0.02)
    assert found.interval()[0] == 0 and found.mean == approx(rows["spend"].mean(), rel=0.06)


def test_coefficients_are_in_units_that_people_read(network):
    frame, terms = rough_frame(), network.coefficients.set_index("child")
    assert terms.loc["income", ["measure", "estimate"]].tolist() == [
        "median ratio",
        approx(0.6, abs=0.1),
    ]
    assert terms.loc["delay", "estimate"] == approx(2, abs=0.03)
    for child in ("share", "profit", "flat"):
        slope = stats.linregress(frame["x"], frame[child]).slope
        assert terms.loc[child, ["estimate", "note"]].tolist() == [
            approx(slope, rel=0.2),
            "average",
        ]
    spend = terms.loc["spend"].set_index(["measure", "parent"])["estimate"]
    assert [spend["odds ratio", "x"], spend["median ratio", "sex"]] == approx([1, 1], abs=0.25)
    assert terms.loc["gain"].set_index("term")["estimate"]["slope × x (per unit)"] == approx(
        0.3, abs=0.1
    )


@pytest.mark.parametrize("unit", [1e-120, 7.3, 1e120])
def test_no_unit_changes_a_form_or_a_score(scored, unit):
    names = ["income", "profit", "flat", "delay", "spend", "rent"]
    frame = rough_frame().assign(**{name: rough_frame()[name] * unit for name in names})
    other = bn.score_graph(bn.Dataset(frame, continuous=names), GRAPH)
    n_densities = frame[names].astype(bool).to_numpy().sum()
    assert other.forms == scored.forms
    assert other.score + n_densities * np.log(unit) == approx(scored.score, abs=1e-3)
