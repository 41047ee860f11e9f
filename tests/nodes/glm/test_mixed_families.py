import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import bnscore as bn

pytestmark = pytest.mark.filterwarnings("ignore::bnscore.BnscoreNotice")

# Half of the prior on τ is at 0. A small table has six further values, and four that are unlikely.
SPREADS = np.array([0, *2.0 ** np.arange(-3, 7)])
SHARES = np.array([0.5, *[0.5 / 6] * 6, *[1e-4] * 4])


def clustered(seed, n_subjects=8, size=5, spread=1.0):
    random = np.random.default_rng(seed)
    who = np.arange(n_subjects).repeat(size)[: n_subjects * size - 2]
    x = random.normal(size=len(who))
    eta = 0.8 * x + spread * random.normal(size=n_subjects)[who]
    return pd.DataFrame(
        {
            "who": who,
            "x": x,
            "y": eta + random.normal(size=len(who)),
            "b": np.where(random.logistic(size=len(who)) < eta, "yes", "no"),
        }
    )


def family_score(frame, child, parent="x", subject="who"):
    columns = frame[[parent, child, *filter(None, [subject])]]
    scored = bn.score_graph(bn.Dataset(columns, subject=subject), [(parent, child)], model="linear")
    return scored.families.loc[child, "score"]


def standard(column):
    return ((column - column.mean()) / column.std(ddof=0)).to_numpy()


@pytest.mark.parametrize("spread", [0, 1, 3])
def test_a_normal_child_has_the_evidence_of_the_dense_multivariate_t(spread):
    frame = clustered(1, spread=spread)
    x, y, same = standard(frame.x), standard(frame.y), np.equal.outer(*[frame.who.to_numpy()] * 2)

    def dense(tau):
        covariance = np.eye(len(y)) + 1 + 2 * np.outer(x, x) + tau**2 * same
        shape, rate = 2, 0.25  # BGe's, for one parent
        log_density = stats.multivariate_t(shape=covariance * rate / shape, df=2 * shape).logpdf(y)
        return log_density - len(y) * np.log(frame.y.std(ddof=0))

    assert family_score(frame, "y", subject=None) == approx(dense(0))
    assert family_score(frame, "y") == approx(special.logsumexp([*map(dense, SPREADS)], b=SHARES))


@pytest.mark.parametrize("spread", [0, 1, 2.5])
def test_a_logistic_child_is_near_its_evidence_by_quadrature(spread):
    frame = clustered(2, 15, 8, spread)
    node = bn.fit_network(frame[["x", "b"]], "x -> b", model="linear").distributions["b"]
    grid = np.linspace(-4, 4, 41)
    theta = np.array(np.meshgrid(grid, grid)).reshape(2, -1).T
    log_priors = stats.norm.logpdf(theta, scale=node.prior_precisions**-0.5).sum(axis=1)
    eta = theta @ [np.ones(len(frame)), standard(frame.x)]
    signs, is_own = np.where(frame.b == "yes", 1, -1), pd.get_dummies(frame.who).to_numpy(float)
    points, weights = np.polynomial.hermite_e.hermegauss(30)

    def evidence(tau):
        of_subjects = [special.log_expit(signs * (eta + tau * u)) @ is_own for u in points]
        mixed = special.logsumexp(of_subjects, axis=0, b=weights[:, None, None] / weights.sum())
        return special.logsumexp(mixed.sum(axis=1) + log_priors) + 2 * np.log(grid[1] - grid[0])

    assert family_score(frame, "b", subject=None) == approx(evidence(0), abs=0.1)
    expected = special.logsumexp([*map(evidence, SPREADS[:7])], b=SHARES[:7])
    assert family_score(frame, "b") == approx(expected, abs=0.5)


