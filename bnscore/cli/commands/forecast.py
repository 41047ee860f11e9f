"""`bnscore forecast`: the next steps of a series."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Option

from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions
from bnscore.cli.options.fit_options import FitOptions, NetworkFile
from bnscore.cli.options.model_options import Seed
from bnscore.cli.output import AsJson, check_outputs, is_figure, write_figure, write_table
from bnscore.core.errors import BnscoreError


def forecast(
    model: NetworkFile,
    history: Annotated[
        str | None, Argument(metavar="[HISTORY]", help="The series so far; by default, --data.")
    ] = None,
    *,
    steps: Annotated[int, Option(help="How far ahead.")] = 8,
    seed: Seed = 0,
    output: Annotated[
        list[str] | None,
        Option("--output", "-o", metavar="FILE", help="Write CSV, or a figure. Repeatable."),
    ] = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Forecast a series, with 95% intervals.

    Example: bnscore forecast graph.json --data series.csv --lags 2 --continuous auto -o ahead.svg
    """
    paths = output or []
    check_outputs(
        [*paths, dataset_options.save_cuts], [model, history, fit.data, dataset_options.cuts]
    )
    tables = [path for path in paths if not is_figure(path)]
    if len(tables) > 1:
        raise BnscoreError("Give -o one file for the table, beside any figures.")
    if history is None and fit.data is None:
        raise BnscoreError("Give the file of the series so far, after the network.")
    network = fit.network(model, file, dataset_options)
    rows = file.read_whole(str(fit.data)) if history is None else fit.new_rows(history, file)
    table = network.forecast(rows, steps, seed=seed)
    write_table(table, tables[0] if tables else None, json, table=table)
    for path in filter(is_figure, paths):
        write_figure(network, path, "forecast", history=rows, table=table)
