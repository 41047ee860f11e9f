"""`bnscore query`: ask a network for probabilities, given observations or interventions."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Option

from bnscore import lazy
from bnscore.cli.answers import Answer, condition_keys, distribution, spelled
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions, Names, split_names
from bnscore.cli.options.fit_options import FitOptions, NetworkFile
from bnscore.cli.options.model_options import Seed
from bnscore.cli.options.query_options import Condition, QueryOptions
from bnscore.cli.output import AsJson, CsvFile, check_outputs, write_table
from bnscore.core.errors import BnscoreError


def query(
    model: NetworkFile,
    targets: Annotated[
        Names, Argument(metavar="[TARGET]...", help="The variables whose distribution you want.")
    ] = None,
    *,
    conditions: QueryOptions,
    most_probable: Annotated[
        bool, Option("--most-probable", help="Give the likeliest joint state of all the rest.")
    ] = False,
    samples: Annotated[int | None, Option(help="Estimate the answer from this many draws.")] = None,
    seed: Seed = 0,
    output: CsvFile = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Give a distribution, conditional on observations or interventions.

    Example: bnscore query network.json Pressure --given Family=pos --do Smoking=no
    """
    check_outputs([output, dataset_options.save_cuts], [model, fit.data, dataset_options.cuts])
    if most_probable and (targets or conditions.do or samples):
        raise BnscoreError(
            "--most-probable is of all variables: it takes no target, --do or --samples."
        )
    if not most_probable and not targets:
        raise BnscoreError("Name the variables to ask of, or give --most-probable.")
    network = fit.network(model, file, dataset_options)
    known = conditions.arguments(network, file.decimal)
    if most_probable:
        answer = _explanation(network, known["given"])
    else:
        names = split_names(targets, network.graph.nodes)
        stray = [name for name in names if "=" in name and name not in network.graph.nodes]
        if stray:
            raise BnscoreError(f"{stray[0]!r} needs a --given or a --do of its own before it.")
        result = network.query(
            names, given=known["given"], do=known["do"], samples=samples, seed=seed
        )
        answer = distribution(result, names, spelled(**known))
    if output or json:
        write_table(answer.table, output, json, **answer.keys, **condition_keys(**known))
    else:
        print(answer.text_table().text(None))


def _explanation(network: lazy.Network, given: dict[str, Condition]) -> Answer:
    """The most probable joint state of all other variables, with its probability or density."""
    import pandas as pd

    from bnscore.inference.queries.conditions import read_given
    from bnscore.inference.queries.query import Query

    states = network.most_probable(given)
    rest = read_given(network.distributions, network.cuts, states)
    probability, error = Query(network.distributions, network.cuts, given, {}).probability_of(rest)
    kind = "density" if network.continuous else "P"
    keys = {"states": states, "probability": probability}
    notes = []
    if error is not None:
        keys["standard_error"] = error
        notes.append(
            f"These are the best values that draws found. The density's Monte Carlo error is "
            f"{error:.2g}."
        )
    return Answer(
        f"The most probable explanation: {kind}(all these{spelled(given, {})}) = {probability:.4g}",
        pd.DataFrame(states.items(), columns=["variable", "state"], dtype=object),
        keys,
        notes,
    )
