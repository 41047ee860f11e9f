import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from naive import (
    SCORES,
    all_dags,
    graph_scorer,
    pattern,
    random_dag,
    random_frame,
    regret,
    with_warnings,
)
from pytest import approx

import bnscore as bn
from bnscore.scores import qnml

CORONARY = (
    "[Family][Smoking][M. Work|Smoking][P. Work|M. Work][Pressure|Smoking:Family]"
    "[Proteins|Smoking:M. Work]"
)
# On coronary, ALARM, the tiny table, and that with a state to spare. The first four scores and
# BDs agree with R bnlearn 5.1; the rest come from a separate, slow implementation.
PUBLISHED_SCORES = {
    "bic": (-6749.044187, -220761.687713, -13.523146, -17.682029),
    "aic": (-6710.417737, -218149.585077, -13.205379, -17.205379),
    "bdeu": (-6754.786226, -219652.102658, -12.881762, -14.646691),
    "k2": (-6739.171804, -219549.672753, -9.287301, -11.184421),
    "jeffreys": (-6744.445638, -219177.538385, -9.818746, -11.495820),
    "laplace": (-6754.789345, -219660.105264, -13.093310, -14.906197),
    "laplace-map": (-6754.795524, -219661.050138, -13.173629, -14.944985),
    "bds": (-6754.786226, -219639.364649, -12.234432, -14.011160),
    "qnml": (-6742.070237, -219617.780348, -9.604692, -11.059699),
}


def tiny():
    rows = ["aux", "aux", "auy", "avy", "avz", "buz", "buz", "bux"]
    return pd.DataFrame(map(list, rows), columns=list("ABC")).astype("category")


@pytest.mark.parametrize("score", SCORES)
def test_coronary(coronary, score):
    scored = bn.score_graph(coronary, CORONARY, score=score)
    assert scored.score == approx(PUBLISHED_SCORES[score][0], abs=1e-6)
    assert scored.log_likelihood == approx(-6696.417737, abs=1e-6)
    assert (scored.n_parameters, scored.n_samples, scored.method) == (14, 1841, score)


def test_a_larger_equivalent_sample_size(coronary):
    for score in (bn.BDeu(10), bn.BDs(10)):
        scored = bn.score_graph(coronary, CORONARY, score=score)
        assert scored.score == approx(-6738.559453, abs=1e-6)
    assert bn.BDs(10)(bn.Dataset(tiny()).family("C", ["A", "B"])) == approx(-9.232291, abs=1e-6)


def test_alarm(reference_data):
    data = bn.Dataset(reference_data / "tables/alarm.csv.gz")
    graph = reference_data / "graphs/alarm-bnlearn-hc.csv"
    for score in SCORES:
        scored = bn.score_graph(data, graph, score=score)
        assert scored.score == approx(PUBLISHED_SCORES[score][1], abs=1e-6)
    assert (scored.n_parameters, scored.log_likelihood) == (661, approx(-217488.585077, abs=1e-6))
    assert "cannot be trusted" in bn.compare_scores(data, graph).verdict
    with pytest.warns(bn.BnscoreWarning, match="68.67 nats above.*laplace-map"):
        bn.compare_scores(data, graph, prior=bn.K2())


@pytest.mark.parametrize("score", SCORES)
def test_zero_counts_and_a_state_that_never_occurs(score):
    frame = tiny()
    family = bn.score_graph(frame, "A -> C; B -> C", score=score).families.loc["C"]
    assert (family.score, family.n_parameters) == (approx(PUBLISHED_SCORES[score][2], abs=1e-6), 8)
    frame["C"] = frame["C"].cat.add_categories("w")
    with pytest.warns(bn.BnscoreWarning, match="'w' in 'C'"):
        family = bn.score_graph(frame, "A -> C; B -> C", score=score).families.loc["C"]
    assert (family.score, family.n_parameters) == (approx(PUBLISHED_SCORES[score][3], abs=1e-6), 12)
    assert family.log_likelihood == approx(-5.205379, abs=1e-6)


