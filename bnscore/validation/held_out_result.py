"""The result of `cross_validate`: models ranked by their held-out log-likelihood."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.phrases import counted, listing
from bnscore.evidence.compare_models import Name

CLEAR_LEAD = 2.0  # standard errors

# The printed heading of each column of `CrossValidation.table`.
_WHOLE_ROW_HEADINGS = {
    "log_likelihood": "log likelihood",
    "difference": "gap",
    "standard_error": "gap's error",
    "n_edges": "n edges",
}
_TARGET_HEADINGS = {
    "log_loss": "log loss",
    "log_loss_error": "log loss gap's error",
    "accuracy": "accuracy",
    "accuracy_error": "accuracy gap's error",
    "squared_error": "squared error",
    "squared_error_error": "squared error gap's error",
}
# These columns compare a model with the first, so the first's own cells are left blank.
_RELATIVE_COLUMNS = (
    "difference",
    "standard_error",
    "log_loss_error",
    "accuracy_error",
    "squared_error_error",
)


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

        `log_likelihood` is the mean over held-out rows, `difference` is that less the best model's,
        and `standard_error` is the error of the difference. A target adds its `log_loss` and its
        `accuracy` or `squared_error`, each with the error of its difference from the first row's.
        `n_edges` is the mean over the folds.
        """
        return self._table.copy()

    @property
    def best(self) -> Name:
        """The name of the model with the highest held-out log-likelihood."""
        return self._table.index.tolist()[0]

    def summary(self) -> Summary:
        tables = [self._text_table("Whole rows", _WHOLE_ROW_HEADINGS)]
        if self.target is not None:
            caption = f"{self.target}, given the rest of its row"
            tables.append(self._text_table(caption, _TARGET_HEADINGS))
        notes = []
        if len(self._table) > 1:
            notes.append(
                "A gap is the difference from the first model, and is given with its standard "
                "error."
            )
        return Summary(
            title=f"{self.folds}-fold cross-validation on {counted(self.n_samples, 'row')}",
            finding=[self._finding()],
            tables=tables,
            notes=notes + self._notes,
        )

    def _finding(self) -> str:
        finding = (
            f"{self.best!r} predicts held-out rows best, with a log-likelihood of "
            f"{self._table['log_likelihood'].iloc[0]:.4f} a row."
        )
        others = self._table.iloc[1:]
        if others.empty:
            return finding
        close = others[-others["difference"] <= CLEAR_LEAD * others["standard_error"]]
        if close.empty:
            return f"{finding} It leads every other by more than two standard errors."
        return (
            f"{finding} But {listing(close.index.tolist())} cannot be told from it: the gap is "
            "within two standard errors."
        )

    def _text_table(self, caption: str, headings: dict[str, str]) -> TextTable:
        """Those columns of `headings` that the table has, and that are not wholly blank."""
        shown = self._table[[name for name in headings if name in self._table]].copy()
        shown.iloc[0, shown.columns.isin(_RELATIVE_COLUMNS)] = None
        shown = shown.dropna(axis=1, how="all").rename(columns=headings)
        return TextTable.of_frame(caption, shown, decimals=4)
