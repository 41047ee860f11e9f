"""`compare_models`: posterior probabilities, Bayes factors and averaged predictions."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy

from bnscore.core.arguments import check_positive
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing, shorten
from bnscore.core.provenance import record, with_provenance
from bnscore.evidence.predictive import Predictive, weighted_mean
from bnscore.evidence.score_kinds import BEST_EVIDENCE
from bnscore.evidence.scored_model import Evidence
from bnscore.evidence.ties import best_first, is_tied

Name: TypeAlias = Any  # whatever key the user gives a model

# The scale of Kass and Raftery (1995): the smallest log Bayes factor for each description.
_STRENGTHS = (
    (5.0, "very strong"),
    (3.0, "strong"),
    (1.0, "positive"),
    (0.0, "barely worth a mention"),
)


def strength(log_bayes_factor: float) -> str:
    """The usual words for the weight of a Bayes factor."""
    return next(words for threshold, words in _STRENGTHS if abs(log_bayes_factor) >= threshold)


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(Displayed):
    """Models of the same data, ranked by their posterior probability."""

    _models: dict[Name, Evidence]  # in the order given
    _table: pd.DataFrame

    @property
    def models(self) -> dict[Name, Evidence]:
        """The models by name, in the order given."""
        return dict(self._models)

    @property
    def table(self) -> pd.DataFrame:
        """One row a model, best first. The Bayes factor is that of the best model against it."""
        return self._table.copy()

    @property
    def best(self) -> Name:
        """The name of the most probable model."""
        return self._table.index.tolist()[0]

    @property
    def leaders(self) -> list[Name]:
        """The best model, and those that tie with it."""
        names = self._table.index.tolist()
        log_evidences = self._table["log_evidence"].tolist()
        probabilities = self._table["probability"].fillna(0).tolist()
        return [
            name
            for name, log_evidence, probability in zip(
                names, log_evidences, probabilities, strict=True
            )
            if is_tied(log_evidence, log_evidences[0])
            and math.isclose(probability, probabilities[0], rel_tol=1e-3)
        ]

    def log_bayes_factor(self, a: Hashable, b: Hashable) -> float:
        """ln p(D|a) − ln p(D|b): above 0 where the data favours `a`."""
        for name in (a, b):
            if name not in list(self._models):
                raise BnscoreError(f"No model is named {name!r}. They are {listing(self._models)}.")
        self._check_evidence()
        return self._models[a].log_evidence - self._models[b].log_evidence

    def predict(self, x: object) -> Predictive:
        """The mixture of the regressions' predictive distributions, by their probabilities."""
        parts = self._weighted("predict", "regressions; for graphs, use predict_proba")
        return Predictive.mixture([(weight, model.predict(x)) for weight, model in parts])

    def predict_proba(self, rows: object, target: str) -> pd.DataFrame:
        """The graphs' distributions of `target` for each row, averaged by their probabilities."""
        parts = self._weighted("predict_proba", "graphs; for regressions, use predict")
        return weighted_mean([(p, model.predict_proba(rows, target)) for p, model in parts])

    def _weighted(self, method: str, audience: str) -> list[tuple[float, Any]]:
        """Each model of positive probability, with that probability. They must have `method`."""
        if not hasattr(self._models[self.best], method):
            raise BnscoreError(f"{method} is for {audience}.")
        self._check_evidence()
        return [(p, self._models[name]) for name, p in self._table["probability"].items() if p > 0]

    def _check_evidence(self) -> None:
        best = self._models[self.best]
        if not best.comparability.gives_probabilities:
            raise BnscoreError(
                f"{best.method} does not estimate the evidence, so it gives no Bayes factors, and "
                "no weights to average by. Score the graphs with 'bdeu', 'laplace' or 'bic'."
            )

    def summary(self) -> Summary:
        best = self._models[self.best]
        ranking = TextTable.of_frame("", self._table.dropna(axis=1, how="all"))
        details = [
            replace(table, caption=table.caption or f"The best model, {self.best!r}")
            for table in best.summary().tables[:1]
        ]
        notes = [
            f"{name!r}: {note}"
            for name, model in self._models.items()
            for note in getattr(model, "notes", ())
        ]
        settings = {
            f"model {name!r}": ", ".join(f"{k}={v}" for k, v in model.summary().settings.items())
            for name, model in self._models.items()
        }
        kinds = {model.comparability.kind for model in self._models.values()}
        kind = BEST_EVIDENCE if BEST_EVIDENCE in kinds else best.comparability.kind
        return Summary(
            title=f"Models ranked by {kind}",
            finding=[self._finding()],
            tables=[ranking, *details],
            notes=notes,
            settings=settings,
        )

    def _finding(self) -> str:
        probability = self._table["probability"].iloc[0]
        if len(self.leaders) > 1:
            tie = f"The models {listing(self.leaders)} tie for the best."
            if math.isnan(probability):
                return tie
            return f"{tie} Each has probability {probability:.3f}."
        if math.isnan(probability):
            method = self._models[self.best].method
            return f"{self.best!r} scores highest. {method} gives no probabilities."
        winner = f"The best model is {self.best!r}, with probability {probability:.3f}."
        if len(self._table) == 1:
            return winner
        runner_up = self._table.index.tolist()[1]
        factor = self.log_bayes_factor(self.best, runner_up)
        side = "for" if factor >= 0 else "against"
        return (
            f"{winner} The evidence {side} it, beside {runner_up!r}, is {strength(factor)} "
            f"(log Bayes factor {factor:.2f})."
        )


