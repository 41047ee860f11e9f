"""Gaps among labels and measurements: the graphs learned, and what imputation does to a slope."""

import numpy as np
import pandas as pd
from scipy import special, stats

import bnscore as bn
from benchmarks.gaps import punched
from benchmarks.models import learned
from benchmarks.simulated import mixed_table, wrong_pairs
from benchmarks.timing import header, row, timed

N_TABLES = 200


def punched_by_column(frame, share, seed):
    """Cells are far more often empty where the first measurement is high. That one is whole."""
    key = frame.select_dtypes("float").iloc[:, 0]
    chances = share * np.where(key > key.median(), 1.7, 0.3)
    is_gap = np.random.default_rng(seed).random(frame.shape) < chances[:, None]
    return frame.mask(is_gap & (frame.columns != key.name))


def quality(tables, peers, options):
    cases = [mixed_table(20, 1000, [options.seed, number]) for number in range(3)]
    header("empty", "wrong pairs", "the search, s", "ratio", "with probabilities", "ratio")
    learned(punched(cases[0][0][:200], 0.1, 0), probabilities=True)  # to load the kernels
    whole = None
    for label, punch, share in [
        ("none", punched, 0),
        ("10%", punched, 0.1),
        ("20%", punched, 0.2),
        ("20%, by another column", punched_by_column, 0.2),
    ]:
        frames = [punch(frame, share, options.seed) for frame, _ in cases]
        runs, plain = ([timed(learned, f, is_plain) for f in frames] for is_plain in (False, True))
        wrong = sum(wrong_pairs(g.edges, case[1]) for (_, g), case in zip(runs, cases, strict=True))
        seconds = np.array([sum(seconds for seconds, _ in each) for each in (runs, plain)])
        whole = seconds if whole is None else whole
        row(label, wrong, seconds[0], seconds[0] / whole[0], seconds[1], seconds[1] / whole[1])


def noise(tables, peers, options):
    """A column of noise that a tenth of the rows show, against a table of just those rows."""
    counts = np.zeros(2)
    for number in range(N_TABLES):
        frame, _ = mixed_table(4, 1000, [options.seed, number], degree=2)
        random = np.random.default_rng([options.seed, number, 1])
        frame["noise"] = np.where(np.arange(1000) < 100, random.normal(size=1000), np.nan)
        for place, rows in enumerate([frame, frame.dropna()]):
            graph = learned(rows, edge_prior="uniform")  # which lets the most edges in
            counts[place] += sum("noise" in edge for edge in graph.edges)
    header("rows", "edges at the noise, on average")
    row("all", counts[0] / N_TABLES)
    row("those that show it", counts[1] / N_TABLES)


def pooling(tables, peers, options):
    header("a cell is empty", "likeliest values", "20 draws", "95% intervals that cover")
    for label, tilt in [("by chance alone", 0), ("more often where the outcome is high", 1)]:
        slopes = [_pooled_slope(tilt, [options.seed, number]) for number in range(N_TABLES)]
        single, pooled, covered = np.mean(slopes, axis=0)
        row(label, f"{single:.2f}", f"{pooled:.3f}", f"{covered:.1%}")


def _pooled_slope(tilt, seed, draws=20):
    """The true slope is 1, beside a label that sways both the input and the outcome."""
    random = np.random.default_rng(seed)
    group = random.integers(2, size=300)
    x = random.normal(group - 0.5)
    y = random.normal(x + group - 0.5)
    is_gap = random.random(300) < special.expit(tilt * y - 0.4 - 0.2 * tilt)
    rows = pd.DataFrame({"group": group, "x": np.where(is_gap, np.nan, x), "y": y})
    data = bn.Dataset(rows, continuous=["x", "y"])
    network = bn.fit_network(data, "group -> x -> y; group -> y", model="linear")

    def slope_and_variance(filled):
        design = np.column_stack([filled["x"], group, np.ones(300)])
        coefficients, (residual,), *_ = np.linalg.lstsq(design, y)
        return coefficients[0], residual / 297 * np.linalg.inv(design.T @ design)[0, 0]

    filled = network.impute(rows, draws, seed=int(random.integers(2**32)))
    slopes, variances = np.transpose(list(map(slope_and_variance, filled)))
    between = (1 + 1 / draws) * slopes.var(ddof=1)
    degrees = (draws - 1) * (1 + variances.mean() / between) ** 2
    reach = stats.t.ppf(0.975, degrees) * np.sqrt(variances.mean() + between)
    return (
        slope_and_variance(network.impute(rows))[0],
        slopes.mean(),
        abs(slopes.mean() - 1) < reach,
    )
