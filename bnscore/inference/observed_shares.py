"""How much of each family the data showed, which a network that was fitted with gaps keeps.

EM counts a row with gaps as a whole row, so a posterior from its statistics alone is too narrow.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.inference.engine import Nodes
from bnscore.nodes.family_fit import FamilyFit

ObservedShares: TypeAlias = Mapping[str, float]  # 1 for a node that is not listed


def observed_shares_of(families: Sequence[FamilyFit], data: Encoded) -> ObservedShares:
    """The share of each child's rows that show its whole family, hidden members aside.

    Members that are seldom seen together count as if their gaps were independent.
    """
    if not data.has_gaps:
        return {}
    is_observed = data.is_observed()
    shares = {}
    for family in families:
        members = [data.index[v] for v in (family.child, *family.parents) if v not in data.hidden]
        weights = np.where(data.is_left_alone(family.child), data.row_weights, 0)
        is_shown = is_observed[members]
        if weights[~is_shown.all(axis=0)].any():
            together = np.average(is_shown.all(axis=0), weights=weights)
            apart = np.average(is_shown, axis=1, weights=weights).prod()
            shares[family.child] = float(max(together, apart))
    return shares


def with_drawn_parameters(
    nodes: Nodes, shares: ObservedShares, random: np.random.Generator
) -> Nodes:
    return {name: node.redrawn(random, shares.get(name, 1.0)) for name, node in nodes.items()}
