"""`ScoreComparison`: BIC beside the Laplace approximation beside the exact evidence."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import counted
from bnscore.fit.fit_warnings import LARGE_ERROR, SMALL_ERROR
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.resolve import fit_graph
from bnscore.graph.dag import DAG
from bnscore.nodes.gaussian.gaussian_scores import strength_of
from bnscore.nodes.model import full_tables
from bnscore.scores.base import Prior
from bnscore.scores.bge import BGe
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.laplace import Laplace
from bnscore.scores.penalised import BIC
from bnscore.scores.traits import Traits

# The equivalent sample sizes that users try. The verdict gives BIC's error over them.
USUAL_ESS = (1, 2, 5, 10, 20, 50)


class Trust(enum.Enum):
    FULL = "BIC can be trusted here"
    SOME = "BIC can be trusted here for clear differences, but not for close calls"
    NONE = "BIC cannot be trusted as the evidence here"

    @classmethod
    def of(cls, errors: pd.Series) -> Trust:
        # Errors of opposite sign cancel in the total, but not between two graphs.
        if max(abs(errors.sum()), errors.abs().max()) < SMALL_ERROR:
            return cls.FULL
        return cls.SOME if errors.abs().max() < LARGE_ERROR else cls.NONE


@dataclass(frozen=True, eq=False, repr=False)
class ScoreComparison(Displayed):
    """One graph under BIC, the Laplace approximation and the exact evidence."""

    fit: GraphFit
    prior: Prior
    bic: float
    laplace: float
    exact: float
    exact_error: float  # the standard error of an evidence that has no closed form, and is sampled
    cheeseman_stutz: float  # with no gaps, this equals `exact`
    _families: pd.DataFrame
    _terms: dict[str, float]

    _METHODS = "BIC, Laplace and the exact evidence"
    _HOW_FOUND = "exact"

    @property
    def graph(self) -> DAG:
        return self.fit.graph

    @property
    def ess(self) -> float | None:
        """The equivalent sample size of the prior, if it has one."""
        return Traits.of(self.prior).ess

    @property
    def families(self) -> pd.DataFrame:
        """One row a variable: the three scores, two errors, and its table's empty cells."""
        return self._families.copy()

    @property
    def terms(self) -> dict[str, float]:
        """The terms that add up to `laplace`."""
        return dict(self._terms)

    @property
    def n_cells(self) -> int:
        """The number of cells in all the graph's tables."""
        return sum(self._families["cells"].tolist())

    @property
    def n_empty_cells(self) -> int:
        """The number of those cells in which no row falls."""
        return sum(self._families["empty_cells"].tolist())

    @property
    def by_ess(self) -> pd.DataFrame:
        """The exact evidence and BIC's error, under BDeu with each of the usual `ess`."""
        return pd.DataFrame({"exact": self._by_ess, "bic_error": self.bic - self._by_ess})

    @cached_property
    def _by_ess(self) -> pd.Series:
        return self._exact_by_ess.sum()

    @cached_property
    def _exact_by_ess(self) -> pd.DataFrame:
        """A row for each variable, and a column for each ess."""
        priors = [BGe(ess, strength_of(self.prior.hyperparameters)) for ess in USUAL_ESS]
        values = [[prior(family) for prior in priors] for family in self.fit.families]
        table = pd.DataFrame(values, self._families.index, pd.Index(USUAL_ESS, name="ess"))
        return table.add(self.fit.data.log_jacobians, axis="index")

    @property
    def is_sure(self) -> bool:
        """Whether `exact` can serve as the yardstick."""
        return True

    @property
    def verdict(self) -> str:
        """A sentence on whether BIC can be trusted here."""
        errors = self._families["bic_error"]
        difference = f"BIC is {error_in_words(self.bic - self.exact)} the exact evidence"
        trust = Trust.of(errors)
        culprit = f"its {largest_error_in_words(errors)}"
        reason = {
            Trust.FULL: "too little to change a conclusion",
            Trust.SOME: f"and {culprit}",
            Trust.NONE: f"and {culprit}, which is enough to reverse a strong preference between "
            "graphs. Compare graphs by the evidence",
        }[trust]
        verdict = f"{trust.value}: {difference}, {reason}."
        others = {Trust.of(self._families["bic"] - e) for _, e in self._exact_by_ess.items()}
        is_leaning = self.has_tables and (others != {trust} or trust is Trust.NONE)
        return f"{verdict} {self._leaning()}" if is_leaning else verdict

    @property
    def has_tables(self) -> bool:
        """Whether any variable has a table, so that cells and `ess` mean something."""
        return any(f.variable.is_discrete and f.n_cells for f in self.fit.families)

    def _leaning(self) -> str:
        """How much of BIC's error is the choice of a prior."""
        errors = self.by_ess["bic_error"]
        turns = "changes sign with" if errors.min() < 0 < errors.max() else "depends on"
        ends = sorted([errors.idxmin(), errors.idxmax()])
        values = " and ".join(f"{errors[ess]:+,.2f} at ess={ess}" for ess in ends)
        return f"But that rests on a prior: BIC's error {turns} it, {values}."

    def totals(self) -> TextTable:
        rows = [
            ("BIC", self.bic, self.bic - self.exact),
            ("Laplace", self.laplace, self.laplace - self.exact),
            (f"exact, {self.prior.name}", self.exact, None),
        ]
        return TextTable.of("", ["method", "log evidence", "error"], rows)

    def emptiness(self) -> str:
        if not self.has_tables or not self.n_empty_cells:
            return ""
        return f"{self.n_empty_cells:,} of the tables' {self.n_cells:,} cells are empty."

    def what_to_report(self) -> str:
        return (
            f"Report the exact log evidence, {self.exact:,.2f}, with its prior, {self.prior.name}."
        )

    def summary(self) -> Summary:
        edges = counted(len(self.graph.edges), "edge")
        rows = counted(self.fit.data.n_samples, "row")
        model = self.fit.model.name
        by_ess = self.by_ess if self.has_tables else self.by_ess[:0]
        families = self._families.drop(columns="parents", index=list(self.fit.data.lagged))
        heading = {"exact": self._HOW_FOUND}
        terms = [(name.replace("_", " "), value) for name, value in self._terms.items()]
        return Summary(
            f"{self._METHODS} for a graph of {edges}, on {rows}, under the model {model!r}",
            [f"{self.verdict} {self.emptiness()}"],
            [
                self.totals(),
                TextTable.of_frame(
                    "By BDeu's equivalent sample size", by_ess.rename(columns=heading)
                ),
                TextTable.by_variable("By variable", families.round(3).rename(columns=heading)),
                TextTable.of("The terms of Laplace", ["term", "value"], terms),
            ],
            [self.what_to_report()],
            settings={
                "prior": self.prior.name,
                "model": self.fit.model.name,
                "graph": repr(self.graph),
            },
        )


