from __future__ import annotations

from typing import Annotated

from typer import Option

from bnscore.cli.dataset import DatasetOptions
from bnscore.cli.fitted import FitOptions, Model, Rows
from bnscore.cli.output import AsJson, CsvFile, check_outputs, print_json, write_csv
from bnscore.cli.reading import FileOptions
from bnscore.errors import counted, warn
from bnscore.names import match_name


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
    network = fit.network(model, file, kinds)
    table = kinds.cut_alike(fit.new_rows(rows, file))
    if (target := match_name(target, network.graph.nodes, "--target names")) in network.continuous:
        predictions = network.predict(table, target).table()
        if output or not json:
            write_csv(predictions, output)
        if json:
            print_json(target=target, predictions=predictions)
        return
    chances = network.predict_proba(table, target)
    name, likeliest = chances.columns.name, chances.idxmax(axis=1)
    tied = int(
        (
            (chances.max(axis=1).to_numpy()[:, None] - chances.to_numpy() < 1e-12).sum(axis=1) > 1
        ).sum()
    )
    if tied:
        warn(f"In {counted(tied, 'row')}, several states tie as the likeliest; the first is named.")
    if output or not json:
        named = chances.rename(columns=lambda state: f"P({name}={state})")
        write_csv(pd.concat([likeliest.rename(name), named], axis=1), output)
    if json:
        states, probabilities = list(chances.columns), chances.to_numpy()
        print_json(
            target=name, states=states, predictions=list(likeliest), probabilities=probabilities
        )
