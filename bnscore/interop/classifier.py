"""Wraps a Bayesian network as a scikit-learn classifier, for pipelines and cross-validation."""

from __future__ import annotations

from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from bnscore.core.arguments import check_choice, check_integer
from bnscore.core.choices import ModelName
from bnscore.core.provenance import recording_provenance
from bnscore.data.bins import bin_labels
from bnscore.data.encoding.find_cuts import MAX_BINS
from bnscore.dataset import Dataset
from bnscore.fit.fit_network import fit_network
from bnscore.fit.score_graph import score_graph
from bnscore.graph.dag import DAG
from bnscore.interop.classifier_inputs import Inputs
from bnscore.learning import learn_graph
from bnscore.scores.base import Prior
from bnscore.scores.registry import ScoreLike
from bnscore.tables.sourced_frame import SourcedFrame


class NetworkClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts the class from a network over it and the inputs.

    Inputs may be labels or numbers. A categorical holds labels, unless `read_csv` made it of a
    column of numbers. An empty cell, or a label that is new, is unobserved.

    Args:
        structure: `"naive"` makes the class the one parent of every input; `"tan"` adds the best
            tree among the inputs; `"learn"` takes the best graph of any shape.
        scoring: the score that chooses the edges.
        model: as in `learn_graph`. Under any but `"tables"`, such a column as `bins` would cut is
            a measurement, and other numbers are ordered labels.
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
        model: ModelName = "tables",
        prior: Prior | str = "k2",
        bins: int = 5,
    ) -> None:
        self.structure = structure
        self.scoring = scoring
        self.model = model
        self.prior = prior
        self.bins = bins

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_choice("structure", self.structure, ("tan", "naive", "learn"))
        check_choice("model", self.model, get_args(ModelName))
        check_integer("bins", self.bins, 2, MAX_BINS)
        table = self._table(X, reset=True)
        _, y = check_X_y(np.zeros((len(table.frame), 1)), y, estimator=self)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        self._inputs = Inputs.of(table, self.bins if self.model == "tables" else None)
        self._class_name = "class"
        while self._class_name in table.names:
            self._class_name += "_"
        frame = self._inputs.states(table)
        class_states = [str(label) or "(empty)" for label in self.classes_]  # "" would be a gap
        frame[self._class_name] = pd.Categorical.from_codes(classes, class_states)
        # The warnings of Dataset advise options that this class does not offer.
        with recording_provenance(quietly=True):
            data = self._dataset(frame)
        self.network_ = fit_network(data, self._choose_graph(data), prior=self.prior)
        return self

    def _dataset(self, frame: pd.DataFrame) -> Dataset:
        if self.model == "tables":
            return Dataset(frame, auto=False, missing="keep")
        ordered = {name: bin_labels(cuts) for name, cuts in self._inputs.cuts.items() if cuts}
        measured = self._inputs.measurements
        return Dataset(frame, auto=False, missing="keep", continuous=measured, ordered=ordered)

    def _choose_graph(self, data: Dataset) -> DAG:
        """It remembers the model, and the forms that `scoring` chose."""
        options: dict[str, Any] = {
            "score": self.scoring,
            "model": self.model,
        }
        naive_edges = [(self._class_name, name) for name in self._inputs.names]
        if self.structure == "learn":
            return learn_graph(data, probabilities=False, **options).graph
        if self.structure == "tan":
            return learn_graph(data, search="tree", required=naive_edges, **options).graph
        if self.model == "tables":
            return DAG(naive_edges)
        return score_graph(data, naive_edges, **options).graph

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        frame = self._inputs.states(self._table(X, reset=False))
        frame[self._class_name] = None
        return np.asarray(self.network_.predict_proba(frame, self._class_name).to_numpy(copy=True))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _table(self, X: Any, *, reset: bool) -> SourcedFrame:
        """The inputs with each column's type, which scikit-learn's one array would lose."""
        if isinstance(X, list | tuple):
            X = np.array(X, dtype=object)
        is_frame = isinstance(X, pd.DataFrame) or hasattr(X, "schema")  # or of Polars or Arrow
        keeps_types = is_frame and min(X.shape) > 0  # scikit-learn refuses an empty one
        cells = validate_data(
            self, X, reset=reset, skip_check_array=keeps_types, dtype=None, ensure_all_finite=False
        )
        if not keeps_types:
            frame = pd.DataFrame(cells)
        else:
            frame = cells if isinstance(cells, pd.DataFrame) else cells.to_pandas()
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(frame.shape[1])])
        return SourcedFrame.of_frame(frame.set_axis(names, axis=1), "X")
