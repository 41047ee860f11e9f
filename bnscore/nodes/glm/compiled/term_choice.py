"""The pass of `RegressionFamily.with_best_terms`, as a list of steps that a kernel takes in turn.

A step chooses the term of a season or trend, of a parent, of its subject's mean, or of a pair.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from bnscore.core.context import SUBJECT
from bnscore.core.jit import helper, routine
from bnscore.data.variable import Kind
from bnscore.glm.terms.interaction import LEVEL, MAX_COLUMNS, Interaction
from bnscore.graph.annotations import TermChoice
from bnscore.nodes.glm.compiled.batch import MAX_SCREENED_PARENTS, NONE
from bnscore.nodes.glm.compiled.slots import CONSTANT, Slots, name_of, place
from bnscore.nodes.glm.design import Block, Design, TermTypes
from bnscore.nodes.glm.regression_family import MIN_ROWS_PER_COLUMN

MAX_STEPS = MAX_SCREENED_PARENTS * (MAX_SCREENED_PARENTS + 3)
OF_CONTEXT, OF_PARENT, OF_SUBJECT, OF_PAIR = range(4)


class Terms(NamedTuple):
    """All that a table offers, but for interactions. A *group* is a variable's line and the terms
    that may replace it. The groups of the context follow those of the variables."""

    group_starts: np.ndarray
    first_columns: np.ndarray  # [term], in the bank
    widths: np.ndarray
    levels: np.ndarray  # [term, column]
    log_priors: np.ndarray
    lines: np.ndarray  # [term]: the one on the same scale, by which its parent interacts
    subject_means: np.ndarray  # [term], or NONE
    contrasts: np.ndarray  # [variable]: the factor by which it widens an interaction; 0 for none

    @classmethod
    def of(cls, design: Design, types: TermTypes) -> tuple[Terms, list[TermChoice], list[Block]]:
        """With each term's choice, and the blocks whose columns make the bank."""
        table = design.table
        lines = [*map(design.line, table.names), *design.context_lines()]
        groups = [[line, *design.offers_beside(types, line.choice)] for line in lines]
        of_parents = list(itertools.chain(*groups[: len(table.names)]))
        scaled = [
            design.block(line.choice._replace(scales=block.choice.scales))
            for line, group in zip(lines, groups[: len(table.names)], strict=False)
            for block in group
        ]
        subject = TermChoice("", (SUBJECT,))
        means = [
            design.offers(types, (block.choice, subject)) if table.n_subjects else []
            for block in of_parents
        ]
        blocks = list(itertools.chain(*groups, scaled, *means))
        numbers = {block.choice: number for number, block in enumerate(blocks)}
        widest = {block.basis: block for block in sorted(blocks, key=lambda b: len(b.levels))}
        ends = np.cumsum([1, *(len(block.levels) for block in widest.values())])
        first_columns = dict(zip(widest, ends.tolist(), strict=False))
        widths = np.array([len(block.levels) for block in blocks])
        levels = np.zeros((len(blocks), widths.max()), int)
        for of_term, block in zip(levels, blocks, strict=True):
            of_term[: len(block.levels)] = block.levels
        contrasts = [len(v.states) - 1 if v.kind is Kind.LABEL else 1 for v in table.variables]
        terms = cls(
            group_starts=np.cumsum([0, *map(len, groups)]),
            first_columns=np.array([first_columns[block.basis] for block in blocks]),
            widths=widths,
            levels=levels,
            log_priors=np.array([block.term.log_prior for block in blocks]),
            lines=np.array([numbers[block.choice] for block in scaled]),
            subject_means=np.array([numbers[m[0].choice] if m else NONE for m in means]),
            contrasts=np.array(contrasts) * (Interaction in types),
        )
        return terms, [block.choice for block in blocks], list(widest.values())