@with_provenance
def compare_models(
    models: Mapping[Name, Evidence], *, model_prior: Mapping[Name, float] | None = None
) -> ModelComparison:
    """Rank scored graphs, or fitted regressions, by p(M|D) ∝ p(M) p(D|M).

    Args:
        models: results of `score_graph`, `learn_graph` or `fit_regression`, by name.
        model_prior: a weight from 0 up for each name; they need not add up to 1. Equal by default.
    """
    if not isinstance(models, Mapping) or not models:
        raise BnscoreError("Give the models as a mapping from name to model, with at least one.")
    _check_comparable(models)
    for model in models.values():
        record(*model.provenance)
    record({"model_prior": model_prior})
    warn_of_equivalents({name: model.hypothesis for name, model in models.items()})
    return ModelComparison(dict(models), _ranked(models, model_prior))


def _ranked(
    models: Mapping[Name, Evidence], model_prior: Mapping[Name, float] | None
) -> pd.DataFrame:
    names = list(models)
    members = list(models.values())
    log_evidence = np.array([model.log_evidence for model in members])
    with np.errstate(divide="ignore"):
        log_posterior = log_evidence + np.log(_prior_weights(names, model_prior))
    places = {name: place for place, name in enumerate(names)}
    groups = best_first(dict(zip(names, log_posterior, strict=True)))
    order = [places[name] for group in groups for name in group]
    table = pd.DataFrame(
        {
            "log_evidence": log_evidence,
            "probability": np.nan,
            "log_bayes_factor": np.nan,
            "strength": None,
            "n_parameters": [model.n_parameters for model in members],
        },
        index=pd.Index(names, name="model", tupleize_cols=False),
    )
    if members[0].comparability.gives_probabilities:
        factors = log_evidence[order[0]] - log_evidence
        table["probability"] = scipy.special.softmax(log_posterior)
        table["log_bayes_factor"] = factors
        table["strength"] = ["" if i == order[0] else strength(f) for i, f in enumerate(factors)]
    return table.iloc[order]


def _check_comparable(models: Mapping[Name, Evidence]) -> None:
    for name, model in models.items():
        if not isinstance(model, Evidence):
            raise BnscoreError(
                f"The model {name!r} is a {type(model).__name__}. Give a result of score_graph, "
                "learn_graph or fit_regression."
            )
        if not math.isfinite(model.log_evidence):
            raise BnscoreError(f"The model {name!r} has a log evidence of {model.log_evidence}.")
    (first, reference), *others = ((name, model.comparability) for name, model in models.items())
    for name, comparability in others:
        if not comparability.has_kind_of(reference):
            raise BnscoreError(
                f"Cannot compare {first!r} ({reference.kind}) with {name!r} "
                f"({comparability.kind}): the methods differ, so the gap would say nothing of the "
                "models. Use one for all."
            )
        if comparability.data.isdisjoint(reference.data):
            raise BnscoreError(
                f"Cannot compare {first!r} with {name!r}: they explain different data. Use the "
                "same rows, in the same order, and the same variables or target, for all. A "
                "variable with a heap compares only under the model 'auto'."
            )


def warn_of_equivalents(hypotheses: Mapping[Name, object]) -> None:
    classes: dict[object, list[Name]] = {}
    for name, hypothesis in hypotheses.items():
        classes.setdefault(hypothesis, []).append(name)
    for names in classes.values():
        if len(names) > 1:
            warn(
                f"The models {listing(names)} are equivalent: no data can tell them apart, and "
                "together they count one hypothesis more than once. Keep one of them."
            )


def _prior_weights(names: list[Name], model_prior: Mapping[Name, float] | None) -> np.ndarray:
    if model_prior is None:
        return np.ones(len(names))
    if not isinstance(model_prior, Mapping) or set(model_prior) != set(names):
        raise BnscoreError(
            f"model_prior must map each of {listing(names)} to a weight, "
            f"not {shorten(model_prior)}."
        )
    weights = []
    for name in names:
        weight = model_prior[name]
        weights.append(0.0 if weight == 0 else check_positive(f"The prior of {name!r}", weight))
    if not any(weights):
        raise BnscoreError("model_prior gives every model the weight 0.")
    return np.array(weights)
