"""`Bands`: groups of nodes that follow one another across a picture, as tiers do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import networkx

from bnscore.core.series import Lagged
from bnscore.graph.text import Edge

MAX_RANK_LENGTH = 460  # points of nodes side by side, which is about a page's width
NODE_GAP = 14


class Bands(NamedTuple):
    """Each band's label with its nodes, in order. Every node is in one band."""

    members: Mapping[str, Sequence[str]]
    direction: Literal["down", "right"] = "down"

    @classmethod
    def of_tiers(cls, tiers: Sequence[Sequence[str]], nodes: Sequence[str]) -> Bands | None:
        """Tiers keep their numbers, though some have none of the nodes."""
        if len(tiers) < 2:
            return None
        tier_of = {name: f"Tier {k}" for k, tier in enumerate(tiers, 1) for name in tier}
        members: dict[str, list[str]] = {label: [] for label in [*tier_of.values(), "No tier"]}
        for name in nodes:
            members[tier_of.get(name, "No tier")].append(name)
        return cls({label: names for label, names in members.items() if names})

    @classmethod
    def of_steps(cls, nodes: Sequence[str]) -> Bands:
        """The steps of a series, from the earliest on the left."""
        members: dict[str, list[str]] = {}
        for step in sorted(map(Lagged.of, nodes), key=lambda step: -step.lag):
            members.setdefault(f"t−{step.lag}" if step.lag else "t", []).append(step.name)
        return cls(members, "right")

    def ranks(
        self, boxes: Mapping[str, tuple[float, float]], edges: Sequence[Edge]
    ) -> dict[str, int]:
        """Each node's row, or column. A band takes several if it is long or has edges within."""
        across = 0 if self.direction == "down" else 1
        lengths = {name: box[across] + NODE_GAP for name, box in boxes.items()}
        ranks: dict[str, int] = {}
        for members in self.members.values():
            first = max(ranks.values(), default=-1) + 1
            within = _ranks_within(members, edges, lengths)
            ranks |= {name: first + rank for name, rank in within.items()}
        return ranks


def _ranks_within(
    members: Sequence[str], edges: Sequence[Edge], lengths: Mapping[str, float]
) -> dict[str, int]:
    """Each node takes the first rank with room, from its layer on and after its parents."""
    inner = [(tail, head) for tail, head in edges if tail in members and head in members]
    layer = estimate_layers(inner)
    linked = {name for edge in edges for name in edge}
    ranks: dict[str, int] = {}
    taken: dict[int, float] = {}
    n_isolated: Counter[int] = Counter()
    for name in sorted(members, key=lambda n: (n not in linked, n not in layer, layer.get(n, 0))):
        if name in linked:
            after_parents = [ranks[a] + 1 for a, b in inner if b == name and a in ranks]
            rank = max([layer.get(name, 0), *after_parents])
        else:  # Graphviz sets these aside, where one to a rank adds the least width
            with_room = [r for r in taken if taken[r] + lengths[name] <= MAX_RANK_LENGTH]
            rank = min(with_room, key=lambda r: (n_isolated[r], taken[r]), default=0)
        while rank in taken and taken[rank] + lengths[name] > MAX_RANK_LENGTH:
            rank += 1
        ranks[name] = rank
        if name not in linked:
            n_isolated[rank] += 1
        taken[rank] = taken.get(rank, 0) + lengths[name]
    return ranks


def estimate_layers(edges: Sequence[Edge]) -> dict[str, int]:
    """Roughly the layer that Graphviz would give each node."""
    # Reversing the back edges of a depth-first search breaks every cycle.
    postorder = networkx.dfs_postorder_nodes(networkx.DiGraph(edges))
    finished = {node: rank for rank, node in enumerate(postorder)}
    acyclic = networkx.DiGraph((a, b) if finished[a] > finished[b] else (b, a) for a, b in edges)
    generations = networkx.topological_generations(acyclic)
    layer = {node: depth for depth, nodes in enumerate(generations) for node in nodes}
    # A node with more children than parents moves down to just above its children.
    for node in sorted(layer, key=layer.__getitem__, reverse=True):
        if acyclic.out_degree(node) > acyclic.in_degree(node):
            layer[node] = min(layer[child] for child in acyclic[node]) - 1
    return layer
