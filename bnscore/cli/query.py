from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from bnscore import library
from bnscore.cli.dataset import DatasetOptions
from bnscore.cli.fitted import FitOptions, Model
from bnscore.cli.modelling import Seed
from bnscore.cli.output import AsJson, CsvFile, check_outputs, show_table
from bnscore.cli.reading import FileOptions, Names, split_names
from bnscore.cli.situation import SituationOptions
from bnscore.errors import BnscoreError

if TYPE_CHECKING:
    import pandas as pd

    Answer = tuple[str, pd.DataFrame, dict[str, Any]]  # a caption, its table, and keys for JSON


def query(
    model: Model,
    targets: Annotated[
        Names, Argument(metavar="[TARGET]...", help="The variables to ask of.")
    ] = None,
    *,
    situation: SituationOptions,
    most_probable: Annotated[
        bool, Option("--most-probable", help="Give the likeliest joint state of all the rest.")
    ] = False,
    samples: Annotated[int | None, Option(help="Estimate from so many draws.")] = None,
    seed: Seed = 0,
    output: CsvFile = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    kinds: DatasetOptions,
) -> None:
    """Give probabilities, once some variables are seen or set.

    Example: bnscore query network.json Pressure --given Family=pos --do Smoking=no
    """
    check_outputs([output, kinds.save_cuts], [model, fit.data, kinds.cuts])
    if most_probable and (targets or situation.do or samples):
        raise BnscoreError(
            "--most-probable is of all variables: it takes no target, --do or --samples."
        )
    if not most_probable and not targets:
        raise BnscoreError("Name the variables to ask of, or give --most-probable.")
    network = fit.network(model, file, kinds)
    known = situation.arguments(network, file.decimal)
    if most_probable:
        caption, table, keys = _explanation(network, known["given"])
    else:
        names = split_names(targets, network.graph.nodes)
        for name in (name for name in names if "=" in name and name not in network.graph.nodes):
            raise BnscoreError(f"{name!r} needs a --given or a --do of its own before it.")
        answer = network.query(
            names, given=known["given"], do=known["do"], samples=samples, seed=seed
        )
        caption, table, keys = _distribution(answer, names, _condition(**known))
    show_table(caption, table, output, json, **keys, **known)


def _condition(given: Mapping[str, object], do: Mapping[str, object]) -> str:
    terms = [f"{name} = {state}" for name, state in given.items()]
    terms += [f"do({name} = {state})" for name, state in do.items()]
    return f" | {', '.join(terms)}" if terms else ""


def _explanation(network: library.Network, given: dict[str, str]) -> Answer:
    import pandas as pd

    states = network.most_probable(given)
    joint, seen = network.log_probability(pd.DataFrame([{**given, **states}, given]))
    chance, kind = math.exp(joint - seen), "density" if network.continuous else "P"
    return (
        f"The most probable explanation: {kind}(all these{_condition(given, {})}) = {chance:.4g}",
        pd.DataFrame(states.items(), columns=["variable", "state"]),
        {"states": states, "probability": chance},
    )


def _distribution(
    answer: pd.Series | library.Predictive, names: list[str], condition: str
) -> Answer:
    if isinstance(answer, library.Predictive):
        table = answer.table()
        caption = f"p({names[0]}{condition}), with its 95% interval"
        return caption, table, {"targets": names, **table.iloc[0]}
    table = answer.to_frame().assign(**answer.attrs).reset_index(allow_duplicates=True)
    keys = {
        "targets": list(answer.index.names),
        "states": answer.index.to_frame().to_numpy(),
        "probabilities": answer.to_numpy(),
    }
    return f"P({', '.join(answer.index.names)}{condition})", table, keys | answer.attrs
