"""A filled table to start from, before there is a network to draw the gaps."""

from __future__ import annotations

import numpy as np

from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells
from bnscore.fit.missing.fillings import with_cells
from bnscore.graph.dag import DAG


def from_observed_values(data: Encoded, graph: DAG, random: np.random.Generator) -> Encoded:
    """Each gap takes a value from elsewhere in its column. Hidden states start as clusters."""
    cells = {name: column.copy() for name, column in data.cells().items()}
    for name, is_observed in zip(data.names, data.is_observed(), strict=True):
        if name not in data.hidden:
            weights = data.row_weights[is_observed]
            n_gaps = np.count_nonzero(~is_observed)
            values = cells[name][is_observed]
            cells[name][~is_observed] = random.choice(values, n_gaps, p=weights / weights.sum())
    for name in data.hidden:
        neighbours = [other for other in graph.markov_blanket(name) if other not in data.hidden]
        n_states = len(data.variable(name).states)
        cells[name] = _clusters(data, cells, sorted(neighbours), n_states, random)
    return with_cells(data, cells)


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