def test_a_family_shows_its_occupied_rows():
    family = bn.Dataset(tiny()).family("C", ["B", "A"])
    assert (family.parents, family.r, family.q, family.n_samples) == (("A", "B"), 3, 4, 8)
    assert family.parent_states == (("a", "u"), ("a", "v"), ("b", "u"))
    assert family.counts.tolist() == [[2, 1, 0], [0, 1, 1], [1, 0, 2]]
    assert not family.counts.flags.writeable


def test_seventy_parents():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (4, 71)))
    frame.iloc[0], frame.iloc[1] = 0, 1
    edges = [(parent, 70) for parent in range(70)]
    family = bn.score_graph(frame, edges).families.loc["70"]
    assert (family.n_parameters, family.score) == (2**70, approx(-8.1832375329e20))
    compared = bn.compare_scores(frame, edges)
    assert compared.families.loc["70", "exact"] == approx(-2.772589, abs=1e-6)
    assert compared.n_empty_cells == 2**71 - 4
    assert "cannot be trusted" in str(compared)


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_agree_with_the_naive_twin(seed):
    random = np.random.default_rng(seed)
    frame = random_frame(random, 6, random.integers(30, 300), most_states=4)
    edges = random_dag(random, frame.columns)
    for score in SCORES:
        expected = graph_scorer(frame, score)(edges)
        assert bn.score_graph(frame, edges, score=score).score == approx(expected, rel=1e-11)
    compared, _ = with_warnings(bn.compare_scores, frame, edges)
    assert sum(compared.terms.values()) == approx(compared.laplace, rel=1e-11)


def test_laplace_terms_match_a_numerical_hessian():
    counts = np.array([30, 12, 7])
    frame = pd.DataFrame({"A": np.repeat(list("xyz"), counts)})

    def log_likelihood(free):
        return counts @ np.log([*free, 1 - free.sum()])

    theta, steps = counts[:2] / counts.sum(), 1e-4 * np.eye(2)
    hessian = [
        [
            sum(s * t * log_likelihood(theta + s * u + t * v) for s in (1, -1) for t in (1, -1))
            / 4e-8
            for u in steps
        ]
        for v in steps
    ]
    assert bn.compare_scores(frame, [], prior=bn.K2()).terms == approx(
        {
            "log_likelihood": log_likelihood(theta),
            "log_prior": math.log(2),
            "curvature": -0.5 * math.log(np.linalg.det(hessian)),
            "constant": math.log(2 * math.pi),
            "boundary": 0,
        },
        abs=1e-5,
    )


@pytest.mark.parametrize("score", ["bic", "bdeu", "laplace", "qnml"])
def test_equivalent_graphs_score_the_same(score):
    data, classes = bn.Dataset(random_frame(np.random.default_rng(1), 4, 40)), {}
    for edges in all_dags(tuple("ABCD")):
        value = bn.score_graph(data, edges, score=score).score
        assert value == approx(classes.setdefault(pattern(edges), value), rel=1e-12)
    assert len(classes) == 185


def test_laplace_converges_and_bic_does_not():
    cells = pd.DataFrame(itertools.product("ab", "xyz"), columns=["A", "B"])
    counts, laplace, bic = np.array([50, 31, 82, 23, 90, 44]), [], []
    for factor in (1, 10, 100, 1000):
        both = bn.compare_scores(bn.Dataset(cells.assign(n=counts * factor), weights="n"), "A -> B")
        laplace.append(both.laplace - both.exact)
        bic.append(both.bic - both.exact)
    assert np.divide(laplace[:-1], laplace[1:]) == approx(10, rel=0.05)
    assert abs(bic[-1]) > 1 and bic[-1] == approx(bic[-2], abs=1e-3)


