"""Which distributions and observations can sway an answer, by Shachter's Bayes ball."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from bnscore.inference.engine import Nodes

Flags: TypeAlias = Mapping[str, np.ndarray]  # for each variable, true or false in each row


class Requisite(NamedTuple):
    distributions: Flags
    observations: Flags


def requisite(nodes: Nodes, is_observed: Flags, is_target: Flags) -> Requisite:
    """A ball starts from each target. Every row is played at once."""
    from_child = {name: is_target[name].copy() for name in nodes}
    from_parent = {name: np.zeros_like(is_target[name]) for name in nodes}
    goes_up = {}
    is_moving = True
    while is_moving:
        for name, node in reversed(list(nodes.items())):
            goes_up[name] = np.where(is_observed[name], from_parent[name], from_child[name])
            for parent in node.parents:
                from_child[parent] |= goes_up[name]
        is_moving = False
        for name, node in nodes.items():
            for parent in node.parents:
                goes_down = (from_child[parent] | from_parent[parent]) & ~is_observed[parent]
                from_parent[name] |= goes_down
            bounces = from_parent[name] & is_observed[name] & ~goes_up[name]
            is_moving = is_moving or bool(bounces.any())
    observations = {
        name: is_observed[name] & (from_child[name] | from_parent[name]) for name in nodes
    }
    return Requisite(goes_up, observations)
