"""Exact inference on many rows of discrete variables.

The order of elimination and the memory depend only on the graph and on where the gaps are. So they
are worked out once, and the kernels are then run under any tables, as EM needs.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.jit import Kernel
from bnscore.core.phrases import option
from bnscore.data.joint_states import row_numbers
from bnscore.data.variable import UNOBSERVED, Cells
from bnscore.inference.elimination import sum_product
from bnscore.inference.elimination.elimination_order import elimination_order
from bnscore.inference.elimination.elimination_steps import (
    MAX_CELLS,
    NONE,
    CellLayout,
    Steps,
    StepWorkspace,
    measure_rows,
)
from bnscore.inference.elimination.sum_product import Expectations

# Work is counted in cells.
CELLS_PER_STEP = 15  # the overhead of one step
SMALL_JOB = 100_000  # this much work is over in Python before Numba would have loaded
CELLS_PER_CALL = 2_000_000  # Ctrl-C waits for one call of a kernel

PROBE = ""  # the name of a child that is added to get its parents' joint posterior


class TooLarge(BnscoreError):
    """Tables, or exact inference on them, would not fit in memory."""


class EliminationPlan:
    """Variable elimination, planned for some rows under one graph.

    The methods take `logs`: all the tables' log probabilities as one vector of cells, in the order
    of `families`.

    Args:
        families: each variable's parents, and last the variable itself.
        codes: may leave out a variable that no row observes.
        passes: about how often each row will be used.

    Attributes:
        starts: each table's first cell, and then the number of cells.
        rows: the codes as [row, variable], with the variables in the order of elimination.
        workspace_sizes: the size of the workspace that each row needs.
    """

    def __init__(
        self,
        families: Mapping[str, Sequence[str]],
        sizes: Mapping[str, int],
        codes: Cells,
        n_rows: int,
        passes: float = 1,
    ) -> None:
        self._families = families
        self._sizes = sizes
        self.n_rows = n_rows
        self._codes = self._codes_of_all(codes)
        self._order, work_per_row = self._choose_order(passes)
        self._is_small = work_per_row * n_rows * passes <= SMALL_JOB

        lengths = (math.prod(sizes[member] for member in family) for family in families.values())
        self.starts = np.cumsum([0, *lengths])
        self.layout = self._lay_out()
        self.steps = Steps.for_variables(len(families))
        self.rows = np.stack([self._codes[name] for name in self._order], axis=1, dtype=np.int32)

        # The memory is measured before any is taken.
        self.workspace = StepWorkspace.of_size(0)
        self.workspace_sizes = np.zeros(n_rows, int)
        self._measure_rows()
        self.workspace = StepWorkspace.of_size(self.workspace_sizes.max(initial=0))

    def _codes_of_all(self, codes: Cells) -> dict[str, np.ndarray]:
        """Every variable's codes. A variable with one state counts as observed."""
        unobserved = np.full(self.n_rows, UNOBSERVED, np.int32)
        first_state = np.zeros(self.n_rows, np.int32)
        return {
            name: codes.get(name, unobserved) if self._sizes[name] > 1 else first_state
            for name in self._families
        }

    def _choose_order(self, passes: float) -> tuple[list[str], float]:
        """All the variables in the order of elimination, and the work of a typical row."""
        gap_shares = {
            name: np.count_nonzero(column == UNOBSERVED) / max(1, self.n_rows)
            for name, column in self._codes.items()
        }
        mean_sizes = {
            name: 1 + share * (self._sizes[name] - 1) for name, share in gap_shares.items() if share
        }
        order = elimination_order(self._families.values(), mean_sizes, self.n_rows * passes)
        first = [PROBE] if PROBE in self._families else []
        names = list(dict.fromkeys([*first, *order.names, *self._families]))
        work = order.n_cells + CELLS_PER_STEP * sum(gap_shares.values()) + len(names) / 4
        return names, work

    def _lay_out(self) -> CellLayout:
        number = {name: place for place, name in enumerate(self._order)}
        width = max(map(len, self._families.values())) + 1
        members, strides = np.full((2, len(number), width), NONE)
        starts = np.empty(len(number), int)
        for (name, family), start in zip(self._families.items(), self.starts, strict=False):
            child = number[name]
            starts[child] = start
            sizes = [self._sizes[member] for member in family]
            axes = sorted((number[v], math.prod(sizes[k + 1 :])) for k, v in enumerate(family))
            for place, (member, stride) in enumerate(axes):
                members[child, place] = member
                strides[child, place] = stride
        families, places = np.nonzero(members != NONE)
        variables = members[families, places]
        return CellLayout(
            sizes=np.array([self._sizes[name] for name in self._order]),
            starts=starts,
            members=members,
            strides=strides,
            families_of=families[np.argsort(variables, kind="stable")],
            families_of_starts=np.append(0, np.bincount(variables).cumsum()),
        )

    def _measure_rows(self) -> None:
        """Fill `workspace_sizes`, and refuse a row that needs too much."""
        for part in self.parts():
            self.run(measure_rows, self.rows[part], self.workspace_sizes[part])
            if (self.workspace_sizes[part] == NONE).any():
                raise TooLarge(
                    f"Exact inference here needs tables of more than {MAX_CELLS:,} cells, which "
                    "is the limit. A query can sample instead, with its standard error: "
                    f"{option('samples', 100_000)}. Or observe more variables, or learn the graph "
                    "with fewer parents."
                )

    def run(self, kernel: Kernel[..., None], *arguments: object) -> None:
        """Call a kernel whose first arguments are the layout, the steps and the workspace."""
        function = kernel.for_job(is_small=self._is_small and not kernel.is_loaded)
        function(self.layout, self.steps, self.workspace, *arguments)

    def parts(self, repeats: float = 1) -> list[slice]:
        """Slices of the rows that are each one call's work, if a row is used `repeats` times."""
        work_so_far = (self.workspace_sizes + len(self._order)).cumsum() * repeats
        call_of_row = work_so_far // CELLS_PER_CALL
        starts = np.flatnonzero(np.diff(call_of_row, prepend=-1)).tolist()
        return [slice(start, end) for start, end in itertools.pairwise([*starts, self.n_rows])]

    def known_cells(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each family: which rows have no gap in it, and the cells that those rows fall in."""
        for family, start in zip(self._families.values(), self.starts, strict=False):
            codes = [self._codes[member] for member in family]
            is_known = np.minimum.reduce(codes) >= 0
            places = row_numbers(codes, [self._sizes[member] for member in family], self.n_rows)
            yield is_known, start + places[is_known]

    def known_logs(self, logs: np.ndarray) -> np.ndarray:
        """ln p of each row's families without a gap. The other methods leave these terms out."""
        totals = np.zeros(self.n_rows)
        for is_known, cells in self.known_cells():
            totals[is_known] += logs[cells]
        return totals

    def expect(self, logs: np.ndarray, weights: np.ndarray) -> Expectations:
        """Each row's log probability, and the weighted sum of every family's posteriors."""
        result = Expectations(weights.astype(float), np.empty(self.n_rows), np.zeros(len(logs)))
        for part in self.parts():
            out = Expectations(result.weights[part], result.logs[part], result.counts)
            self.run(sum_product.expect, logs, self.rows[part], out)
        return result

    def probe(self, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's posterior of the family of `PROBE`, which is last, and its log probability."""
        posteriors = np.empty((self.n_rows, self.starts[-1] - self.starts[-2]))
        totals = np.empty(self.n_rows)
        counts = np.zeros(len(logs))
        for part in self.parts():
            out = Expectations(weights=np.empty(0), logs=totals[part], counts=counts)
            self.run(sum_product.probe, logs, self.rows[part], out, posteriors[part])
        return posteriors, totals

    def complete(
        self, logs: np.ndarray, random: np.random.Generator | None = None, n_copies: int = 1
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """`n_copies` of each row with their gaps drawn, and each row's log probability.

        Without `random`, the most probable completion, and the log probability of that.
        """
        copies = self.rows[:, None].repeat(n_copies, axis=1)
        totals = np.empty(self.n_rows)
        for part in self.parts(n_copies):
            n_gaps = np.count_nonzero(copies[part] == UNOBSERVED)
            uniforms = np.empty(0) if random is None else random.random(n_gaps)
            self.run(sum_product.complete, logs, copies[part], uniforms, totals[part])
        columns = copies.reshape(-1, len(self._order)).T
        return dict(zip(self._order, columns, strict=True)), totals
