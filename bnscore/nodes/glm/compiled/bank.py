"""`Bank`: a design laid out for the kernels, which it hands the families of one child."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from bnscore.core.context import SUBJECT
from bnscore.core.jit import Kernel
from bnscore.data.shapes import log_prior_of
from bnscore.glm.intercepts import Spreads
from bnscore.glm.likelihoods.hazard import ProportionalHazards
from bnscore.glm.likelihoods.negative_binomial import NegativeBinomial
from bnscore.glm.likelihoods.ordinal import Ordinal
from bnscore.glm.likelihoods.sinh_arcsinh import SinhArcsinh
from bnscore.glm.likelihoods.softmax import OfStates, Softmax
from bnscore.glm.terms.interaction import Interaction
from bnscore.glm.terms.subject_mean import SubjectMean
from bnscore.graph.annotations import TermChoice
from bnscore.nodes.criterion import Criterion, Method
from bnscore.nodes.gaussian.gaussian_scores import score_coefficients, strength_of
from bnscore.nodes.glm.compiled import derivatives
from bnscore.nodes.glm.compiled.batch import MAX_SCREENED_PARENTS, NONE, Batch, as_batch
from bnscore.nodes.glm.compiled.derivatives import MAX_STATES, GeneralisedChild, Rows
from bnscore.nodes.glm.compiled.generalised_scores import (
    Best,
    Labels,
    Workspace,
    score_generalised_families,
    score_mixed_families,
)
from bnscore.nodes.glm.compiled.intercepts import Subjects
from bnscore.nodes.glm.compiled.newton import Climb
from bnscore.nodes.glm.compiled.normal_scores import NormalChild, score_normal_families
from bnscore.nodes.glm.compiled.slots import MAX_SLOTS, Slots
from bnscore.nodes.glm.compiled.term_choice import MAX_STEPS, Choice, Terms
from bnscore.nodes.glm.design import Design, TermTypes
from bnscore.nodes.glm.generalised_family import FLAT, WEIGHT_SD, GeneralisedFamily
from bnscore.nodes.glm.mixed_families import SubjectlessFamily
from bnscore.nodes.glm.normal_family import NormalFamily
from bnscore.scorer.parent_lists import padded

MAX_NUMBERS = 25_000_000
NORMAL_CACHE = 1 << 17  # products, which serve all the children with the same rows
GENERALISED_CACHE = 1 << 12  # which serve until the next fit
CELLS_PER_ROW = 4  # a family with more has few rows to merge
MAX_COUNT = 1e5  # beyond it, differences of ln Γ lose digits
MAX_MEASUREMENT = 1e100  # in standard units; its square must not overflow

_CODES = {
    Softmax: derivatives.SOFTMAX,
    Ordinal: derivatives.ORDINAL,
    NegativeBinomial: derivatives.NEGATIVE_BINOMIAL,
    SinhArcsinh: derivatives.SINH_ARCSINH,
    ProportionalHazards: derivatives.HAZARDS,
}


class Bank:
    def __init__(
        self,
        design: Design,
        terms: Terms,
        choices: list[TermChoice],
        columns: np.ndarray,
        has_terms: bool,
    ) -> None:
        self._terms = terms
        self._choices = choices
        self._columns = columns
        self._has_terms = has_terms
        self._codes = np.ascontiguousarray(design.table.codes, np.int32)
        self._sizes = np.array([len(variable.states) for variable in design.table.variables])
        self._n_cells = 0 if design.table.context else CELLS_PER_ROW * design.table.n_rows
        self._numbers: dict[Hashable, int] = defaultdict(itertools.count(1).__next__)
        self._idle: dict[Hashable, list[Any]] = defaultdict(list)

    @classmethod
    def of(cls, design: Design, types: TermTypes) -> Bank | None:
        """None if the table is too long, or has a term of two parents that no kernel knows."""
        if types not in design.banks:
            design.banks[types] = None
            if all(kind.n_parents == 1 or kind in (Interaction, SubjectMean) for kind in types):
                terms, choices, blocks = Terms.of(design, types)
                if sum(len(block.levels) for block in blocks) * design.table.n_rows <= MAX_NUMBERS:
                    columns = design.columns(blocks, slice(None))
                    design.banks[types] = cls(design, terms, choices, columns, bool(types))
        return design.banks[types]

    def normal(self, roots: Sequence[NormalFamily], criterion: Criterion) -> Batch | None:
        """`roots` has the child without parents, on each of its scales."""
        first, strength = roots[0], strength_of(criterion.prior)
        design, m, weights = first.design, first.n_samples, first.gram.roots**2
        if not m or not is_evidence(criterion):
            return None
        n_lines = np.arange(MAX_SLOTS)
        constants, _, powers = score_coefficients(criterion.method, np.array(m), n_lines, strength)
        subjects, shrinkages, of_spreads = np.zeros(0, int), np.zeros((1, 0)), np.zeros(1)
        if design.has_intercepts(first.child_number):
            subjects, spreads = design.table.context[SUBJECT], Spreads.of(design.table.n_subjects)
            variances = spreads.values[:, None] ** 2
            widenings = 1 + variances * np.bincount(subjects, weights)
            shrinkages = variances / widenings
            of_spreads = spreads.log_priors - np.log(widenings).sum(axis=1) / 2
        child = NormalChild(
            number=self._numbers[object()],
            weighting=self._numbers[id(first.gram)],
            constants=constants - n_lines * math.log(strength / 2) / 2 + math.log(m + strength) / 2,
            powers=powers,
            of_scales=np.array([_of_scale(root) for root in roots]),
            of_spreads=of_spreads,
        )
        own_rows = {
            "targets": np.array([root.target_column() for root in roots]),
            "weights": weights,
            "subjects": subjects.astype(int),
            "shrinkages": shrinkages,
        }
        new_choice = self._choice_for(first, strength, strength / 2)
        new_slots = functools.partial(Slots.allocate, self._columns, shrinkages, NORMAL_CACHE)
        score = score_normal_families.fixed_by_first_call()

        def run(parents: np.ndarray, scores: np.ndarray) -> None:
            with self._borrowed(shrinkages.shape, new_slots) as slots:
                score(self._terms, new_choice(), slots._replace(**own_rows), child, parents, scores)

        return as_batch(run)

    def generalised(self, root: GeneralisedFamily, criterion: Criterion) -> Batch | None:
        """`root` is the child without parents."""
        run = self._generalised_run(root, criterion)
        return run and as_batch(run, MAX_SCREENED_PARENTS)

    def best_terms(
        self, root: GeneralisedFamily, parents: Sequence[int], criterion: Criterion
    ) -> list[TermChoice] | None:
        """Those that `with_best_terms` would take, each parent's first; None if no kernel can."""
        run, score = self._generalised_run(root, criterion), np.empty(1)
        if run is None or len(parents) > MAX_SCREENED_PARENTS:
            return None
        choice = run(padded([parents]), score)
        return None if np.isnan(score[0]) else choice.terms_taken(self._choices)

    def _generalised_run(
        self, root: GeneralisedFamily, criterion: Criterion
    ) -> Callable[[np.ndarray, np.ndarray], Choice] | None:
        """It returns what was chosen for the last family."""
        child = _generalised_child(root) if is_evidence(criterion) else None
        if child is None:
            return None
        new_choice = self._choice_for(root, FLAT, WEIGHT_SD**-2)
        kind: Hashable = GeneralisedChild
        kernel: Kernel[..., None] = score_generalised_families
        if isinstance(root, SubjectlessFamily):
            kind = (root.design.table.rows_key(root.child_number), child.width, Subjects)
            kernel = score_mixed_families
        score = kernel.fixed_by_first_call()

        def run(parents: np.ndarray, scores: np.ndarray) -> Choice:
            with self._borrowed(kind, lambda: self._new_buffers(root)) as (slots, *others):
                score(self._terms, choice := new_choice(), slots, child, *others, parents, scores)
            return choice

        return run

    def _new_buffers(self, root: GeneralisedFamily) -> tuple[object, ...]:
        n_rows = self._columns.shape[1]
        cells, places = np.zeros(n_rows, np.int32), np.zeros(self._n_cells, np.int32)
        labels = Labels(self._codes, self._sizes, cells, places)
        space = Workspace(labels, Rows.allocate(n_rows), Climb.allocate(), Best.allocate(n_rows))
        if not isinstance(root, SubjectlessFamily):
            return Slots.allocate(self._columns, np.zeros((1, 0)), GENERALISED_CACHE), space
        subjects = Subjects.allocate(
            np.asarray(root.rows[0].numbers), root.subjects, root.likelihood
        )
        slots = Slots.allocate(
            self._columns, np.zeros((1, len(subjects.doubts))), GENERALISED_CACHE
        )
        return slots._replace(subjects=root.subjects), space, subjects

    def _choice_for(
        self, root: NormalFamily | GeneralisedFamily, of_constant: float, of_line: float
    ) -> Callable[[], Choice]:
        design, child = root.design, root.child_number
        has_context = self._has_terms and design.table.shapes
        n_context = len(design.context_lines(child)) if has_context else 0
        settings = (float(root.n_samples), n_context, bool(design.has_intercepts(child)))
        precisions = (float(of_constant), float(of_line))
        return lambda: Choice(
            *settings, *precisions, np.empty((MAX_STEPS, 3), int), np.full(MAX_STEPS, NONE)
        )

    @contextlib.contextmanager
    def _borrowed(self, kind: Hashable, allocate: Callable[[], Any]) -> Iterator[Any]:
        """Buffers that no other thread is using."""
        try:
            buffers = self._idle[kind].pop()
        except IndexError:
            buffers = allocate()
        yield buffers
        self._idle[kind].append(buffers)


