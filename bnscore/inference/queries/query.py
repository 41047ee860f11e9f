"""`Query`: a network with some variables observed and some set by hand, and what follows."""

from __future__ import annotations

import math

import numpy as np

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing, option
from bnscore.data.bins import Cuts
from bnscore.data.variable import Kind
from bnscore.evidence.predictive import Predictive
from bnscore.inference.engine import Nodes, Targets, ancestral
from bnscore.inference.engine_choice import engine_for, is_sampling
from bnscore.inference.queries.conditions import Assignment as Assignment
from bnscore.inference.queries.conditions import Conditions, read_do, read_given
from bnscore.inference.queries.interventions import held_at, set_at_random
from bnscore.inference.queries.soft_evidence import SEEN, StateWeights, ValueRange
from bnscore.inference.sampling.sampling_engine import (
    CELLS_PER_BATCH,
    DRAWS_PER_ROW,
    MIN_EFFECTIVE_SAMPLES,
    WeightedDraws,
    likeliest_among,
)
from bnscore.nodes.scaled_node import on_model_scale

DEFAULT_SAMPLES = 100_000  # for a query that has no exact engine
MAX_TRIED_CELLS = 200_000_000  # in the search for rows that lie in some ranges


class Query:
    """In `nodes`, the variables of `do` are set, and each piece of soft evidence has its witness.

    `known` holds the one cell of each node that is observed or held.
    """

    def __init__(self, nodes: Nodes, cuts: Cuts, given: Assignment, do: Assignment) -> None:
        self.given = read_given(nodes, cuts, given)
        self.do = read_do(nodes, cuts, do)
        both = set(self.given.names) & set(self.do.names)
        if both:
            raise BnscoreError(f"{listing(sorted(both))} is in both given and do. Choose one.")
        self.nodes = dict(nodes)
        for name, cell in self.do.cells.items():
            self.nodes[name] = held_at(nodes[name].variable, cell.item())
        for name, policy in self.do.soft.items():
            assert isinstance(policy, StateWeights)
            self.nodes[name] = set_at_random(policy.variable, policy.weights)
        self._observed = dict(self.given.cells)
        self._ranges: dict[str, ValueRange] = {}  # by the names of their witnesses
        for name, evidence in sorted(self.given.soft.items()):
            witness = f"evidence on {name}"
            while witness in self.nodes:
                witness += "_"
            self.nodes[witness] = evidence.witness(witness)
            self._observed[witness] = np.array([SEEN], np.int32)
            if isinstance(evidence, ValueRange):
                self._ranges[witness] = evidence
        self.known = self._observed | self.do.cells
        self._engine = engine_for(self.nodes)

    @property
    def is_exact(self) -> bool:
        """Whether the network has an exact engine, and no range rules that out."""
        return not is_sampling(self._engine)

    def joint(self, targets: Targets) -> np.ndarray:
        """The targets' probabilities, flat, with the last target varying fastest."""
        probabilities, logs = self._engine.posteriors(self.known, 1, targets)
        self._check_possible(logs)
        return np.asarray(probabilities[0])

    def measurement(self, target: str) -> Predictive:
        predictive, logs = self._engine.predictive(self.known, 1, target)
        self._check_possible(logs)
        return predictive

    def estimate(
        self, targets: Targets, n: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `joint`, by likelihood weighting, with standard errors."""
        return self._weighted_draws(targets, n, random).frequencies(self.nodes, targets)

    def estimate_measurement(self, target: str, n: int, random: np.random.Generator) -> Predictive:
        """As `measurement`, likewise."""
        draws = self._weighted_draws((target,), n, random)
        if self._ranges:  # an average over graphs would otherwise keep millions that do not count
            draws = draws.without_weightless()
        predictive = draws.predictive(self.nodes, target, self.known)
        own = self.given.soft.get(target)
        if isinstance(own, ValueRange) and not own.variable.follow_up:
            return own.confine(predictive)
        return predictive

    def _weighted_draws(
        self, targets: Targets, n: int, random: np.random.Generator
    ) -> WeightedDraws:
        nodes = ancestral(self.nodes, [*targets, *self._observed])
        draws = WeightedDraws.of(nodes, self._observed, 1, n, random)
        if draws.log_weights.max() == -np.inf:
            raise BnscoreError(
                f"None of {n:,} samples fits {self._evidence()}, which may be impossible."
            )
        effective_size = draws.effective_size.item()
        if effective_size < MIN_EFFECTIVE_SAMPLES:
            why = f"The evidence is too unlikely for {n:,} samples. " if self._observed else ""
            warn(
                f"{why}Weighted by the evidence, the samples count as only {effective_size:.0f}. "
                "The answer and its standard error are both unreliable. Draw more, with "
                f"{option('samples')}."
            )
        return draws

    def likeliest(self) -> dict[str, str | float]:
        if self._can_draw_by_rejection:
            filled = self._likeliest_in_ranges()
        else:
            filled, logs = self._engine.completions(self.known, 1)
            self._check_possible(logs)
        others = sorted(filled.keys() - self.known.keys())
        return {name: self._value(name, filled[name]) for name in others}

    def _likeliest_in_ranges(self) -> dict[str, np.ndarray]:
        """As the sampling engine finds it, but from draws that all fit, however rare a range."""
        draws = self._draw_by_rejection(DRAWS_PER_ROW, np.random.default_rng(0))
        variables = {name: self.nodes[name].variable for name in draws}
        modelled = {name: v.to_model_scale(draws[name])[None] for name, v in variables.items()}
        best = likeliest_among({name: on_model_scale(self.nodes[name]) for name in draws}, modelled)
        return {name: v.to_user_units(best[name]) for name, v in variables.items()}

    def probability_of(self, rest: Conditions) -> tuple[float, float | None]:
        """The probability or density of a state of all that is not known.

        Its Monte Carlo error follows if the probability of some range had to be sampled.
        """
        (log_joint,) = self._engine.posteriors(self.known | rest.cells, 1, ())[1]
        if not self._ranges:
            (log_evidence,) = self._engine.posteriors(self.known, 1, ())[1]
            return math.exp(log_joint - log_evidence), None
        draws = self._weighted_draws((), DEFAULT_SAMPLES, np.random.default_rng(0))
        probability = math.exp(log_joint - draws.log_evidence.item())
        relative_variance = max(0, 1 / draws.effective_size.item() - 1 / DEFAULT_SAMPLES)
        return probability, probability * math.sqrt(relative_variance)

    def draw(self, n: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        if n and self._can_draw_by_rejection:
            return self._draw_by_rejection(n, random)
        return self._draw(self.nodes, n, random)

    def _draw(self, nodes: Nodes, n: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        """The engine draws the evidence's ancestors. The rest follow from their parents alone."""
        cells: dict[str, np.ndarray] = {}
        above_evidence = ancestral(nodes, self._observed)
        if above_evidence and n:
            cells, logs = engine_for(above_evidence).completions(self.known, 1, random, n)
            self._check_possible(logs)
        for name, node in nodes.items():
            if name not in cells:
                cells[name] = node.draw(n, cells, random)
        return cells

    @property
    def _without_ranges(self) -> Nodes:
        return {name: node for name, node in self.nodes.items() if name not in self._ranges}

    @property
    def _can_draw_by_rejection(self) -> bool:
        """Whether there are ranges, and rows can be drawn exactly under all the other evidence."""
        if not self._ranges:
            return False
        return not is_sampling(engine_for(ancestral(self._without_ranges, self._observed)))

    def _draw_by_rejection(self, n: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        """Rows are drawn as if no range were given, and those outside one are dropped."""
        nodes = self._without_ranges
        size = max(1, min(DEFAULT_SAMPLES, CELLS_PER_BATCH // len(nodes)))
        most_tries = max(MAX_TRIED_CELLS // len(nodes), 10 * n)
        batches: list[dict[str, np.ndarray]] = []
        n_kept = 0
        while n_kept < n:
            n_tried = size * len(batches)
            if n_tried * n > most_tries * (n_kept + 1):  # at this rate, it would take too long
                raise BnscoreError(
                    f"{n_kept:,} of {n_tried:,} draws fit {self._evidence()}, which is too "
                    f"rare to find {n:,}. Widen the range, or give one value in its place."
                )
            cells = self._draw(nodes, size, random)
            fits = np.all([r.holds(cells[r.variable.name]) for r in self._ranges.values()], axis=0)
            batches.append({name: cells[name][fits] for name in nodes})
            n_kept += int(fits.sum())
        return {name: np.concatenate([batch[name] for batch in batches])[:n] for name in nodes}

    def _value(self, name: str, cell: np.ndarray) -> str | float:
        variable = self.nodes[name].variable
        if variable.kind is Kind.COUNT:
            return int(cell.item())
        return variable.states[int(cell.item())] if variable.is_discrete else float(cell.item())

    def _check_possible(self, logs: np.ndarray) -> None:
        if logs.max() > -np.inf:
            return
        if self._ranges:
            raise BnscoreError(f"No draw fits {self._evidence()}, which is rare or impossible.")
        raise BnscoreError(f"The network gives {self._evidence()} probability 0.")

    def _evidence(self) -> str:
        def spelled(conditions: Conditions) -> str:
            terms = [f"{v} = {self._value(v, cell)!r}" for v, cell in conditions.cells.items()]
            return ", ".join([*terms, *map(str, conditions.soft.values())])

        setting = f" under do({spelled(self.do)})" if self.do.names else ""
        return f"the evidence {spelled(self.given)}{setting}"
