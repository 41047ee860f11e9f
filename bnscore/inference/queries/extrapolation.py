"""Warnings about an answer that goes beyond the data that the network was fitted to."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import counted
from bnscore.data.joint_states import row_numbers
from bnscore.data.variable import Cells
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.inference.engine import Nodes, ancestral
from bnscore.inference.engine_choice import engine_for, is_sampling
from bnscore.inference.queries.requisite import requisite
from bnscore.inference.ranges import Ranges, is_far_outside
from bnscore.inference.sampling.sampling_engine import WeightedDraws
from bnscore.nodes.distribution import UnseenStates

REAL_WEIGHT = 0.2  # the probability of a node's unseen states from which they are worth a warning
DRAWS_PER_ROW = 500  # enough to tell that, where exact inference cannot
NUMBERS_PER_BATCH = 1 << 22


@dataclass(frozen=True)
class Question:
    """What is asked of a network, in each of some rows.

    Attributes:
        cells: what is observed or set by hand.
        targets: those that a row does not show are asked for in it.
        row_name: how to name a row to the user; None for a query, which has only one.
        is_sampled: whether the user has asked for draws in place of exact inference.
    """

    nodes: Nodes
    cells: Cells
    n_rows: int
    targets: Collection[str]
    row_name: Callable[[int], str] | None = None
    is_sampled: bool = False

    def answers(self, rows: np.ndarray) -> str:
        """The subject of a sentence on the answers in these rows."""
        if self.row_name is None:
            return "The answer"
        others = f", like that for {counted(len(rows) - 1, 'other row')}," if len(rows) > 1 else ""
        return f"The answer for {self.row_name(int(rows[0]))}{others}"


def warn_of_extrapolation(question: Question, ranges: Ranges) -> None:
    """Only what can sway the answer is spoken of."""
    cells = question.cells
    far = {name: is_far_outside(cells[name], *ranges[name]) for name in ranges if name in cells}
    far = {name: is_far for name, is_far in far.items() if is_far.any()}
    unseen = {name: node.unseen for name, node in question.nodes.items() if node.unseen}
    if not far and not unseen:
        return
    nowhere = np.zeros(question.n_rows, bool)
    is_observed = {
        name: node.variable.is_observed(cells[name]) if name in cells else nowhere
        for name, node in question.nodes.items()
    }
    is_target = {
        name: ~flags if name in question.targets else nowhere for name, flags in is_observed.items()
    }
    matters = requisite(question.nodes, is_observed, is_target)
    for name, is_far in far.items():
        rows = np.flatnonzero(is_far & matters.observations[name])
        if len(rows):
            low, high = ranges[name]
            warn(
                f"{question.answers(rows)} rests on a value far outside the data: {name!r} is "
                f"{cells[name][rows[0]]:.10g}, and was seen from {low:.10g} to {high:.10g}. Check "
                "its units, and that it is no code for a missing value."
            )
    for name, states in unseen.items():
        rows = np.flatnonzero(matters.distributions[name])
        if len(rows) and _warn_of_unseen(question, name, states, rows):
            return  # each further table would cost a pass of inference


def _warn_of_unseen(question: Question, name: str, unseen: UnseenStates, rows: np.ndarray) -> bool:
    """Say so if the node's unseen states carry real weight in any of the rows."""
    size = max(1, NUMBERS_PER_BATCH // len(unseen.is_unseen))
    leaning = []
    example = None
    for batch in np.split(rows, range(size, len(rows), size)):
        weights = _unseen_weights(question, unseen, batch)
        leans = weights.sum(axis=1) >= REAL_WEIGHT
        leaning.append(batch[leans])
        if example is None and leans.any():
            example = unseen.described(int(weights[leans.argmax()].argmax()))
    if example is None:
        return False
    rows = np.concatenate(leaning)
    there = f" where {example}" if example else ""
    warn(
        f"{question.answers(rows)} leans on the distribution of {name!r}{there}, which no row of "
        "the data shows. That part comes from the prior alone: it needs such rows, or a graph "
        "with fewer parents."
    )
    return True


def _unseen_weights(question: Question, unseen: UnseenStates, rows: np.ndarray) -> np.ndarray:
    """[row, joint state of the factors]: its probability if it is unseen, and otherwise 0."""
    is_possible = np.tile(unseen.is_unseen, len(rows)).reshape(len(rows), *unseen.sizes)
    has_gap = np.zeros(len(rows), bool)
    for axis, factor in enumerate(unseen.factors, 1):
        if factor.name not in question.cells:
            has_gap[:] = True
            continue
        codes = question.cells[factor.name][rows]
        is_observed = factor.is_observed(codes)
        has_gap |= ~is_observed
        is_other = np.arange(len(factor.states)) != codes[:, None]
        np.moveaxis(is_possible, axis, 1)[is_other & is_observed[:, None]] = False
    weights = is_possible.reshape(len(rows), -1).astype(float)
    is_open = has_gap & weights.any(axis=1)  # only these rows need inference
    if is_open.any():
        weights[is_open] *= _posteriors(question, unseen, rows[is_open])
    return weights


def _posteriors(question: Question, unseen: UnseenStates, rows: np.ndarray) -> np.ndarray:
    """[row, joint state of the factors], exactly if that can be done."""
    factors = tuple(factor.name for factor in unseen.factors)
    cells = {name: column[rows] for name, column in question.cells.items()}
    shown = [name for name in cells if question.nodes[name].variable.is_observed(cells[name]).any()]
    nodes = ancestral(question.nodes, [*factors, *shown])
    cells = {name: cells[name] for name in shown}
    engine = engine_for(nodes)
    if not question.is_sampled and not is_sampling(engine):
        with contextlib.suppress(TooLarge):
            return engine.posteriors(cells, len(rows), factors)[0]

    random = np.random.default_rng(0)
    posteriors = np.zeros((len(rows), len(unseen.is_unseen)))
    size = max(1, NUMBERS_PER_BATCH // (DRAWS_PER_ROW * len(nodes)))
    for batch in np.split(np.arange(len(rows)), range(size, len(rows), size)):
        in_batch = {name: column[batch] for name, column in cells.items()}
        draws = WeightedDraws.of(nodes, in_batch, len(batch), DRAWS_PER_ROW, random)
        codes = [draws.cells[name] for name in factors]
        states = row_numbers(codes, unseen.sizes, DRAWS_PER_ROW)
        np.add.at(posteriors, (batch[:, None], states), draws.weights)
    return posteriors
