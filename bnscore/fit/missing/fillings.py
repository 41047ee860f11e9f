"""`Fillings`: a table's rows in several copies, whose gaps are drawn again and again."""

from __future__ import annotations

import numpy as np
import scipy

from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells
from bnscore.inference.engine import Nodes
from bnscore.inference.sampling.gibbs_sampler import GibbsSampler
from bnscore.inference.sampling.row_gaps import every_state, log_densities_in

MAX_CELLS = 2_000_000  # in all the copies, unless the table itself has more
NEGLIGIBLE_SHARE = 1e-9  # of a row, in one hidden state


def copies_of_rows(data: Encoded, copies: int) -> tuple[np.ndarray, float]:
    """How many each row gets, as far as there is room; and the mean for one with gaps."""
    is_drawn = [name not in data.hidden[:1] for name in data.names]
    has_gap = ~data.is_observed()[is_drawn].all(axis=0)
    observations = data.row_weights.clip(1)
    room = MAX_CELLS / len(data.names) / max(1, observations[has_gap].sum())
    counts = np.where(has_gap, np.ceil(observations * min(copies, room)), 1).astype(int)
    return counts, counts[has_gap].sum() / observations[has_gap].sum() if has_gap.any() else 1


class Fillings:
    """A row's copies share its weight, and each has a chain of its own.

    One hidden variable is not drawn, but takes every state in proportion to its probability. So a
    mixture without other gaps has an exact E step.

    Attributes:
        rows: the copies, with their gaps.
        copies: how many an observation with gaps has, on average.
    """

    def __init__(
        self,
        data: Encoded,
        nodes: Nodes,
        copies: int,
        random: np.random.Generator,
        earlier: Fillings | None = None,
    ) -> None:
        """The chains go on from those of any `earlier` fillings of the same table."""
        self._summed = data.hidden[:1]
        counts, self.copies = copies_of_rows(data, copies)
        numbers = np.arange(data.n_rows).repeat(counts)
        self.rows = data.take(numbers, (data.row_weights / counts)[numbers])
        is_set = {name: ~self.rows.is_left_alone(name) for name in data.partly_counted}
        self._counts, self._firsts = counts, counts.cumsum() - counts
        start = earlier.cells_of(numbers) if earlier else None
        self.sampler = GibbsSampler(nodes, self.rows.cells(), random, is_set, start)

    def cells_of(self, numbers: np.ndarray, turn: int = 0) -> Cells:
        """For each of the table's rows that is named, one of its copies, as it now stands."""
        places = self._firsts[numbers] + (np.arange(len(numbers)) + turn) % self._counts[numbers]
        return {name: column[places] for name, column in self.sampler.cells.items()}

    def leanings_of(self, numbers: np.ndarray) -> dict[str, np.ndarray]:
        """Those of the sampler, as a mean over each row's copies."""
        return {
            name: (np.add.reduceat(leanings, self._firsts) / self._counts[:, None])[numbers]
            for name, leanings in self.sampler.leanings.items()
        }

    def draw(self, nodes: Nodes) -> Encoded:
        self.sampler.sweep(nodes)
        filled = self.rows.with_cells(self.sampler.cells)
        for name in self._summed:
            filled = self._in_every_state(filled, nodes, name)
        return filled

    def _in_every_state(self, filled: Encoded, nodes: Nodes, name: str) -> Encoded:
        rows = np.arange(filled.n_rows)
        trials = every_state(nodes[name], rows)
        logs = np.zeros(trials[name].shape)
        for child, node in nodes.items():
            if name in (child, *node.parents):
                of_child = log_densities_in(node, self.sampler.cells, rows, trials)
                logs += np.where(self.sampler.gaps.is_set[child][:, None], 0, of_child)
        shares = scipy.special.softmax(logs, axis=1)
        numbers, codes = np.nonzero(shares > NEGLIGIBLE_SHARE)
        spread = filled.take(numbers, filled.row_weights[numbers] * shares[numbers, codes])
        spread.codes[spread.index[name]] = codes
        return spread
