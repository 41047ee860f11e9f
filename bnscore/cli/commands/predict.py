"""`bnscore predict`: predict one variable of a network for new rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions
from bnscore.cli.options.fit_options import FitOptions, NetworkFile, Rows
from bnscore.cli.output import AsJson, CsvFile, check_outputs, write_table
from bnscore.core.errors import warn
from bnscore.core.names import match_name
from bnscore.core.phrases import counted

if TYPE_CHECKING:
    import pandas as pd


def predict(
    model: NetworkFile,
    rows: Rows,
    *,
    target: Annotated[str, Option(help="The variable to predict.")],
    output: CsvFile = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Give a variable's probabilities for new rows, or its mean and 95% interval.

    Example: bnscore predict graph.json new.csv --data data.csv --target Pressure
    """
    check_outputs(
        [output, dataset_options.save_cuts], [model, rows, fit.data, dataset_options.cuts]
    )
    network = fit.network(model, file, dataset_options, cuts_rows=True)
    table = dataset_options.cut_alike(fit.new_rows(rows, file))
    target = match_name(target, network.graph.nodes, "--target names")
    if target in network.continuous:
        predictions = network.predict(table, target).table()
        write_table(predictions, output, json, target=target, predictions=predictions)
    else:
        _write_probabilities(network.predict_proba(table, target), target, output, json)


def _write_probabilities(
    probabilities: pd.DataFrame, target: str, output: str | None, json: bool
) -> None:
    """Write each row's likeliest state, and then the probability of every state."""
    import pandas as pd

    likeliest = probabilities.idxmax(axis=1)
    values = probabilities.to_numpy()
    is_likeliest = values.max(axis=1, keepdims=True) - values < 1e-12
    tied = int((is_likeliest.sum(axis=1) > 1).sum())
    if tied:
        warn(f"In {counted(tied, 'row')}, several states tie as the likeliest; the first is named.")
    named = probabilities.rename(columns=lambda state: f"P({target}={state})")
    table = pd.concat([likeliest.rename(target), named], axis=1)
    if "standard_error" in probabilities.attrs:
        errors = pd.DataFrame(probabilities.attrs["standard_error"], table.index, named.columns)
        table = pd.concat([table, errors.add_prefix("standard_error of ")], axis=1)
    write_table(
        table,
        output,
        json,
        target=target,
        states=list(probabilities.columns),
        predictions=list(likeliest),
        probabilities=values,
        **probabilities.attrs,
    )
