"""Wraps a Bayesian network as a scikit-learn classifier, for pipelines and cross-validation."""

from __future__ import annotations

from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bnscore.core.arguments import check_choice, check_integer
from bnscore.core.errors import warn
from bnscore.core.phrases import listing
from bnscore.core.provenance import recording_provenance
from bnscore.data.bins import bin_codes, bin_labels
from bnscore.fitting.fit_network import fit_network
from bnscore.learning.learn_graph import learn_graph
from bnscore.preparing.dataset import Dataset
from bnscore.preparing.find_cuts import MAX_BINS, cuts_of
from bnscore.scores.base import Prior
from bnscore.scores.registry import ScoreLike

MAX_LEVELS = 10  # a column of numbers with no more keeps each as a state
_NUMBERS = ("integer", "floating", "mixed-integer-float")


class NetworkClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts the class from a network over it and the inputs.

    Inputs may be labels or numbers. An empty cell, or a label that is new, is unobserved.

    Args:
        structure: `"naive"` makes the class the one parent of every input; `"tan"` adds the best
            tree among the inputs; `"learn"` takes the best graph of any shape.
        scoring: the score that chooses the edges.
        prior: under which the tables are fitted.
        bins: of equal counts, for a column of numbers with more than ten values.

    Attributes:
        network_: the fitted `Network`, in which the class is named `class`.
    """

    def __init__(
        self,
        structure: Literal["tan", "naive", "learn"] = "tan",
        *,
        scoring: ScoreLike = "bic",
        prior: Prior | str = "k2",
        bins: int = 5,
    ) -> None:
        self.structure = structure
        self.scoring = scoring
        self.prior = prior
        self.bins = bins

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_choice("structure", self.structure, ("tan", "naive", "learn"))
        check_integer("bins", self.bins, 2, MAX_BINS)
        cells, y = validate_data(self, X, y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(cells.shape[1])])
        self._cuts = dict(zip(names, map(self._find_cuts, cells.T), strict=True))
        self._class_name = "class"
        while self._class_name in self._cuts:
            self._class_name += "_"
        frame = self._states(cells)
        frame[self._class_name] = pd.Categorical.from_codes(classes, list(map(str, self.classes_)))
        # The warnings of Dataset advise options that this class does not offer.
        with recording_provenance(quietly=True):
            data = Dataset(frame, missing="keep")
        self.network_ = fit_network(data, self._choose_edges(data), prior=self.prior)
        return self

    def _choose_edges(self, data: Dataset) -> list[tuple[str, str]]:
        if self.structure == "learn":
            return list(learn_graph(data, score=self.scoring).graph.edges)
        naive_edges = [(self._class_name, name) for name in self._cuts]
        if self.structure == "naive":
            return naive_edges
        tree = learn_graph(data, score=self.scoring, search="tree", required=naive_edges)
        return list(tree.graph.edges)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        cells = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
        frame = self._states(cells)
        known = frame.where(frame.isin(self.network_.states))
        is_new_label = known.isna() & frame.notna()
        affected = frame.columns[is_new_label.any()].tolist()
        if affected:
            warn(f"{listing(affected)} has labels that fit never saw. They count as unobserved.")
        return np.asarray(self.network_.predict_proba(known, self._class_name).to_numpy(copy=True))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _find_cuts(self, column: np.ndarray) -> list[float] | None:
        """The cut points for a column of numbers; None for a column of labels."""
        if pd.api.types.infer_dtype(column) not in _NUMBERS:
            return None
        numbers = pd.Series(column).to_numpy(float, na_value=np.nan)
        numbers = numbers[np.isfinite(numbers)]
        levels = np.unique(numbers)
        if len(levels) <= MAX_LEVELS:  # cut halfway, so that a new value joins the nearest level
            return list((levels[1:] / 2 + levels[:-1] / 2).tolist())
        return cuts_of(numbers, np.ones(len(numbers), int), self.bins, "quantile")

    def _states(self, cells: np.ndarray) -> pd.DataFrame:
        """The cells as the network's states: labels as text, and numbers as their bins."""
        columns = {}
        for (name, cuts), column in zip(self._cuts.items(), map(pd.Series, cells.T), strict=True):
            if cuts is None:
                columns[name] = column.map(str, na_action="ignore").astype(object)
            else:
                codes = bin_codes(column.to_numpy(float, na_value=np.nan), cuts)
                columns[name] = pd.Categorical.from_codes(codes, bin_labels(cuts))
        return pd.DataFrame(columns)
