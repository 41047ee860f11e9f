"""The terms of a parent that has an order: a line or a curve, beside any heaps."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnscore.core.scales import Scale
from bnscore.data.encoded import Encoded
from bnscore.data.follow_up import martingale_residuals
from bnscore.data.variable import Cells, Heaps, Kind, Variable
from bnscore.glm.bases import MAX_LEVEL, Contrasts, Spline
from bnscore.glm.coefficient import Step, value_in_words
from bnscore.glm.terms.factor import Factor
from bnscore.glm.terms.term import Change, Readable, Rows, Term
from bnscore.graph.annotations import TermChoice

MAX_LEVEL_SHOWN = 2  # its knots cut a curve into four stretches, each with about as many rows


def as_input(variable: Variable, cells: np.ndarray) -> np.ndarray:
    """An ordered label enters as its rank, a count as ln(1 + x), and the others on their scale.

    A time to an event is nobody's parent. Its column only stands for it in a cheap score.
    """
    if variable.follow_up:
        return martingale_residuals(cells)
    if variable.kind is Kind.COUNT:
        return np.asarray(np.log1p(cells.clip(0)))
    return cells if type(variable.scale) is Scale else variable.scale.forward(cells)


@dataclass(frozen=True, eq=False)
class Curve(Term):
    """At level 0 it is a line. Each higher level adds knots."""

    spline: Spline

    name = "curve"

    @classmethod
    def offers(cls, rows: Encoded, present: Sequence[TermChoice]) -> list[TermChoice]:
        """On the scale that is best for the parent alone, and in its own units."""
        line = present[0]
        if line.name != cls.name:
            return []
        best = rows.shape(line.parents[0]).scales[0].name
        scales = dict.fromkeys([() if best == Scale.name else (best,), ()])
        levels = range(MAX_LEVEL + 1)
        return [line._replace(level=level, scales=on) for on in scales for level in levels]

    @classmethod
    def fitted(cls, rows: Rows, variables: tuple[Variable, ...]) -> Self:
        (variable,) = variables
        inputs = as_input(variable, rows.table.column(variable.name)).astype(float)
        return cls(
            variables, Spline.fitted(inputs, rows.table.row_weights.astype(float), MAX_LEVEL)
        )

    def at(self, level: int) -> Self:
        return replace(self, spline=self.spline.up_to(level))

    @cached_property
    def levels(self) -> np.ndarray:
        return self.spline.levels

    def columns(self, cells: Cells) -> np.ndarray:
        (variable,) = self.variables
        return self.spline.columns(as_input(variable, cells[variable.name]))

    @property
    def usual_cell(self) -> np.ndarray:
        (variable,) = self.variables
        if variable.kind is not Kind.MEASUREMENT:
            return super().usual_cell
        return variable.scale.inverse(np.array([self.spline.centre]))

    @property
    def in_words(self) -> str:
        return "curved in" if len(self.spline.knots) else ""

    def changes(self) -> list[Change]:
        """A line's slope. A curve's weights mean nothing, so it has its slopes between knots."""
        (variable,), spline = self.variables, self.spline
        step = Step.of(variable)
        steps_per_std = spline.scale / step.size
        if not len(spline.knots):
            slope = np.array([1 / steps_per_std])
            return [Change("slope", slope, step.name, steps_per_std, step.note)]
        knots = np.unique([*spline.outer_knots, *spline.up_to(MAX_LEVEL_SHOWN).knots])
        points = spline.centre + spline.scale * knots
        in_steps = points / step.size
        if not variable.scale.is_readable:
            in_steps = variable.scale.inverse(points)
        slopes = np.diff(spline.columns(points)) / np.diff(in_steps)
        stretches = itertools.pairwise(value_in_words(variable, p, spline.scale) for p in points)
        return [
            Change(f"slope from {low} to {high}", columns, step.name, steps_per_std)
            for (low, high), columns in zip(stretches, slopes.T, strict=True)
        ]

    @property
    def input_name(self) -> str:
        (variable,) = self.variables
        if variable.is_discrete:
            return f"rank of {variable.name}"
        return f"ln(1 + {variable.name})" if variable.kind is Kind.COUNT else variable.modelled_name

    def readable(self, weights: np.ndarray) -> Readable:
        """The further columns are orthogonal to the line, and have a mean square of 1."""
        slope = weights[:, 0] / self.spline.scale
        further = {f"{self.input_name} (curve {k})": w for k, w in enumerate(weights.T[1:], 1)}
        return Readable(-slope * self.spline.centre, {self.input_name: slope, **further})

    def to_json(self) -> dict[str, Any]:
        return {key: np.asarray(value).tolist() for key, value in vars(self.spline).items()}

    @classmethod
    def from_json(cls, variables: tuple[Variable, ...], entry: Any) -> Self:
        knots = np.array(entry["knots"], float)
        spline = Spline(
            centre=float(entry["centre"]),
            scale=float(entry["scale"]),
            outer_knots=np.array(entry["outer_knots"], float).reshape(2),
            knots=knots,
            levels=np.array(entry["levels"], int).reshape(len(knots) + 1),
            mixing=np.array(entry["mixing"], float).reshape(len(knots) + 1, len(knots) + 2),
        )
        return cls(variables, spline)


@dataclass(frozen=True, eq=False)
class HeapedCurve(Curve):
    """A factor for the parent's parts, and then the curve of the rest, which is 0 in a heap."""

    parts: Contrasts

    name = "heaps and curve"

    @classmethod
    def fitted(cls, rows: Rows, variables: tuple[Variable, ...]) -> Self:
        (variable,) = variables
        heaps, values = variable.heaps or Heaps(), rows.table.values[variable.name]
        parts = Contrasts.fitted(heaps.part_of(values), len(heaps.parts), rows.table.row_weights)
        is_in_rest = heaps.is_in_rest(values)
        inputs, weights = as_input(variable, values[is_in_rest]), rows.table.row_weights[is_in_rest]
        if not len(inputs):  # as in some of a table's rows
            inputs, weights = np.zeros(1), np.ones(1)
        return cls(variables, Spline.fitted(inputs, weights.astype(float), MAX_LEVEL), parts)

    @cached_property
    def _heaps(self) -> Heaps:
        return self.variables[0].heaps or Heaps()

    @cached_property
    def _factor(self) -> Factor:
        return Factor((Variable.label(self.variables[0].name, self._heaps.parts),), self.parts)

    @cached_property
    def levels(self) -> np.ndarray:
        return np.append(self._factor.levels, self.spline.levels)

    def columns(self, cells: Cells) -> np.ndarray:
        (variable,) = self.variables
        values = cells[variable.name]
        is_in_rest = self._heaps.is_in_rest(values)
        of_rest = np.zeros((len(self.spline.levels), len(values)))
        of_rest[:, is_in_rest] = super().columns({variable.name: values[is_in_rest]})
        return np.vstack([self.parts.columns(self._heaps.part_of(values)), of_rest])

    def changes(self) -> list[Change]:
        """The rest stands against a heap at its own average."""
        n_parts, n_curve = len(self._factor.levels), len(self.spline.levels)
        rest = self._heaps.parts[self._heaps.rest]
        of_parts = [
            change._replace(columns=np.pad(change.columns, (0, n_curve)))
            for change in self._factor.changes()
        ]
        return of_parts + [
            change._replace(
                words=f"slope {rest}" if change.words == "slope" else change.words,
                columns=np.pad(change.columns, (n_parts, 0)),
            )
            for change in super().changes()
        ]

    def readable(self, weights: np.ndarray) -> Readable:
        n_parts = len(self._factor.levels)
        of_parts = self._factor.readable(weights[:, :n_parts])
        slopes = super().readable(weights[:, n_parts:]).weights
        about = f", less {self.spline.centre:.4g}, if {self._heaps.parts[self._heaps.rest]}"
        slopes = {name + about * (name == self.input_name): w for name, w in slopes.items()}
        return Readable(of_parts.constant, of_parts.weights | slopes)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"shares": self.parts.shares.tolist()}

    @classmethod
    def from_json(cls, variables: tuple[Variable, ...], entry: Any) -> Self:
        shares = np.array(entry["shares"], float).reshape(
            len((variables[0].heaps or Heaps()).parts)
        )
        return cls(variables, Curve.from_json(variables, entry).spline, Contrasts(shares))


def line_type(variable: Variable) -> type[Term]:
    """The term that a parent has unless another does better."""
    if variable.kind is Kind.LABEL:
        return Factor
    return HeapedCurve if variable.heaps else Curve