def test_rankings_that_disagree_say_so(coronary):
    shared = "[Smoking][P. Work|Smoking][M. Work|Smoking:P. Work]"
    graphs = {
        "dense": shared + "[Proteins|M. Work:Smoking:P. Work]",
        "sparse": shared + "[Proteins|M. Work]",
    }
    graphs["middle"] = shared + "[Proteins|M. Work:Smoking]"
    ranking = bn.compare_scores(coronary, graphs, prior=bn.BDeu(1e-4))
    exact = {
        name: bn.score_graph(coronary, g, score=bn.BDeu(1e-4)).score for name, g in graphs.items()
    }
    assert ranking.table.index.tolist() == sorted(exact, key=exact.get, reverse=True)
    assert ranking.table["bic_probability"].sum() == approx(1)
    assert not ranking.agree and "disagree" in str(ranking)
    assert bn.compare_scores(coronary, {"none": [], "some": CORONARY}).agree


def test_a_users_function(coronary):
    scored = bn.score_graph(coronary, CORONARY, score=lambda family: -family.q)
    assert pickle.loads(pickle.dumps(scored)).score == -14
    with pytest.raises(bn.BnscoreError, match="returned nan for 'Family'"):
        bn.score_graph(coronary, CORONARY, score=lambda family: math.nan)


def test_a_class_is_scored_only_where_its_graphs_agree(coronary):
    cpdag = bn.DAG(CORONARY).cpdag()
    assert bn.score_graph(coronary, cpdag).score == approx(PUBLISHED_SCORES["bic"][0], abs=1e-6)
    with pytest.raises(bn.BnscoreError, match="under k2 the direction matters"):
        bn.score_graph(coronary, cpdag, score="k2")


@pytest.mark.parametrize("prior", [bn.BDeu(), bn.K2(), bn.Jeffreys()])
def test_the_evidence_is_a_distribution_that_favours_the_truth(prior):
    graphs = {"apart": [], "linked": "A -> B"}
    evidence = {name: [] for name in graphs}
    for rows in itertools.product(itertools.product("01", repeat=2), repeat=3):
        frame = pd.DataFrame(rows, columns=["A", "B"]).astype(pd.CategoricalDtype(["0", "1"]))
        data, _ = with_warnings(bn.Dataset, frame)
        for name, graph in graphs.items():
            evidence[name].append(bn.score_graph(data, graph, score=prior).score)
    spread = bn.enumerate_evidence(graphs, {"A": 2, "B": 2}, 3, prior=prior)
    for true, other in itertools.permutations(graphs):
        expected = np.exp(evidence[true]) @ np.subtract(evidence[true], evidence[other])
        assert np.exp(evidence[true]).sum() == approx(1) == spread.table[true].sum()
        assert 0 < expected == approx(spread.expected_log_bayes_factors.loc[true, other])


def test_the_regret():
    published = {(8, 3): 2.505119, (1841, 8): 22.826250, (20_000, 108): 335.620788}
    assert {sizes: qnml.regret(*sizes) for sizes in published} == approx(published, abs=1e-6)
    for n, k in [(1, 2), (3, 5000), (500, 70_000), (100_000, 200_000), (10**6, 5_000)]:
        assert qnml.regret(n, k) == approx(regret(n, k), abs=1e-5)
    for k in (2, 3, 12):  # on endless data, only Jeffreys' normaliser is left beside BIC's charge
        limit = (k - 1) / 2 * math.log(1e15 / 2) + math.lgamma(0.5) - math.lgamma(k / 2)
        assert qnml.regret(1e15, k) == approx(limit, abs=1e-4)


@pytest.mark.parametrize("rows", [5, 2000, 10**7])
def test_qnml_never_charges_less_for_more_parents(rows):
    """The exact search prunes by that."""
    charges = bn.QNML().charge(2.0 ** np.arange(200), 3, rows)
    assert (np.diff(charges) > -1e-12 * rows).all()
    assert charges[-1] == approx(rows * math.log(3))


class FewParents(bn.BIC):
    def __call__(self, family):
        return super().__call__(family) if len(family.parents) < 2 else -math.inf


