"""What a search's result says of its directions, and the next step that it advises."""

import numpy as np

import bnscore as bn

from support.naive import random_frame
from support.output import printed


def drawn(result, **options):
    return result.plot(**options).render("svg").decode()


def test_a_direction_from_the_constraints_is_not_credited_to_the_data(coronary):
    frame, tiers = coronary[["Smoking", "M. Work", "Family"]], [["Family"], ["M. Work"]]
    found = bn.learn_graph(frame, tiers=tiers)
    assert "Family M. Work imposed M. Work Smoking implied" in printed(found)
    edges = bn.edge_posterior(frame, tiers=tiers)
    assert printed(edges).count("imposed") == 2 and "imposed" not in printed(bn.learn_graph(frame))
    assert "imposed by" in drawn(found) and "imposed by" in drawn(edges)
    assert "equivalence classes" in drawn(bn.DAG("A -> B"), against="A -> B; C -> B")


def test_a_quick_proof_is_advised_before_more_effort():
    frame = random_frame(np.random.default_rng(0), 27, 300, density=0.1)
    assert "--search exact" in printed(
        bn.learn_graph(frame.iloc[:, :18], search="order", effort=0.05)
    )
    assert "A higher effort" in printed(bn.learn_graph(frame, effort=0.05))
