"""`bnscore sample`: draw rows from a network."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions
from bnscore.cli.options.fit_options import FitOptions, NetworkFile
from bnscore.cli.options.model_options import Seed
from bnscore.cli.options.query_options import QueryOptions
from bnscore.cli.output import AsJson, CsvFile, check_outputs, write_rows


def sample(
    model: NetworkFile,
    *,
    n: Annotated[int, Option("-n", "--n", help="The number of rows.")] = 1000,
    conditions: QueryOptions,
    seed: Seed = 0,
    output: CsvFile = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Draw rows from a network.

    Example: bnscore sample network.bif -n 5000 -o rows.csv
    """
    check_outputs([output, dataset_options.save_cuts], [model, fit.data, dataset_options.cuts])
    network = fit.network(model, file, dataset_options)
    rows = network.sample(n, seed=seed, **conditions.arguments(network, file.decimal))
    write_rows(rows, output, json)
