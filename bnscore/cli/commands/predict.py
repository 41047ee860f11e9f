from __future__ import annotations

from typing import Annotated

from typer import Option

from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions
from bnscore.cli.options.fit_options import FitOptions, Model, Rows
from bnscore.cli.output import AsJson, CsvFile, check_outputs, write_table
from bnscore.core.errors import warn
from bnscore.core.names import match_name
from bnscore.core.phrases import counted


def predict(
    model: Model,
    rows: Rows,
    *,
    target: Annotated[str, Option(help="The variable to predict.")],
    output: CsvFile = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    kinds: DatasetOptions,
) -> None:
    """Give a variable's probabilities for new rows, or its mean and 95% interval.

    Example: bnscore predict graph.json new.csv --data data.csv --target Pressure
    """
    import pandas as pd

    check_outputs([output, kinds.save_cuts], [model, rows, fit.data, kinds.cuts])
    network = fit.network(model, file, kinds, cuts_rows=True)
    table = kinds.cut_alike(fit.new_rows(rows, file))
    if (target := match_name(target, network.graph.nodes, "--target names")) in network.continuous:
        predictions = network.predict(table, target).table()
        write_table(predictions, output, json, target=target, predictions=predictions)
        return
    chances = network.predict_proba(table, target)
    likeliest, values = chances.idxmax(axis=1), chances.to_numpy()
    n_likeliest = (values.max(axis=1, keepdims=True) - values < 1e-12).sum(axis=1)
    if tied := int((n_likeliest > 1).sum()):
        warn(f"In {counted(tied, 'row')}, several states tie as the likeliest; the first is named.")
    named = chances.rename(columns=lambda state: f"P({target}={state})")
    write_table(
        pd.concat([likeliest.rename(target), named], axis=1),
        output,
        json,
        target=target,
        states=list(chances.columns),
        predictions=list(likeliest),
        probabilities=values,
    )
