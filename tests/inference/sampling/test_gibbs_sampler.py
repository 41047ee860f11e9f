import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.inference.sampling.gibbs_sampler import GibbsSampler

from support.tables import textbook

N_CHAINS = 4000


def filled(network, row, is_set=None, sweeps=6):
    nodes = network.distributions
    cells = {name: node.variable.empty_cells(N_CHAINS) for name, node in nodes.items()}
    for name, value in row.items():
        cells[name][:] = value
    sampler = GibbsSampler(nodes, cells, np.random.default_rng(0), is_set or {})
    for _ in range(sweeps):
        sampler.sweep(nodes)
    return sampler.cells


@pytest.mark.parametrize("noise", [1.0, 0.03])
def test_a_number_follows_the_normal_posterior_however_its_child_pins_it(noise):
    random = np.random.default_rng(0)
    x = random.normal(size=500)
    frame = pd.DataFrame({"x": x, "y": x + noise * random.normal(size=500)})
    network = bn.fit_network(textbook(frame, continuous=["x", "y"]), "x -> y")
    exact = network.query("x", given={"y": 2.0})
    drawn = filled(network, {"y": 2.0})["x"]
    assert drawn.mean() == approx(exact.mean.item(), abs=0.06 * exact.std.item())
    assert drawn.std() == approx(exact.std.item(), rel=0.06)


def test_labels_follow_the_exact_posterior(discrete_fit):
    _, network = discrete_fit
    exact = network.query(["A", "B"], given={"D": network.states["D"][0]})
    cells = filled(network, {"D": 0})
    joint = cells["A"] * len(network.states["B"]) + cells["B"]
    assert np.bincount(joint, minlength=len(exact)) / N_CHAINS == approx(exact.array, abs=0.025)


def test_a_count_follows_its_posterior_by_enumeration():
    random = np.random.default_rng(1)
    visits = random.poisson(4, 400)
    frame = pd.DataFrame({"visits": visits, "cost": np.log1p(visits) + random.normal(0, 0.3, 400)})
    data = textbook(frame, counts=["visits"], continuous=["cost"])
    network = bn.fit_network(data, "visits -> cost", model="linear")
    weights = np.exp(network.log_probability(pd.DataFrame({"visits": range(40), "cost": 2.2})))
    drawn = filled(network, {"cost": 2.2})["visits"].astype(int)
    assert np.bincount(drawn, minlength=40) / N_CHAINS == approx(weights / weights.sum(), abs=0.02)


def test_a_child_that_was_set_by_hand_says_nothing_of_its_parents(discrete_fit):
    _, network = discrete_fit
    drawn = filled(network, {"C": 0}, {"C": np.ones(N_CHAINS, bool)})["B"]
    assert np.bincount(drawn) / N_CHAINS == approx(network.query("B").array, abs=0.025)
