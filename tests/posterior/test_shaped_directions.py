"""A probability of direction that rests on the forms' shapes is not passed off as the data's."""

from dataclasses import replace

import numpy as np
import pytest

import bnscore as bn
from bnscore.posterior.shaped_directions import shaped_directions, warn_of_shaped_directions

from support.shapes import curve_and_collider


def shaped(edges):
    return shaped_directions(edges, edges.best.fit)


def test_the_curve_is_named_and_the_collider_is_not():
    data = curve_and_collider()

    def posterior(model, x_to_y, **options):
        values = np.zeros((4, 4))  # a, x, y, z
        values[[0, 2, 1, 2], [3, 3, 2, 1]] = 1, 1, x_to_y, 1 - x_to_y
        best = bn.learn_graph(data, model=model, **options)
        return replace(bn.edge_posterior(data, **options), best=best, _values=values)

    edges = posterior("smooth", 1.0)
    with pytest.warns(bn.BnscoreWarning, match="settles them: x -> y. Only the regressions"):
        warn_of_shaped_directions(shaped(edges))
    assert "may rest on functional form alone" in edges.plot().render("svg").decode()
    assert shaped(posterior("smooth", 0.6)) == []
    assert shaped(posterior("smooth", 1.0, tiers="x; y")) == []
    assert shaped(posterior("linear", 1.0)) == []
    assert shaped(posterior("tables", 1.0)) == []
