"""`bnscore show`: a variable's table, coefficients and neighbours."""

from __future__ import annotations

import textwrap
from typing import Annotated

from typer import Argument, Option

from bnscore import lazy
from bnscore.cli.options.dataset_options import DatasetOptions
from bnscore.cli.options.file_options import FileOptions, Names, split_names
from bnscore.cli.options.fit_options import FitOptions
from bnscore.cli.options.model_options import Graph
from bnscore.cli.output import AsJson, check_outputs, is_figure, print_json, write_figure
from bnscore.core.errors import BnscoreError
from bnscore.core.names import match_names, naturally
from bnscore.core.phrases import listing

MAX_TERMS_PRINTED = 60  # for a variable that is not named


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
            "--adjustment-set",
            help="List the variables to adjust for, to estimate the first variable's effect "
            "on the second.",
        ),
    ] = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Draw the coefficients (.svg .png .pdf)."),
    ] = None,
    json: AsJson = False,
    fit: FitOptions,
    file: FileOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Print probability tables, coefficients, d-separations or adjustment sets.

    Example: bnscore show network.json Pressure
    """
    check_outputs([output, dataset_options.save_cuts], [graph, fit.data, dataset_options.cuts])
    if output and not is_figure(output):
        raise BnscoreError("show writes only figures: end -o in .svg, .png or .pdf, or use --json.")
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
    if output:
        if not isinstance(model, lazy.Network):
            raise BnscoreError("A bare graph has no coefficients to draw. Give --data FILE.")
        write_figure(model, output, "coefficients", children=names or None)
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
        max_terms = None if names else MAX_TERMS_PRINTED
        described = {
            name: _described(model, dag, name, max_terms) for name in names or naturally(dag.nodes)
        }
        keys["variables"] = {name: entry for name, (entry, _) in described.items()}
        lines = [text for _, text in described.values()]
        refusals = [entry.get("why_no_coefficients") for entry, _ in described.values()]
        lines += [_wrapped(str(refusal)) for refusal in refusals if refusal][:1]
    if json:
        print_json(**keys)
    else:
        print("\n\n".join(lines))


def _described(
    model: lazy.DAG | lazy.Network, graph: lazy.DAG, name: str, max_terms: int | None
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
    table_keys, table_text = _table(model, name)
    term_keys, term_text = _coefficients(model, name, max_terms)
    keys = near | table_keys | term_keys
    caveat = lazy.caveat_on_rows(model, name)
    if caveat:
        keys["caveat_on_rows"] = caveat
    return keys, "\n\n".join(filter(None, [text, table_text, term_text, _wrapped(caveat)]))


def _table(network: lazy.Network, name: str) -> tuple[dict[str, object], str]:
    node = network.tabulated(name)
    table = node.parameter_table()
    if len(table) > MAX_TERMS_PRINTED:  # a regression's own coefficients are then the shorter
        node = network.distributions[name]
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
    keys: dict[str, object] = {
        of_rows: factors,
        of_columns: list(table.columns),
        "parent_states": labelled.to_numpy()[:, : len(factors)],
        of_numbers: table.to_numpy(),
    }
    rows = lazy.rows_behind(network, name)
    if rows is not None:
        keys["rows"] = rows
        whole_rows = [round(count) for count in rows.tolist()]
        labelled.insert(labelled.shape[1], "(rows)", whole_rows, allow_duplicates=True)
    text = lazy.TextTable.of_columns("", labelled, 4).text(None)
    if table.columns.name != name:
        text = f"The numbers below are those of {table.columns.name}.\n\n{text}"
    return keys, text


def _coefficients(
    network: lazy.Network, name: str, max_terms: int | None
) -> tuple[dict[str, object], str]:
    try:
        frame = lazy.coefficient_frame(network, [name])
    except lazy.NoIntervals as refusal:
        return {"why_no_coefficients": str(refusal)}, ""
    text = "" if frame.empty else lazy.coefficient_text(frame).text(max_terms)
    if max_terms is not None and len(frame) > max_terms:
        text += f"\nName {name!r} to see them all."
    return {"coefficients": frame.drop(columns="child")}, text


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, lazy.LINE_WIDTH)
