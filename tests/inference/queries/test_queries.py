"""Inference, against published answers and against sums over every joint state."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.core.jit import Kernel
from bnscore.data.variable import Variable
from bnscore.inference.elimination import elimination_engine, elimination_plan
from bnscore.nodes.table.probability_table import ProbabilityTable

from support.naive import random_dag, random_frame, with_warnings

ALARM_EVIDENCE = [
    {"BP": "LOW", "CVP": "HIGH"},
    {"SAO2": "LOW", "PRESS": "HIGH", "EXPCO2": "LOW", "MINVOL": "ZERO"},
    {"BP": "LOW", "HRBP": "HIGH", "PCWP": "HIGH", "HISTORY": "TRUE"},
]


def yes(*names):
    return dict.fromkeys(names, "yes")


# From pgmpy 1.1.2: the evidence, what is set, the targets, their first probabilities, ln P(e), and
# ln P(the most probable explanation, e).
PUBLISHED = [
    ("asia", yes("smoke", "dysp"), {}, "lung", [0.148334], -1.285892, -1.603871),
    ("asia", yes("asia", "xray"), {}, "tub", [0.337716], -6.535554, -8.288585),
    (
        "asia",
        yes("xray", "dysp"),
        {},
        ["lung", "bronc"],
        [0.393137, 0.228116, 0.288732],
        -2.649733,
        -3.652222,
    ),
    ("asia", {}, yes("lung"), "dysp", [0.79], None, None),
    ("asia", yes("lung"), {}, "dysp", [0.814545], None, None),
    ("asia", yes("dysp"), yes("either"), "lung", [0.056709], None, None),
    ("asia", yes("dysp", "either"), {}, "lung", [0.852520], None, None),
    ("alarm", ALARM_EVIDENCE[0], {}, "HYPOVOLEMIA", [0.837227], -2.610767, -6.250347),
    ("alarm", ALARM_EVIDENCE[1], {}, "INTUBATION", [0.997405, 0.000958], -1.286462, -4.066514),
    (
        "alarm",
        ALARM_EVIDENCE[2],
        {},
        ["LVFAILURE", "HYPOVOLEMIA"],
        [0.077019, 0.302970, 0.527143],
        -6.684861,
        -10.845467,
    ),
    ("alarm", {}, {"CATECHOL": "HIGH"}, "BP", [0.385222, 0.183797], None, None),
    ("alarm", {"CATECHOL": "HIGH"}, {}, "BP", [0.415171, 0.180910], None, None),
    ("alarm", {"CVP": "HIGH"}, {"HR": "LOW"}, "BP", [0.756238, 0.195723], None, None),
    ("alarm", {"CVP": "HIGH", "HR": "LOW"}, {}, "BP", [0.645920, 0.287699], None, None),
]


@pytest.mark.parametrize("case", PUBLISHED)
def test_published_queries(reference_data, case):
    name, given, do, targets, chances, log_evidence, log_best = case
    network = bn.read_network(reference_data / f"networks/{name}.bif.gz")
    found = network.query(targets, given=given, do=do)
    assert found.tolist()[: len(chances)] == approx(chances, abs=1e-6)
    if log_evidence:
        assert network.log_probability(given) == approx([log_evidence], abs=1e-6)
        best = network.most_probable(given)
        assert len(best) + len(given) == len(network.states)
        assert network.log_probability(best | given) == approx([log_best], abs=1e-6)


def every_state(network, do=()):
    """All joint states, with the product of the tables of the variables that are not set."""
    rows = pd.DataFrame(itertools.product(*network.states.values()), columns=list(network.states))
    chances = np.ones(len(rows))
    for name, table in network.tables.items():
        family = rows[[*network.graph.parents(name), name]]
        cells = table.stack() if network.graph.parents(name) else table.iloc[0]
        keys = pd.MultiIndex.from_frame(family) if family.shape[1] > 1 else family[name]
        chances *= 1 if name in do else cells.loc[keys].to_numpy()
    return rows, chances


def fitting(rows, states):
    return (rows[list(states)] == pd.Series(states, dtype=str)).all(axis=1).to_numpy()


@pytest.mark.filterwarnings("ignore:.*no row of the data shows")
@pytest.mark.parametrize("seed", range(10))
def test_random_networks_against_brute_force(seed, monkeypatch):
    monkeypatch.setattr(elimination_plan, "CELLS_PER_CALL", 200)
    way = "compiled" if seed % 3 else "interpreted"
    monkeypatch.setattr(Kernel, "for_job", lambda kernel, **_: getattr(kernel, way))
    random = np.random.default_rng(seed)
    frame = random_frame(random, 7, 300)
    network = bn.fit_network(frame, random_dag(random, frame.columns, 0.45))
    a, b, c, d, e = random.permutation(frame.columns)[:5]
    given, do = {v: frame[v][0] for v in (c, d)}, {e: frame[e][1]} if seed % 2 else {}
    rows, chances = every_state(network, do)
    chances *= fitting(rows, given | do)
    expected = pd.Series(chances).groupby([rows[a], rows[b]]).sum() / chances.sum()
    assert network.query([a, b], given=given, do=do).tolist() == approx(
        expected.tolist(), abs=1e-10
    )
    estimate, _ = with_warnings(network.query, [a, b], given=given, do=do, samples=20_000)
    assert (abs(estimate - expected) <= 5 * np.array(estimate.attrs["standard_error"]) + 1e-3).all()
    drawn = network.sample(20_000, given=given, do=do, seed=0)
    assert drawn.groupby([a, b], observed=False).size().to_numpy() / 20_000 == approx(
        expected.to_numpy(), abs=0.02
    )

    rows, chances = every_state(network)
    gappy = frame[:9].mask(random.random((9, 7)) < 0.5).assign(A=frame["A"])
    filled = network.impute(gappy, likeliest=True)
    codes = {name: cells.cat.codes.to_numpy() for name, cells in gappy.items()}
    plan, logs = elimination_engine.planned(network.distributions, codes, 9)
    by_row = np.array([plan.expect(logs, only).counts for only in np.eye(9)])
    posteriors = dict(zip(network.distributions, np.hsplit(by_row, plan.starts[1:-1]), strict=True))
    for number, row in gappy.iterrows():
        weights = chances * fitting(rows, row.dropna().to_dict())
        assert chances[fitting(rows, filled.loc[number].to_dict())] == approx(
            weights.max(), rel=1e-10
        )
        for name in frame:
            family = [*network.graph.parents(name), name]
            expected = pd.Series(weights).groupby([rows[v] for v in family]).sum() / weights.sum()
            expected *= row[family].hasnans  # a family without a gap is only counted
            assert posteriors[name][number] == approx(expected.to_numpy(), abs=1e-10)


def binary_network(rows_by_node):
    tables = {
        name: ProbabilityTable(
            Variable.label(name, "01"),
            tuple(Variable.label(parent, "01") for parent in parents),
            np.array(rows, float),
        )
        for name, (parents, rows) in rows_by_node.items()
    }
    return bn.Network(bn.DAG([(p, v) for v in tables for p in tables[v].parents], tables), tables)


def test_nothing_underflows():
    chain = {"h0": ((), [[0.5, 0.5]])}
    for k in range(400):
        chain[f"o{k}"] = ((f"h{k}",), [[0.01, 0.99]] * 2)
        chain[f"h{k + 1}"] = ((f"h{k}",), [[0.9, 0.1], [0.2, 0.8]])
    seen = {f"o{k}": "0" for k in range(400)}
    assert binary_network(chain).log_probability(seen) == approx([400 * math.log(0.01)])

    # Half of the signs say 0 by 1e1200 to 1, and the others say 1 as firmly.
    signs = {f"s{k:03}": (("c",), [[0.999999, 1e-6], [1e-6, 0.999999]]) for k in range(400)}
    network = binary_network({"c": ((), [[0.3, 0.7]]), **signs})
    seen = {name: str(k // 200) for k, name in enumerate(signs)}
    assert network.query("c", given=seen).tolist() == approx([0.3, 0.7])


def test_a_dense_network_is_refused_and_sampled():
    roots = {f"r{k}": ((), [[0.5, 0.5]]) for k in range(30)}
    noise = [[0.6, 0.4], [0.5, 0.5], [0.5, 0.5], [0.6, 0.4]]
    pairs = {f"{a}{b}": ((a, b), noise) for a, b in itertools.combinations(roots, 2)}
    network, seen = binary_network(roots | pairs), dict.fromkeys(pairs, "0")
    with pytest.raises(bn.BnscoreError, match="limit.*--samples"):
        network.query("r0", given=seen)
    found, _ = with_warnings(network.query, "r0", given=seen, samples=3000)
    assert found.sum() == approx(1) and found.attrs["standard_error"][0] > 0
    rows = network.sample(30, seed=0)  # each row lacks another root, and so is easy alone
    gappy = rows.assign(**{root: rows[root].mask(rows.index == k) for k, root in enumerate(roots)})
    assert (network.log_probability(gappy) > network.log_probability(rows)).all()


def test_impossible_or_unknown_evidence_is_named():
    network = binary_network({"A": ((), [[1, 0]]), "B": (("A",), [[0.5, 0.5]] * 2)})
    for ask in (
        network.most_probable,
        lambda e: network.query("B", given=e),
        lambda e: network.sample(1, given=e),
    ):
        with pytest.raises(bn.BnscoreError, match="evidence A = '1' probability 0"):
            ask({"A": 1})
    for options, message in [
        ({"given": {"A": "x"}}, "'A' has no state 'x'"),
        ({"do": {"Z": 0}}, "do names 'Z'"),
        ({"given": {"A": 0}, "do": {"A": 0}}, "both"),
    ]:
        with pytest.raises(bn.BnscoreError, match=message):
            network.query("B", **options)


def test_do_on_a_learned_graph_warns_where_its_direction_is_open(coronary, tmp_path):
    frame, do = (
        coronary[["Smoking", "M. Work"]].assign(other=[0, 1] * 920 + [0]),
        {"Smoking": "yes"},
    )
    bn.write_graph(bn.learn_graph(frame).graph, tmp_path / "graph.json")
    bn.write_network(bn.fit_network(frame, tmp_path / "graph.json"), tmp_path / "network.json")
    network = bn.read_network(tmp_path / "network.json")
    with pytest.warns(bn.BnscoreWarning, match="Equivalent graphs answer differently"):
        network.query("M. Work", do=do)
    network.query("other", do=do)
    for graph in ("Smoking -> M. Work", bn.learn_graph(frame, tiers=[["Smoking"], ["M. Work"]])):
        bn.fit_network(frame, graph).query("M. Work", do=do)


def test_adjusting_gives_the_effect_of_do():
    frame = random_frame(np.random.default_rng(4), 5, 500, density=0.8)
    network = bn.fit_network(frame, "A -> B -> C -> D; A -> E -> D")
    adjusted = network.graph.adjustment_set("B", "D")
    assert adjusted in (("A",), ("E",)) and network.graph.children("A") == ("B", "E")
    parts = network.query(adjusted).items()
    total = sum(p * network.query("D", given={"B": "s0", adjusted[0]: s}) for s, p in parts)
    assert total.tolist() == approx(network.query("D", do={"B": "s0"}).tolist(), abs=1e-12)
