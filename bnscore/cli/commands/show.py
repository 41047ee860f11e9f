"""`bnscore show`: a variable's table and neighbours."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Option

from bnscore import lazy
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions, Names, split_names
from bnscore.cli.options.fit_options import FitOptions
from bnscore.cli.options.model_options import Graph
from bnscore.cli.output import AsJson, check_outputs, print_json
from bnscore.core.errors import BnscoreError
from bnscore.core.names import match_names, naturally
from bnscore.core.phrases import listing


def show(
    graph: Graph,
    variables: Annotated[Names, Argument(metavar="[VARIABLE]...", help="By default, all.")] = None,
    *,
    d_separated: Annotated[
        bool, Option("--d-separated", help="Say whether the graph makes two variables independent.")
    ] = False,
    given: Annotated[
        Names, Option(metavar="NAMES", help="With --d-separated: those known.")
    ] = None,
    adjustment_set: Annotated[
        bool,
        Option(
            "--adjustment-set", help="What to adjust for, for the first's effect on the second."
        ),
    ] = False,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Print variables' tables and neighbours, or what the graph says of two of them.

    Example: bnscore show network.json Pressure
    """
    check_outputs([dataset_options.save_cuts], [graph, fit.data, dataset_options.cuts])
    model = fit.graph_or_network(graph, file, dataset_options)
    dag = lazy.load_dag(model)

    def matched(typed: Names) -> list[str]:
        return list(match_names(split_names(typed, dag.nodes), dag.nodes, "You name").values())

    names = matched(variables)
    known = matched(given)
    if (d_separated or adjustment_set) and len(names) != 2:
        raise BnscoreError("--d-separated and --adjustment-set take two variables.")
    if given and not d_separated:
        raise BnscoreError("--given goes with --d-separated. For probabilities, use bnscore query.")
    keys: dict[str, object] = {}
    lines = []
    if d_separated:
        keys["d_separated"] = is_apart = dag.d_separated(names[0], names[1], known)
        lines.append(
            f"{names[0]!r} and {names[1]!r} are {'' if is_apart else 'not '}d-separated, given "
            f"{listing(known, len(known)) or 'nothing'}."
        )
    if adjustment_set:
        keys["adjustment_set"] = needed = dag.adjustment_set(*names)
        lines.append(
            f"For the effect of {names[0]!r} on {names[1]!r}, if every edge is a cause, adjust for "
            f"{listing(needed, len(needed)) or 'nothing'}."
        )
    if not keys:
        described = {name: _described(model, dag, name) for name in names or naturally(dag.nodes)}
        keys["variables"] = {name: entry for name, (entry, _) in described.items()}
        lines = [text for _, text in described.values()]
    if json:
        print_json(**keys)
    else:
        print("\n\n".join(lines))


def _described(
    model: lazy.DAG | lazy.Network, graph: lazy.DAG, name: str
) -> tuple[dict[str, object], str]:
    """A variable's entry in the JSON, and its text."""
    near = {
        "parents": graph.parents(name),
        "children": graph.children(name),
        "markov_blanket": graph.markov_blanket(name),
    }
    rows = [(role.replace("_", " ").capitalize(), nodes or "none") for role, nodes in near.items()]
    text = lazy.TextTable.of("", [name, ""], rows).text(None)
    if not isinstance(model, lazy.Network):
        return dict(near), text
    node = model.distributions[name]
    if node.variable.is_logged:
        text += f"\n\nThe numbers below are those of {node.variable.modelled_name}."
    table = node.parameter_table()
    factors = list(filter(None, table.index.names))
    if isinstance(node, lazy.ProbabilityTable):
        of_rows = "parents"
        of_columns = "states"
        of_numbers = "probabilities"
        labelled = table.rename(columns=lambda state: f"P({state})")
    else:
        of_rows = "factors"
        of_columns = "terms"
        of_numbers = "values"
        labelled = table
    labelled = labelled.reset_index(drop=not factors)
    keys = {
        of_rows: factors,
        of_columns: list(table.columns),
        "parent_states": labelled.to_numpy()[:, : len(factors)],
        of_numbers: table.to_numpy(),
    }
    return near | keys, f"{text}\n\n{lazy.TextTable.of_columns('', labelled, 4).text(None)}"
