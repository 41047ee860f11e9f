"""Exact inference on many rows: plan once, and run the plan under any tables."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.jit import Kernel
from bnscore.core.phrases import option
from bnscore.data.joint_states import row_numbers
from bnscore.inference import elimination_kernels, sum_product
from bnscore.inference.elimination_kernels import (
    MAX_CELLS,
    NONE,
    UNOBSERVED,
    Steps,
    TableLayout,
    Workspace,
)
from bnscore.inference.elimination_order import elimination_order
from bnscore.inference.sum_product import Expectations
from bnscore.nodes.table.probability_table import Codes

# Work is in cells, and a step costs as much as so many besides its own.
CELLS_PER_STEP = 15
SMALL_JOB = 100_000  # is over in Python before Numba would have loaded
CELLS_PER_CALL = 2_000_000  # Ctrl-C waits for one call


PROBE = ""  # a variable that is added to ask of its parents; no other has this name


class TooLarge(BnscoreError):
    """Tables, or exact inference on them, would not fit in memory."""


class Inference:
    """Some rows under one graph. Its tables are one vector of cells, in the order of `families`.

    Args:
        families: each variable's parents, and last the variable itself.
        codes: may leave out a variable that no row observes.
        passes: about how often each row will be used.
    """

    def __init__(
        self,
        families: Mapping[str, Sequence[str]],
        sizes: Mapping[str, int],
        codes: Codes,
        n_rows: int,
        passes: float = 1,
    ) -> None:
        self._families, self._sizes, self.n_rows = families, sizes, n_rows
        unseen = np.full(n_rows, UNOBSERVED, np.int32)
        self._codes = {
            name: codes.get(name, unseen) if sizes[name] > 1 else np.zeros(n_rows, np.int32)
            for name in families
        }
        shares = {
            v: np.count_nonzero(own == UNOBSERVED) / max(1, n_rows)
            for v, own in self._codes.items()
        }
        open_sizes = {v: 1 + share * (sizes[v] - 1) for v, share in shares.items() if share}
        order = elimination_order(families.values(), open_sizes, n_rows * passes)
        self._order = list(dict.fromkeys([*families.keys() & {PROBE}, *order.names, *families]))
        per_row = order.n_cells + CELLS_PER_STEP * sum(shares.values()) + len(families) / 4
        self._is_small = per_row * n_rows * passes <= SMALL_JOB
        lengths = (math.prod(map(sizes.__getitem__, family)) for family in families.values())
        self.starts = np.cumsum([0, *lengths])
        self.layout, self.steps = self._lay_out(), Steps.for_variables(len(families))
        self.rows = np.stack([self._codes[name] for name in self._order], 1, dtype=np.int32)
        self._measure()

    def _lay_out(self) -> TableLayout:
        number = {name: at for at, name in enumerate(self._order)}
        width = max(map(len, self._families.values())) + 1
        members, strides = np.full((2, len(number), width), NONE)
        starts = np.empty(len(number), int)
        for (name, family), start in zip(self._families.items(), self.starts, strict=False):
            sizes = [self._sizes[member] for member in family]
            pairs = sorted((number[v], math.prod(sizes[k + 1 :])) for k, v in enumerate(family))
            own = number[name], slice(len(family))
            starts[number[name]], (members[own], strides[own]) = start, zip(*pairs, strict=True)
        holders, places = np.nonzero(members != NONE)
        held = members[holders, places]
        return TableLayout(
            np.array([self._sizes[name] for name in self._order]),
            starts,
            members,
            strides,
            holders[np.argsort(held, kind="stable")],
            np.append(0, np.bincount(held).cumsum()),
        )

    def _measure(self) -> None:
        """Work out the memory before any is taken."""
        self.needs, self.room = (
            np.zeros(self.n_rows, int),
            Workspace(np.empty(0), np.empty(0, np.int32)),
        )
        for part in self.parts():
            self.run(elimination_kernels.measure, self.rows[part], self.needs[part])
            if (self.needs[part] == NONE).any():
                raise TooLarge(
                    f"Exact inference here needs tables of more than {MAX_CELLS:,} cells, which "
                    "is the limit. A query can sample instead, with its standard error: "
                    f"{option('samples', 100_000)}. Or observe more variables, or learn the graph "
                    "with fewer parents."
                )
        most = self.needs.max(initial=0)
        self.room = Workspace(np.empty(most), np.empty(most, np.int32))

    def run(self, kernel: Kernel[..., None], *arguments: object) -> None:
        chosen = kernel.for_job(is_small=self._is_small and not kernel.is_loaded)
        chosen(self.layout, self.steps, self.room, *arguments)

    def parts(self, repeats: float = 1) -> list[slice]:
        """Runs of rows, each of which takes a moment."""
        calls = (self.needs + len(self._order)).cumsum() * repeats // CELLS_PER_CALL
        ends = [*np.flatnonzero(np.diff(calls, prepend=-1)).tolist(), self.n_rows]
        return list(itertools.starmap(slice, itertools.pairwise(ends)))

    def known_cells(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each family: which rows have no gap in it, and their cells."""
        for family, start in zip(self._families.values(), self.starts, strict=False):
            codes = [self._codes[member] for member in family]
            is_known = np.minimum.reduce(codes) >= 0
            places = row_numbers(codes, [self._sizes[member] for member in family], self.n_rows)
            yield is_known, start + places[is_known]

    def known_logs(self, logs: np.ndarray) -> np.ndarray:
        """ln p of each row's families without a gap. The other methods give the rest."""
        totals = np.zeros(self.n_rows)
        for is_known, cells in self.known_cells():
            totals[is_known] += logs[cells]
        return totals

    def expect(self, logs: np.ndarray, weights: np.ndarray) -> Expectations:
        """Each row's log probability, and the weighted sum of every family's posteriors."""
        found = Expectations(weights.astype(float), np.empty(self.n_rows), np.zeros(len(logs)))
        for part in self.parts():
            own = Expectations(found.weights[part], found.logs[part], found.counts)
            self.run(sum_product.expect, logs, self.rows[part], own)
        return found

    def probe(self, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's posterior of the family of `PROBE`, which is last, and its log probability."""
        by_row = np.empty((self.n_rows, self.starts[-1] - self.starts[-2]))
        totals, counts = np.empty(self.n_rows), np.zeros(len(logs))
        for part in self.parts():
            own = Expectations(np.empty(0), totals[part], counts)
            self.run(sum_product.probe, logs, self.rows[part], own, by_row[part])
        return by_row, totals

    def complete(
        self, logs: np.ndarray, random: np.random.Generator | None = None, n_copies: int = 1
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """So many draws of each row's gaps, and the row's log probability.

        Without `random`, the likeliest completion, and the log probability of that.
        """
        copies, totals = self.rows[:, None].repeat(n_copies, axis=1), np.empty(self.n_rows)
        for part in self.parts(n_copies):
            n_gaps = np.count_nonzero(copies[part] == UNOBSERVED)
            draws = np.empty(0) if random is None else random.random(n_gaps)
            self.run(sum_product.complete, logs, copies[part], draws, totals[part])
        columns = copies.reshape(-1, len(self._order)).T
        return dict(zip(self._order, columns, strict=True)), totals
