"""Finds each label a place on its own edge, clear of every other edge, label and node."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from bnscore.plot.graph_layout import Boxes, LabelSizes, Layout
from bnscore.plot.graph_marks import HAIRLINE, Stroke

MAX_SPOTS = 60  # about so many are tried along a long edge
CLEARANCE = 2.5  # points
SIGN_SIZE = (9.0, 9.0)
ON_A_BOX = 10_000  # what that counts for, against a point on another edge
HEAD_ROOM = 9.0  # the end of a curve that is left to the head and its collar


class Place(NamedTuple):
    at: np.ndarray
    fits_label: bool  # if not, it is the best place for the sign alone
    is_off_nodes: bool = True  # and clear of the other labels


def place_labels(
    layout: Layout,
    boxes: Boxes,
    sizes: LabelSizes,
    strokes: Sequence[Stroke],
    *,
    keeps_all: bool = False,
) -> dict[int, Place]:
    """A place for each stroke with a label or a sign, as near its middle as is clear. Labels choose
    first, and those of the shortest edges before the others.

    With `keeps_all`, a label that has no clear place takes the clearest.
    """
    marked = [number for number, stroke in enumerate(strokes) if stroke.label or stroke.sign]
    if not marked:
        return {}
    pairs = zip(layout.routes, strokes, strict=True)
    traces = [route.trace() if s.pen.width > HAIRLINE else route.curve[:0] for route, s in pairs]
    obstacles = _Obstacles(layout, boxes, traces)
    places = {}
    for number in sorted(marked, key=lambda number: (not sizes[number], len(traces[number]))):
        trace = traces[number]
        middle = trace[len(trace) // 2]
        spots = trace[np.argsort(np.hypot(*(trace - middle).T), kind="stable")]
        spots = spots[:: max(1, len(spots) // MAX_SPOTS)]
        label_size = sizes[number]
        for size in [label_size, SIGN_SIZE] if label_size else [SIGN_SIZE]:
            clashes = obstacles.clashes(number, spots, size)
            if keeps_all or clashes.min() == 0:
                break
        places[number] = Place(
            spots[clashes.argmin()], size is label_size, clashes.min() < ON_A_BOX
        )
        obstacles.add(places[number].at, size)
    return places


class _Obstacles:
    """Rectangles, each as its centre and half its size, and the points along all edges."""

    def __init__(self, layout: Layout, boxes: Boxes, traces: Sequence[np.ndarray]) -> None:
        ends = [
            route.curve[-1]
            for route, trace in zip(layout.routes, traces, strict=True)
            if len(trace)
        ]
        self._centres = np.array([*(layout.centres[name] for name in boxes), *ends])
        self._halves = np.array([*boxes.values(), *[(HEAD_ROOM, HEAD_ROOM)] * len(ends)]) / 2
        self._tree = scipy.spatial.KDTree(np.vstack(traces))
        self._owners = np.repeat(np.arange(len(traces)), list(map(len, traces)))

    def add(self, centre: np.ndarray, size: tuple[float, float]) -> None:
        self._centres = np.vstack([self._centres, centre])
        self._halves = np.vstack([self._halves, np.divide(size, 2)])

    def clashes(self, edge: int, spots: np.ndarray, size: tuple[float, float]) -> np.ndarray:
        """For each spot, how much a label of that edge would touch. A rectangle counts most."""
        reach = np.divide(size, 2) + CLEARANCE
        near = np.unique(np.concatenate(self._tree.query_ball_point(spots, reach.max(), np.inf)))
        points = self._tree.data[near[self._owners[near] != edge]]
        on_edges = (abs(spots[:, None] - points) < reach).all(axis=2)
        on_boxes = (abs(spots[:, None] - self._centres) < reach + self._halves).all(axis=2)
        return np.asarray(on_edges.sum(axis=1) + ON_A_BOX * on_boxes.sum(axis=1))