def is_evidence(criterion: Criterion) -> bool:
    is_free = not criterion.fixed_price and not criterion.price_per_log
    return is_free and criterion.method in (Method.EXACT, Method.LAPLACE_MAP)


def _of_scale(root: NormalFamily) -> float:
    scale, m = root.variable.scale, root.n_samples
    of_slopes = root.design.table.log_slope_sum(root.child, scale)
    return of_slopes + log_prior_of(scale, m) - m * math.log(root.target.scale)


def _generalised_child(root: GeneralisedFamily) -> GeneralisedChild | None:
    """None if no kernel serves it."""
    likelihood, start = root.likelihood, root.start
    if type(likelihood) not in _CODES or not root.n_samples:
        return None
    y, weights = root.y.astype(float), root.design.weights_for(root.child_number)
    counts: np.ndarray
    contrasts, values, counts, constant = np.zeros((0, 0)), np.zeros(0), np.zeros(0), 0.0
    if isinstance(likelihood, OfStates):
        contrasts, counts = likelihood.contrasts, np.bincount(root.y, weights, likelihood.r)
        is_served = 1 < likelihood.r <= MAX_STATES
    elif isinstance(likelihood, SinhArcsinh):
        y = (y - likelihood.centre) / likelihood.unit
        constant = -root.n_samples * math.log(likelihood.unit)
        is_served = np.abs(y).max() <= MAX_MEASUREMENT
    elif isinstance(likelihood, ProportionalHazards):
        values, counts = np.append(likelihood.starts, np.inf), likelihood.events(y, weights)
        y, constant = y / likelihood.unit, -counts.sum() * math.log(likelihood.unit)
        is_served = likelihood.n_others < 2 * MAX_STATES  # the room in `Rows.slopes`
    else:
        values, places = np.unique(y, return_inverse=True)
        counts = np.bincount(places, weights)
        is_served = values[-1] <= MAX_COUNT
    width = likelihood.width
    has_constant = not isinstance(likelihood, Ordinal | ProportionalHazards)
    start = np.roll(start, -width) if has_constant else np.append(start, 0.0)
    settings = (_CODES[type(likelihood)], len(start) - width, width, has_constant, float(constant))
    arrays = map(np.array, (start, y, weights, contrasts, values, counts))
    return GeneralisedChild(*settings, *arrays) if is_served else None
