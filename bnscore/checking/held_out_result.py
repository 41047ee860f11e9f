"""What `cross_validate` returns."""

from __future__ import annotations

import re
from dataclasses import dataclass

import pandas as pd

from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.phrases import counted, listing
from bnscore.evidence.compare_models import Name

CLEAR_LEAD = 2.0  # standard errors


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Displayed):
    """How well some models predict rows that they have not seen."""

    folds: int
    target: str | None
    n_samples: float
    _table: pd.DataFrame
    _notes: list[str]

    @property
    def table(self) -> pd.DataFrame:
        """One row a model, best first.

        `log_likelihood` is the mean over held-out rows, `difference` its gap to the best model's,
        and `standard_error` that of the gap. A target adds its `log_loss` and its `accuracy` or
        `squared_error`, each with the error of its gap to the first row's. `n_edges` is the mean
        over the folds.
        """
        return self._table.copy()

    @property
    def best(self) -> Name:
        """The name of the model with the highest held-out log-likelihood."""
        return self._table.index.tolist()[0]

    def summary(self) -> Summary:
        table = self._table
        finding = (
            f"{self.best!r} predicts held-out rows best, with a log-likelihood of "
            f"{table['log_likelihood'].iloc[0]:.4f} a row."
        )
        is_close = (-table["difference"] <= CLEAR_LEAD * table["standard_error"])[1:]
        if is_close.any():
            rivals = listing(is_close.index[is_close].tolist())
            finding += (
                f" But {rivals} cannot be told from it: the gap is within two standard errors."
            )
        elif len(table) > 1:
            finding += " It leads every other by more than two standard errors."
        grids = [
            _grid(
                "Whole rows", table[["log_likelihood", "difference", "standard_error", "n_edges"]]
            )
        ]
        if self.target is not None:
            caption = f"{self.target}, given the rest of its row"
            grids.append(_grid(caption, table.filter(regex="log_loss|accuracy|squared")))
        notes = ["A gap is to the first model, and has its standard error."] * (len(table) > 1)
        title = f"{self.folds}-fold cross-validation on {counted(self.n_samples, 'row')}"
        return Summary(title, [finding], grids, notes + self._notes)


def _grid(caption: str, table: pd.DataFrame) -> TextTable:
    """The first model has no gap to itself."""
    shown = table.rename(columns=lambda name: re.sub("(?<!squared)_error$", "_gap's_error", name))
    shown = shown.rename(columns={"difference": "gap", "standard_gap's_error": "gap's_error"})
    shown.iloc[0, shown.columns.str.contains("gap")] = None
    return TextTable.of_frame(caption, shown.dropna(axis=1, how="all"), decimals=4)
