"""Finds each label a place on its own edge, clear of every other edge, label and node."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from bnscore.plot.graph_layout import Boxes, LabelSizes, Layout

MAX_SPOTS = 60  # about so many are tried along a long edge
CLEARANCE = 2.5  # points
SIGN_SIZE = (9.0, 9.0)
HEAD_ROOM = 9.0  # the end of a curve that is left to the head and its collar


class Place(NamedTuple):
    at: np.ndarray
    fits_label: bool  # if not, it is the best place for the sign alone


def place_labels(
    layout: Layout, boxes: Boxes, sizes: LabelSizes, *, keeps_all: bool = False
) -> list[Place]:
    """A place for each route, as near its middle as is clear. The shortest choose first.

    With `keeps_all`, a label that has no clear place takes the clearest.
    """
    traces = [route.trace() for route in layout.routes]
    obstacles = _Obstacles(layout, boxes, traces)
    places = {}
    for number in sorted(range(len(traces)), key=lambda number: len(traces[number])):
        trace = traces[number]
        middle = trace[len(trace) // 2]
        spots = trace[np.argsort(np.hypot(*(trace - middle).T), kind="stable")]
        spots = spots[:: max(1, len(spots) // MAX_SPOTS)]
        label_size = sizes[number]
        for size in [label_size, SIGN_SIZE] if label_size else [SIGN_SIZE]:
            clashes = obstacles.clashes(number, spots, size)
            if keeps_all or clashes.min() == 0:
                break
        places[number] = Place(spots[clashes.argmin()], size is label_size)
        obstacles.add(places[number].at, size)
    return [places[number] for number in range(len(traces))]


class _Obstacles:
    """Rectangles, each as its centre and half its size, and the points along all edges."""

    def __init__(self, layout: Layout, boxes: Boxes, traces: Sequence[np.ndarray]) -> None:
        ends = [route.curve[-1] for route in layout.routes]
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
        return np.asarray(on_edges.sum(axis=1) + 100 * on_boxes.sum(axis=1))