class Choice(NamedTuple):
    """One child's settings, and the steps of the family in hand."""

    n_samples: float
    n_context: int  # the groups of it that the child heeds
    has_intercepts: bool
    constant_precision: float
    line_precision: float
    steps: np.ndarray  # [step, its kind and then a group, or one or two earlier steps]
    taken: np.ndarray  # [step]: a term, or NONE. For a pair, any other number is its interaction

    def terms_taken(self, choices: list[TermChoice]) -> list[TermChoice]:
        """Each parent's, and then any further ones. `choices` has that of each of the `Terms`."""
        steps = np.flatnonzero(self.taken != NONE).tolist()
        return [
            Interaction.of(*(choices[self.taken[own]] for own in self.steps[step, 1:]))
            if self.steps[step, 0] == OF_PAIR
            else choices[self.taken[step]]
            for step in sorted(steps, key=lambda step: self.steps[step, 0] != OF_PARENT)
        ]


@helper
def _add_step(choice: Choice, step: int, kind: int, first: int, second: int) -> int:
    choice.steps[step, 0], choice.steps[step, 1], choice.steps[step, 2] = kind, first, second
    choice.taken[step] = NONE
    return step + 1


@routine
def list_steps(terms: Terms, choice: Choice, parents: np.ndarray) -> int:
    """Start from a line for each parent. NONE ends `parents`."""
    n_steps = 0
    for group in range(choice.n_context):
        n_steps = _add_step(choice, n_steps, OF_CONTEXT, len(terms.contrasts) + group, NONE)
    for parent in parents:
        if parent != NONE:
            n_steps = _add_step(choice, n_steps, OF_PARENT, parent, NONE)
            choice.taken[n_steps - 1] = terms.group_starts[parent]
    start, stop = choice.n_context, n_steps
    for first in range(start, stop if choice.has_intercepts else start):
        n_steps = _add_step(choice, n_steps, OF_SUBJECT, first, NONE)
    for first in range(start, stop):
        for second in range(first + 1, stop):
            n_steps = _add_step(choice, n_steps, OF_PAIR, first, second)
    return n_steps


@helper
def offers_at(terms: Terms, choice: Choice, step: int, n_slots: int) -> tuple[int, int]:
    """A range of terms. `n_slots` are those of the best family so far."""
    kind, first, second = choice.steps[step, 0], choice.steps[step, 1], choice.steps[step, 2]
    if kind <= OF_PARENT:
        return terms.group_starts[first] + (kind == OF_PARENT), terms.group_starts[first + 1]
    if choice.n_samples < MIN_ROWS_PER_COLUMN * n_slots:
        return 0, 0
    if kind == OF_SUBJECT:
        mean = terms.subject_means[choice.taken[first]]
        return mean, mean + (mean != NONE)
    width = terms.contrasts[choice.steps[first, 1]] * terms.contrasts[choice.steps[second, 1]]
    return 0, int(0 < width <= MAX_COLUMNS)


@routine
def arrange(
    terms: Terms, choice: Choice, slots: Slots, n_steps: int, tried_step: int, tried: int
) -> tuple[int, int, float]:
    """Place the terms that were taken, but in place of one step's, and last, the one to be tried.

    Returns:
        The number of slots, that of the columns of level 0, and the terms' log prior.
    """
    place(slots, 0, CONSTANT, choice.constant_precision)
    n_slots, n_lines, log_prior = 1, 0, 0.0
    for turn in range(n_steps + 1):
        step, term = (turn, choice.taken[turn]) if turn < n_steps else (tried_step, tried)
        if term == NONE or turn == tried_step:
            continue
        is_pair = choice.steps[step, 0] == OF_PAIR
        first_factor, n_factors = CONSTANT, 1
        if is_pair:
            term = terms.lines[choice.taken[choice.steps[step, 1]]]
            other = terms.lines[choice.taken[choice.steps[step, 2]]]
            first_factor, n_factors = terms.first_columns[other], terms.widths[other]
        log_prior += terms.log_priors[term]
        for column in range(terms.widths[term]):
            level = LEVEL if is_pair else terms.levels[term, column]
            for factor in range(first_factor, first_factor + n_factors):
                name = name_of(terms.first_columns[term] + column, factor)
                place(slots, n_slots, name, choice.line_precision * (1 << 2 * level))
                n_slots += 1
                n_lines += level == 0
    return n_slots, n_lines, log_prior
