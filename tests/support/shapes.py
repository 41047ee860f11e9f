"""Small tables for the models with regressions, whose true graphs are known."""

import numpy as np
import pandas as pd

from support.tables import textbook


def curve_and_collider():
    """x -> y -> z <- a. Only the parabola tells x -> y from y -> x."""
    x, a, noise, more_noise = np.random.default_rng(0).normal(size=(4, 300))
    y = x**2 + noise / 2
    frame = pd.DataFrame({"x": x, "y": y, "a": a, "z": y + a + more_noise})
    return textbook(frame, continuous=list(frame))


def trial():
    """dose -> cured"""
    dose, threshold = np.random.default_rng(0).uniform(0, 10, (2, 200))
    return pd.DataFrame({"dose": dose, "cured": threshold < dose})
