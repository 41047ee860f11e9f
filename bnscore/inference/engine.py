"""`Engine`: what any method of inference answers of some rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from bnscore.data.variable import Cells
from bnscore.evidence.predictive import Predictive
from bnscore.nodes.distribution import Distribution

Nodes: TypeAlias = Mapping[str, Distribution]  # in topological order
Node = TypeVar("Node", bound=Distribution)
Targets: TypeAlias = tuple[str, ...]


class Engine(Protocol):
    """`cells` may leave out a variable that no row shows.

    Each method also returns a log probability for each row, which is −∞ if it is impossible.
    """

    def posteriors(
        self, cells: Cells, n_rows: int, targets: Targets
    ) -> tuple[np.ndarray, np.ndarray]:
        """[row, joint state of discrete targets], the last varying fastest; and ln p(the cells)."""

    def predictive(self, cells: Cells, n_rows: int, target: str) -> tuple[Predictive, np.ndarray]:
        """The distribution of a continuous target in each row; and ln p(the cells)."""

    def completions(
        self, cells: Cells, n_rows: int, random: np.random.Generator | None = None, n: int = 1
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Each row `n` times, with its gaps drawn. Without `random`, its likeliest completion."""


def ancestral(nodes: Mapping[str, Node], names: Collection[str]) -> dict[str, Node]:
    """Some nodes and their ancestors. Any other has nothing of interest below it, and sums to 1."""
    needed = set(names)
    for name in reversed(list(nodes)):
        if name in needed:
            needed.update(nodes[name].parents)
    return {name: node for name, node in nodes.items() if name in needed}