@pytest.mark.parametrize("search", ["auto", "hc", "tabu", "order", "exact"])
def test_a_subclass_that_overrides_its_call_is_used(coronary, search):
    found = bn.learn_graph(coronary, score=FewParents(), search=search, effort=0.1)
    assert found.score == approx(bn.learn_graph(coronary, max_parents=1).score)
    assert found.method == "FewParents" and "need not score" in " ".join(str(found).split())
    with pytest.raises(bn.BnscoreError, match="methods differ"):
        bn.compare_models({"mine": found, "bic": bn.score_graph(coronary, [])})


def test_a_users_score_gives_probabilities_only_if_it_claims_to(coronary):
    class Mine(bn.Score):
        def __call__(self, family):
            return bn.BDeu()(family)

    class Claiming(Mine):
        name, estimates_evidence = "mine", True

    with pytest.raises(bn.BnscoreError, match="Mine does not estimate the evidence"):
        bn.edge_posterior(coronary, score=Mine())
    found = pickle.loads(pickle.dumps(bn.edge_posterior(coronary, score=Claiming)))
    assert (found.method, found.log_sum) == ("mine", approx(-6727.997680, abs=1e-6))
    with pytest.raises(bn.BnscoreError, match="must define __call__"):
        bn.score_graph(coronary, [], score=bn.Score)


def test_a_prior_that_overrides_its_call_is_refused_as_a_prior(coronary):
    class Odd(bn.BDeu):
        def __call__(self, family):
            return 0.0

    assert bn.score_graph(coronary, [], score=Odd()).score == 0
    for use in (bn.Laplace, lambda prior: bn.fit_network(coronary, [], prior=prior)):
        with pytest.raises(bn.BnscoreError, match="Odd has a __call__ of its own"):
            use(Odd())


def test_the_published_best_ess(coronary):
    best = bn.BDeu("auto")
    scored = bn.score_graph(coronary, CORONARY, score=best)
    assert (scored.ess, scored.score) == (approx(12.2117, abs=6e-5), approx(-6738.399256, abs=1e-6))
    assert bn.score_graph(coronary, CORONARY, score=bn.Laplace(best)).ess == scored.ess
    assert (
        bn.compare_scores(coronary, {1: CORONARY, 2: []}, prior=best).table["exact"][1]
        == scored.score
    )
    tables = (
        bn.fit_network(coronary, CORONARY, prior=bn.BDeu(e)).tables for e in ("auto", scored.ess)
    )
    assert pd.DataFrame.equals(*(own["Pressure"] for own in tables))
    assert bn.score_graph(coronary, CORONARY).ess is None
    with pytest.raises(bn.BnscoreError, match="needs a number"):
        bn.edge_posterior(coronary, score=best)


def test_alarms_best_ess(reference_data):
    data, graph = (
        reference_data / "tables/alarm.csv.gz",
        reference_data / "graphs/alarm-bnlearn-hc.csv",
    )
    scored = bn.score_graph(data, graph, score=bn.BDeu("auto"))
    assert (scored.ess, scored.score) == (
        approx(7.4556, abs=6e-5),
        approx(-219193.965915, abs=1e-6),
    )


@pytest.mark.filterwarnings("ignore:The evidence is highest")
@pytest.mark.parametrize("seed", range(6))
def test_a_search_finds_the_best_pair_of_graph_and_ess(seed):
    data = bn.Dataset(random_frame(np.random.default_rng(seed), 3, 40 + 60 * seed))
    best = max(
        bn.score_graph(data, edges, score=bn.BDeu("auto")).score for edges in all_dags(tuple("ABC"))
    )
    found = bn.learn_graph(data, score=bn.BDeu("auto"))
    assert found.score == approx(best) and not found.optimal
    assert found.score == approx(bn.score_graph(data, found, score=bn.BDeu(found.ess)).score)


def test_an_ess_at_the_end_of_its_range_is_doubted():
    with pytest.warns(bn.BnscoreWarning, match="uniform"):
        bn.score_graph(pd.DataFrame({"A": list("xyxy")}), [], score=bn.BDeu("auto"))
    with pytest.warns(bn.BnscoreWarning, match="even noise"):
        bn.learn_graph(np.random.default_rng(0).integers(0, 2, (500, 6)), score=bn.BDeu("auto"))
