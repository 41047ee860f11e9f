from __future__ import annotations

from typing import Annotated

from typer import Option

from bnscore.cli.dataset import DatasetOptions
from bnscore.cli.fitted import FitOptions, Model
from bnscore.cli.modelling import Seed
from bnscore.cli.output import AsJson, CsvFile, check_outputs, write_rows
from bnscore.cli.reading import FileOptions
from bnscore.cli.situation import SituationOptions


def sample(
    model: Model,
    *,
    n: Annotated[int, Option("-n", "--n", help="The number of rows.")] = 1000,
    situation: SituationOptions,
    seed: Seed = 0,
    output: CsvFile = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    kinds: DatasetOptions,
) -> None:
    """Draw rows from a network.

    Example: bnscore sample network.bif -n 5000 -o rows.csv
    """
    check_outputs([output, kinds.save_cuts], [model, fit.data, kinds.cuts])
    network = fit.network(model, file, kinds)
    write_rows(
        network.sample(n, seed=seed, **situation.arguments(network, file.decimal)), output, json
    )
