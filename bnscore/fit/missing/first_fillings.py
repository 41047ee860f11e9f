"""A filled table to start from, before there is a network to draw the gaps."""

from __future__ import annotations

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells
from bnscore.graph.dag import DAG


def from_observed_values(data: Encoded, graph: DAG, random: np.random.Generator) -> Encoded:
    """Each gap takes a value from elsewhere in its column. Hidden states start as clusters."""
    cells = data.cells_filled_at_random(random)
    for name in data.hidden:
        neighbours = [other for other in graph.markov_blanket(name) if other not in data.hidden]
        n_states = len(data.variable(name).states)
        cells[name] = _clusters(data, cells, sorted(neighbours), n_states, random)
    return data.with_cells(cells)


def _clusters(
    data: Encoded, cells: Cells, names: list[str], n_states: int, random: np.random.Generator
) -> np.ndarray:
    """Each state has a random row for its centre, and a row tends to join the nearest."""
    centres = random.choice(data.n_rows, n_states)
    nearness = random.gumbel(size=(data.n_rows, n_states))
    for name in names:
        differences = cells[name][:, None] - cells[name][centres]
        if data.variable(name).is_discrete:
            nearness -= np.where(differences == 0, 0, 1)
        else:
            in_ranges = differences / (np.ptp(cells[name]) or 1)
            nearness -= (in_ranges / (in_ranges.std() or 1)) ** 2 * n_states
    return np.asarray(nearness.argmax(axis=1))