@pytest.mark.parametrize(
    ("table", "subject", "child", "expected", "spread"),
    [  # from R's lme4
        ("sleep", "Subject", "Reaction", {"Days": (10.467, 0.802)}, 36.0),
        ("schools", "school", "mAch", {"ses": (2.377, 0.105), "sector": (-2.1, 0.339)}, 1.9),
        (
            "respiratory",
            "patient",
            "outcome",
            {"treat": (-2.053, 0.533), "baseline": (3.28, 0.588)},
            1.98,
        ),
        ("epilepsy", "subject", "y", {"trt": (-0.329, 0.15), "base": (0.7327, 0.0728)}, 0.485),
    ],
)
def test_published_mixed_models(reference_data, table, subject, child, expected, spread):
    frame = pd.read_csv(next((reference_data / "mixed").glob(f"{table}.csv*")))
    kinds = {"sleep": {"continuous": ["Days"]}, "epilepsy": {"counts": ["y", "base"]}}
    data = bn.Dataset(frame[[subject, child, *expected]], subject=subject, **kinds.get(table, {}))
    network = bn.fit_network(data, [(parent, child) for parent in expected], model="linear")
    found = network.coefficients.set_index("parent")
    for parent, (estimate, error) in expected.items():
        assert found.loc[parent, "estimate"] == approx(estimate, abs=error / 3)
        assert found.loc[parent, "error"] == approx(error, rel=0.2)
    assert network.tables[child]["(std of subjects)"].item() == approx(spread, rel=0.2)


def test_unrelated_levels_make_no_edge_and_a_subjects_constant_counts_once():
    random = np.random.default_rng(0)
    who = np.arange(30).repeat(12)
    frame = pd.DataFrame(random.normal(size=(360, 2)) + 2 * random.normal(size=(30, 2))[who])
    frame = frame.add_prefix("x").assign(patient=who, height=random.normal(170, 9, 30)[who])
    assert not bn.learn_graph(frame).graph.edges
    assert bn.learn_graph(bn.Dataset(frame.drop(columns="patient")), model="linear").graph.edges
    once = frame.groupby("patient")[["height"]].first()
    scored = [
        bn.score_graph(t, [], model="linear").families["score"]["height"] for t in (frame, once)
    ]
    assert scored[0] == approx(scored[1])
    with pytest.raises(bn.BnscoreError, match="same in all its rows. Turn it round"):
        bn.score_graph(frame, "x0 -> height")


def test_effects_within_and_between_subjects_are_told_apart():
    random = np.random.default_rng(0)
    who, level = np.arange(60).repeat(8), random.normal(size=60)
    x = 2 * level[who] + random.normal(size=480)
    y = x - 4 * level[who] + random.normal(size=480)
    network = bn.fit_network(pd.DataFrame({"patient": who, "x": x, "y": y}), "x -> y")
    assert network.coefficients["estimate"].tolist() == approx([1, -8 / 4.125], abs=0.15)


def test_a_subject_that_does_not_matter_costs_under_a_nat():
    frame = clustered(3, 40, 6, spread=0)
    for child in "yb":
        assert family_score(frame, child) == approx(family_score(frame, child, subject=None), abs=1)


def test_a_named_score_takes_regressions_unless_it_serves_only_tables():
    frame = clustered(0, 20).assign(x=lambda f: np.where(f.x > 0, "a", "b"))[["who", "x", "b"]]
    data = bn.Dataset(frame, subject="who")
    assert bn.score_graph(data, [], score="bic").graph.annotations.model == "auto"
    assert "as independent" in str(bn.score_graph(data, [], score="k2"))


@pytest.mark.parametrize("seed", [44, 76])
def test_a_node_may_gain_its_intercepts_between_two_steps_of_em(seed):
    """The subjects differ so little that one filling favours intercepts, and another does not."""
    random, who = np.random.default_rng(seed), np.arange(200) // 5
    x = random.normal(size=200)
    y = x + random.normal(size=200) + 0.4 * random.normal(size=40)[who]
    frame = pd.DataFrame({"x": x, "y": y}).mask(random.random((2, 200)).T < 0.3)
    data = bn.Dataset(frame.assign(id=who), subject="id")
    network = bn.fit_network(data, "x -> y", model="linear")
    low, high = (network.query("y", do={"x": value}).mean for value in (0, 1))
    assert high - low == approx(1, abs=0.3)
