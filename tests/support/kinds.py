"""One small table in each kind of data, with the scores that the slow twins give it.

Its 60 rows hold three noisy copies of one normal variable: A, B and C. So any two of them are
strongly dependent, and rise together. A discrete column says only "high" or "low".
"""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from support.naive import SCORES, family_score, integrated_regression_score, regression_score

OBSERVED = ["A", "B", "C"]
N_ROWS = 60
SET_BY_HAND = pd.Series(["B"] * 10 + ["A"] * 10 + [""] * 40)


@dataclass(frozen=True)
class Kind:
    refusal: str  # a refusal must hold this word, or one of these
    continuous: tuple[str, ...] = ()
    has_gaps: bool = False
    has_hidden: bool = False
    has_experiments: bool = False

    @property
    def is_complete(self):
        return not self.has_gaps and not self.has_hidden

    @property
    def variables(self):
        return [*OBSERVED, "H"] if self.has_hidden else OBSERVED

    @property
    def edges(self):
        """The graph for the commands that take one."""
        if self.has_hidden:
            return [("H", name) for name in OBSERVED]
        return [("A", "B"), ("B", "C")]

    def value(self, name, number):
        """How this kind of table writes a number in that column."""
        if name in self.continuous:
            return number
        return "high" if number > 0 else "low"

    def complete_table(self):
        random = np.random.default_rng(0)
        numbers = random.normal(size=(N_ROWS, 1)) + random.normal(0, 0.3, (N_ROWS, 3))
        columns = zip(OBSERVED, numbers.round(3).T, strict=True)
        return pd.DataFrame(
            {name: [self.value(name, number) for number in column] for name, column in columns}
        )

    def write(self, path):
        """Save the table, and return the arguments that make a command read it."""
        frame = self.complete_table()
        arguments = [path]
        if self.continuous:
            arguments.append(f"--continuous {','.join(self.continuous)}")
        if self.has_gaps:
            frame = frame.mask(np.eye(N_ROWS, 3, dtype=bool))  # one gap in each column
            arguments.append("--missing keep")
        if self.has_hidden:
            arguments.append("--hidden H=2")
        if self.has_experiments:
            frame["set"] = SET_BY_HAND
            arguments.append("--interventions set")
        frame.to_csv(path, index=False)
        return " ".join(arguments)

    def twin_score(self, edges, score):
        """The score of a graph of A, B and C, on the table without its gaps.

        For a continuous variable, BGe stands in for the Laplace scores, which approximate it.
        """
        total = 0
        for child in OBSERVED:
            parents = tuple(sorted(a for a, b in edges if b == child))
            total += _twin_family_score(self, child, parents, score)
        return total


@functools.cache
def _twin_family_score(kind, child, parents, score):
    frame = kind.complete_table()
    counted = pd.Series(True, frame.index)
    if kind.has_experiments:
        counted = SET_BY_HAND.ne(child)
    if child in kind.continuous and score == "regression":
        return integrated_regression_score(frame[counted], child, parents)
    if child in kind.continuous:
        # This twin tells measurements from factors by the first letter of their names.
        names = {name: f"x{name}" if name in kind.continuous else f"f{name}" for name in frame}
        return regression_score(
            frame.rename(columns=names),
            names[child],
            [names[parent] for parent in parents],
            score if score in ("bic", "aic") else "bge",
            counted,
        )
    if set(parents) & set(kind.continuous):
        return -np.inf
    score = score if score in SCORES else "bdeu"
    return family_score(frame.astype("category")[counted], child, parents, score)


KINDS = {
    "discrete": Kind("discrete"),
    "missing": Kind("missing values", has_gaps=True),
    "latent": Kind("latent", has_hidden=True),
    "continuous": Kind("continuous", continuous=("A", "B", "C")),
    "continuous, missing": Kind(
        "continuous|missing values", continuous=("A", "B", "C"), has_gaps=True
    ),
    "mixed": Kind("continuous", continuous=("B", "C")),
    "mixed, missing": Kind("continuous|missing values", continuous=("B", "C"), has_gaps=True),
    "discrete, experiments": Kind("interventions", has_experiments=True),
    "mixed, experiments": Kind("continuous", continuous=("B", "C"), has_experiments=True),
}