def comparison_beside(fit: GraphFit, prior: Prior) -> ScoreComparison | None:
    """For a result to show unasked. None if it would take sampling, or a score has no value.

    On categorical data, it is that of full tables.
    """
    if not fit.data.continuous and not fit.data.has_gaps and not fit.model.is_full_tables:
        prior = BDeu(prior.ess) if isinstance(prior, BGe) else prior
        fit = fit_graph(fit.data, fit.graph, full_tables(), prior)
    exact = prior.criterion._replace(allows_laplace=False)
    criteria = [BIC().criterion, Laplace(prior).criterion, exact]
    forms = set(fit.forms)
    if fit.data.has_gaps or not all(form.supports(c) for form in forms for c in criteria):
        return None
    try:
        return compare_complete(fit, prior)
    except BnscoreError:  # no maximum, or a table too large to score
        return None


def compare_complete(fit: GraphFit, prior: Prior) -> ScoreComparison:
    """For a graph whose every family has its evidence in closed form."""
    exact = fit.score_parts(prior)
    families = families_beside(fit, prior, np.array(exact.families))
    return ScoreComparison(
        fit=fit,
        prior=prior,
        bic=math.fsum(families["bic"]),
        laplace=math.fsum(families["laplace"]),
        exact=exact.total,
        exact_error=0.0,
        cheeseman_stutz=exact.total,
        _families=families,
        _terms=summed_laplace_terms(fit, prior),
    )


def families_beside(fit: GraphFit, prior: Prior, exact: np.ndarray) -> pd.DataFrame:
    """Each family's BIC and Laplace, beside its evidence."""
    bic = np.array(fit.score_parts(BIC()).families)
    laplace = np.array(fit.score_parts(Laplace(prior)).families)
    columns = {
        "parents": [family.parents for family in fit.families],
        "bic": bic,
        "laplace": laplace,
        "exact": exact,
        "bic_error": bic - exact,
        "laplace_error": laplace - exact,
        "cells": [family.n_cells for family in fit.families],
        "empty_cells": [family.n_empty_cells for family in fit.families],
    }
    if not fit.model.is_full_tables:
        columns["form"] = list(fit.forms_in_words.values())
    return pd.DataFrame(columns, pd.Index(fit.graph.nodes, name="variable"))


def summed_laplace_terms(fit: GraphFit, prior: Prior) -> dict[str, float]:
    terms = [family.laplace_terms(prior.hyperparameters) for family in fit.families]
    totals = {key: math.fsum(of_family[key] for of_family in terms) for key in terms[0]}
    totals["log_likelihood"] += fit.log_jacobian
    return totals


def largest_error_in_words(errors: pd.Series) -> str:
    sizes = errors.abs()
    return f"largest error on one variable is {sizes.max():,.2f}, on {sizes.idxmax()!r}"


def error_in_words(difference: float) -> str:
    return f"{abs(difference):,.2f} nats {'above' if difference > 0 else 'below'}"
