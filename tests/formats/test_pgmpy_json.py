"""Gaussian networks as pgmpy saves them."""

import gzip
import json
import math

import pytest
from pytest import approx

import bnscore as bn


def cpd(intercept, variance, **slopes):
    coefficients = {"(Intercept)": [intercept]} | {name: [b] for name, b in slopes.items()}
    return {"coefficients": coefficients, "variance": [variance], "parents": sorted(slopes)}


CPDS = {"rain": cpd(2, 1), "soil": cpd(1, 0.25, rain=0.5), "crop": cpd(0, 1, soil=3)}
ARCS = [["rain", "soil"], ["soil", "crop"]]


@pytest.fixture
def saved(write):
    def saved(cpds=CPDS, arcs=ARCS):
        return write(json.dumps({"nodes": list(CPDS), "arcs": arcs, "cpds": cpds}), "g.json")

    return saved


def test_a_network(saved):
    crop = bn.read_network(saved()).query("crop", given={"rain": 4})
    assert (crop.mean[0], crop.std[0]) == approx((9, math.sqrt(9 * 0.25 + 1)))


@pytest.mark.parametrize(
    ("cpds", "message"),
    [
        ({}, "without tables"),
        ({"rain": cpd(2, 1)}, "lack 'crop'"),
        (CPDS | {"rain": cpd(2, 0)}, "'rain' needs one finite 'variance'"),
        (CPDS | {"rain": cpd(2, 1) | {"variance": [1, 2]}}, "'rain' needs"),
        (CPDS | {"rain": cpd(2, 1, soil=1) | {"parents": []}}, "'rain' needs"),
    ],
)
def test_a_graph_without_a_network(saved, cpds, message):
    assert bn.read_graph(saved(cpds)) == bn.DAG("rain -> soil -> crop")
    with pytest.raises(bn.BnscoreError, match=message):
        bn.read_network(saved(cpds))


@pytest.mark.parametrize(
    ("arcs", "message"), [(ARCS[:1], "do not match"), ([["rain"]], "pair"), (3, "pair")]
)
def test_faulty_arcs(saved, arcs, message):
    with pytest.raises(bn.BnscoreError, match=message):
        bn.read_graph(saved(arcs=arcs))


@pytest.mark.parametrize(
    ("name", "sizes"), [("ecoli70", (46, 70)), ("magic-niab", (44, 66)), ("arth150", (107, 150))]
)
def test_the_published_networks(reference_data, name, sizes):
    path = reference_data / f"networks/{name}.json.gz"
    network = bn.read_network(path)
    assert (len(network.graph.nodes), len(network.graph.edges)) == sizes
    for child, listed in json.loads(gzip.decompress(path.read_bytes()))["cpds"].items():
        node = network.distributions[child]
        numbers = [*node.intercepts, *node.slopes[0]]
        terms = zip(["(Intercept)", *node.inputs], numbers, strict=True)
        assert {term: [number] for term, number in terms} == listed["coefficients"]
        assert node.stds**2 == approx(listed["variance"])
