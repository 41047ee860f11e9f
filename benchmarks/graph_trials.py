"""Ordinary tables with a known graph. A run gets no option but what only their owner knows."""

import statistics
from typing import NamedTuple

import numpy as np
import pandas as pd

import bnscore as bn
from benchmarks.simulated import mixed_table, wrong_pairs
from benchmarks.timing import header, row

N_TABLES = 40


class Trial(NamedTuple):
    table: pd.DataFrame
    edges: tuple[tuple[str, str], ...] = ()
    is_survey: bool = False


def _numbers(random, n_rows, n_columns):
    return pd.DataFrame(random.normal(size=(n_rows, n_columns))).add_prefix("n")


def _words(random, n_rows, n_columns):
    colours = ["red", "green", "blue", "grey"]
    return pd.DataFrame(
        {f"w{k}": random.choice(colours[: random.integers(2, 5)], n_rows) for k in range(n_columns)}
    )


def _awkward(random, n):
    """Skew to either side, heavy tails, a slip of the keyboard, a floor and a proportion."""
    slip = random.normal(70, 10, n)
    slip[0] *= 10
    return pd.DataFrame(
        {
            "wealth": random.lognormal(0, 1.1, n) - 1.5,
            "purity": 100 - random.gamma(1.2, 4, n),
            "return": random.standard_t(3, n),
            "weight": slip,
            "rain": np.maximum(random.gamma(2, 6, n) - 9, 0).round(2),
            "cover": random.beta(0.6, 1.5, n),
        }
    )


def noise(random):
    """20 unrelated columns, 250 rows"""
    return Trial(_numbers(random, 250, 10).join(_words(random, 250, 10)))


def few_rows(random):
    """10 unrelated columns, 25 rows"""
    return Trial(_numbers(random, 25, 10))


def many_columns(random):
    """80 unrelated columns, 50 rows"""
    return Trial(_numbers(random, 50, 80))


def shapes(random):
    """unrelated columns that are far from normal"""
    return Trial(_awkward(random, 350).join(_words(random, 350, 4)))


def few_shapes(random):
    """the same, in six columns"""
    return Trial(
        _awkward(random, 350).sample(3, axis=1, random_state=random).join(_words(random, 350, 3))
    )


def codes(random):
    """unrelated codes, ratings and counts"""
    n = 900
    columns = {
        "town": random.integers(50, size=n).astype(str) + "ton",
        "trade": random.integers(200, 230, n),
        "rating": random.binomial(6, 0.6, n),
        "claims": random.geometric(0.3, n) - 1,
        "twin": random.random(n) < 0.03,
        "age": random.integers(20, 70, n),
    }
    return Trial(pd.DataFrame(columns))


def missing(random):
    """unrelated columns, a fifth missing"""
    table = _numbers(random, 350, 4).join(_words(random, 350, 4))
    return Trial(table.where(random.random(table.shape) > 0.2))


def repeated(random):
    """unrelated repeated measures"""
    person = random.integers(25, size=450)
    table = _numbers(random, 450, 4) + 1.2 * random.normal(size=(25, 4))[person]
    stays = {"sex": random.choice(["f", "m"], 25), "born": random.normal(size=25)}
    stays["patient"] = random.permutation(500)[:25] + 100
    return Trial(table.assign(**{name: values[person] for name, values in stays.items()}))


def walks(random):
    """unrelated random walks"""
    days = pd.date_range("2011-03-01", periods=300).astype(str)
    return Trial(_numbers(random, 300, 5).cumsum().assign(day=days))


def seasons(random):
    """unrelated seasonal series"""
    months = pd.date_range("1990-01-01", periods=156, freq="MS")
    angles = np.pi * months.month.to_numpy()[:, None] / 6 + random.uniform(0, 7, 4)
    return Trial((_numbers(random, 156, 4) + 2.5 * np.cos(angles)).assign(month=months.astype(str)))


def survey(random):
    """unrelated answers, with survey weights"""
    weights = random.gamma(1.5, 700, 700).round() + 1
    return Trial(_words(random, 700, 6).assign(weight=weights), is_survey=True)


def mixed(random):
    """about 30 edges among 20 mixed variables"""
    return Trial(*mixed_table(20, 1000, random))


def distorted(random):
    """the same, with the numbers skewed"""
    table, edges = mixed_table(20, 1000, random)
    numbers = table.select_dtypes("float")
    return Trial(table.assign(**np.exp(numbers / numbers.std())), edges)


def clustered(random):
    """12 such variables, in 40 clusters"""
    table, edges = mixed_table(12, 800, random, degree=2)
    cluster = np.arange(800) // 20
    leaves = set(table.select_dtypes("float")) - {parent for parent, _ in edges}
    shifted = {name: table[name] + random.normal(size=40)[cluster] for name in sorted(leaves)}
    return Trial(table.assign(**shifted, subject=cluster), edges)


def weak(random):
    """four slopes of 0.28 in 450 rows"""
    table = _numbers(random, 450, 9)
    table.iloc[:, 4:8] += 0.28 * table.iloc[:, :4].to_numpy()
    return Trial(table, tuple((f"n{k}", f"n{k + 4}") for k in range(4)))


def spread(random):
    """a category that changes only a spread"""
    table = _numbers(random, 700, 6).join(_words(random, 700, 4))
    return Trial(table.assign(n0=table.n0 * (1 + 1.5 * (table.w0 == "red"))), (("w0", "n0"),))


def reversal(random):
    """one that changes only a slope's sign"""
    table = _numbers(random, 700, 6).assign(side=random.choice([-1, 1], 700))
    return Trial(table.assign(n1=table.n1 + table.side * table.n0), (("n0", "n1"), ("side", "n1")))


def rarely_measured(random):
    """a child that 3% of the rows show"""
    table = _numbers(random, 2500, 5)
    child = (table.n0 + table.n1 + 0.6 * table.n4).where(random.random(2500) < 0.03)
    return Trial(table.assign(n4=child), (("n0", "n4"), ("n1", "n4")))


def panel(random):
    """one lagged cause, in a panel with dropouts"""
    cells = random.normal(size=(35, 16, 3))
    for visit in range(1, 16):
        cells[:, visit] += 0.3 * cells[:, visit - 1]
        cells[:, visit, 2] += 0.5 * cells[:, visit - 1, 0]
    cells += 1.3 * random.normal(size=(35, 1, 3))
    person, visit = np.divmod(np.arange(35 * 16), 16)
    table = pd.DataFrame(cells.reshape(-1, 3)).add_prefix("n").assign(id=person, visit=visit)
    return Trial(table[visit < random.integers(10, 25, 35)[person]], (("n0[t-1]", "n2"),))


TRIALS = [
    *[noise, few_rows, many_columns, shapes, few_shapes, codes, missing, repeated, walks],
    *[seasons, survey, mixed, distorted, clustered, weak, spread, reversal, rarely_measured, panel],
]


def _errors(trial):
    """A variable's edge from its own past is no error."""
    options = {"weights": "weight", "weight_type": "survey"} if trial.is_survey else {}
    found = bn.learn_graph(bn.Dataset(trial.table, **options)).graph.edges
    return wrong_pairs([(a, b) for a, b in found if a.partition("[")[0] != b], trial.edges)


def race(tables, peers, options):
    header("the table", "wrong pairs")
    for draw in TRIALS:
        drawn = (draw(np.random.default_rng([options.seed, k])) for k in range(N_TABLES))
        row(draw.__doc__, f"{statistics.mean(map(_errors, drawn)):.2f}")
