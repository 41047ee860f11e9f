"""Variable elimination on a batch of rows. Every array has an axis for each variable of its scope,
and last one for the rows.

It runs on probabilities, which is quick, and again on their logarithms if one ever underflows.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bnscore.local.table import Codes, row_numbers
from bnscore.network.planning import Plan, Scope, Step, Tables

UNOBSERVED = -1


def _log_sum(logs: np.ndarray) -> np.ndarray:
    peak = np.nan_to_num(logs.max(axis=0), neginf=0)
    return np.asarray(peak + np.log(np.exp(logs - peak).sum(axis=0)))


class Arithmetic(NamedTuple):
    is_log: bool
    total: Callable[[np.ndarray], np.ndarray]  # over the first axis


PLAIN = Arithmetic(False, functools.partial(np.add.reduce, axis=0))
LOG_SUM = Arithmetic(True, _log_sum)
LOG_MAX = Arithmetic(True, functools.partial(np.maximum.reduce, axis=0))


class Elimination:
    """One forward pass. `log_joint` is ln p(the targets, the observed cells); with `maximise`, the
    other variables are at their likeliest states and not summed out."""

    def __init__(
        self,
        tables: Tables,
        plan: Plan,
        codes: Codes,
        n_rows: int,
        *,
        maximise: bool = False,
        keep: bool = False,
    ) -> None:
        """`keep` holds each step's table, for the methods that go back over them."""
        self._tables, self._plan, self._codes, self._n_rows = tables, plan, codes, n_rows
        try:
            with np.errstate(under="raise", divide="ignore"):
                self._run(LOG_MAX if maximise else PLAIN, keep)
        except FloatingPointError:
            with np.errstate(under="ignore", divide="ignore"):
                self._run(LOG_MAX if maximise else LOG_SUM, keep)

    def _run(self, arithmetic: Arithmetic, keep: bool) -> None:
        self._is_log = arithmetic.is_log
        self._products: list[np.ndarray] = []
        self._log_scale = np.zeros(self._n_rows)
        sums: dict[int, np.ndarray] = {}
        for at, step in enumerate(self._plan.steps):
            product = self._product(step, sums, step.scope[:1])
            sums[at] = self._rescaled(arithmetic.total(product))
            self._products += [product] * keep
        last = self._product(self._plan.last, sums, self._plan.last.scope)
        self.log_joint = (last if self._is_log else np.log(last)) + self._log_scale

    def _rescaled(self, table: np.ndarray) -> np.ndarray:
        """Small tables give up their scale, so that a long chain needs no logarithms."""
        if self._is_log or table.size > 64 * table.shape[-1]:
            return table
        peak = table.reshape(-1, table.shape[-1]).max(axis=0)
        self._log_scale += np.log(peak)
        return np.asarray(table / np.where(peak > 0, peak, 1))

    def _product(self, step: Step, sums: dict[int, np.ndarray], own: Scope) -> np.ndarray:
        factors = [self._table(name, step.scope) for name in step.tables]
        factors += [self._evidence(name, step.scope) for name in own]
        factors = [np.log(factor) for factor in factors] if self._is_log else factors
        for sender in step.senders:
            factors.append(
                self._within(sums.pop(sender), self._plan.steps[sender].scope[1:], step.scope)
            )
        factors.sort(key=np.size)
        unit = np.full((1,) * (len(step.scope) + 1), 0.0 if self._is_log else 1.0)
        return functools.reduce(np.add if self._is_log else np.multiply, factors, unit)

    def _table(self, name: str, scope: Scope) -> np.ndarray:
        table = self._tables[name]
        family, sizes = (*table.parents, name), (*table.parent_sizes, len(table.states))
        codes = [self._states(v, scope) if v in scope else self._codes[v] for v in family]
        return np.asarray(table.probabilities.take(row_numbers(codes, sizes, 1)))

    def _evidence(self, name: str, scope: Scope) -> np.ndarray:
        seen = self._codes.get(name, np.array([UNOBSERVED]))
        return np.asarray((seen == self._states(name, scope)) | (seen == UNOBSERVED), float)

    def _states(self, name: str, scope: Scope) -> np.ndarray:
        """0, 1, … along the variable's own axis."""
        shape = [-1 if other == name else 1 for other in scope]
        return np.arange(len(self._tables[name].states)).reshape(*shape, 1)

    @staticmethod
    def _within(table: np.ndarray, own: Scope, scope: Scope) -> np.ndarray:
        return table[tuple(slice(None) if name in own else None for name in scope)]

    def _conditional(self, at: int) -> np.ndarray:
        """The distribution of a step's variable, given the rest of its scope."""
        product = self._products[at]
        if self._is_log:
            product = np.exp(product - np.nan_to_num(product.max(axis=0), neginf=0))
        total = product.sum(axis=0)
        return np.asarray(product / np.where(total > 0, total, 1))

    def family_posteriors(self) -> dict[str, np.ndarray]:
        """For each variable, the posterior of [its parents…, itself, row], in one pass back.

        A member that every row observes has an axis of length 1. The plan must have no targets.
        """
        steps, posteriors = self._plan.steps, {}
        above = dict.fromkeys(self._plan.last.senders, np.ones(self._n_rows))
        for name in self._plan.last.tables:
            posteriors[name] = np.ones(
                (1,) * (len(self._tables[name].parents) + 1) + (self._n_rows,)
            )
        for at, (scope, names, senders) in reversed(list(enumerate(steps))):
            joint = self._conditional(at) * above.pop(at)
            above |= {
                sender: _marginal(joint, scope, steps[sender].scope[1:]) for sender in senders
            }
            for name in names:
                family = (*self._tables[name].parents, name)
                open_members = tuple(member for member in family if member in scope)
                posteriors[name] = self._within(
                    _marginal(joint, scope, open_members), open_members, family
                )
        return posteriors

    def completion(self, draws: Callable[[], np.ndarray] | None = None) -> dict[str, np.ndarray]:
        """The likeliest states of the summed variables or, given uniform `draws`, sampled ones."""
        states: dict[str, np.ndarray] = {}
        for at, step in reversed(list(enumerate(self._plan.steps))):
            (name, *given), table = step.scope, self._conditional(at)
            rows = np.arange(table.shape[-1])
            chances = np.moveaxis(table, 0, -1)[(*(states[other] for other in given), rows)].T
            if draws is None:
                states[name] = chances.argmax(axis=0)
            else:
                bounds = chances.cumsum(axis=0)
                states[name] = (draws() * bounds[-1] >= bounds[:-1]).sum(axis=0)
        return states


def _marginal(joint: np.ndarray, scope: Scope, kept: Scope) -> np.ndarray:
    summed = joint.sum(axis=tuple(at for at, name in enumerate(scope) if name not in kept))
    left = [name for name in scope if name in kept]
    return np.asarray(summed.transpose([*map(left.index, kept), len(kept)]))
