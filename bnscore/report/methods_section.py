"""What a paper states beside a graph: the sample, the assumptions, and what each edge does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnscore.core.display import TextTable
from bnscore.core.names import edges_naturally, naturally
from bnscore.core.phrases import counted, printable
from bnscore.core.series import Series
from bnscore.data.encoded import Encoded
from bnscore.data.notes import data_notes
from bnscore.data.variable import IN_WORDS, Kind, Variable
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.score_graph import GraphScore
from bnscore.graph.dag import DAG
from bnscore.inference.edge_influence import edge_influences, higher_state, scale_of_strength
from bnscore.inference.network import Network

MAX_STATES = 10  # listed for one variable
SIGNS = {1: "+", -1: "−", 0: "none"}


def sample_table(data: Encoded, graph: DAG | None) -> TextTable:
    """Each variable's kind, summary and gaps."""
    gaps = data.gap_counts if data.has_gaps else {}
    series = data.series or Series()
    rows = []
    for name in naturally(set(data.names) - set(data.lagged)):
        variable = data.variable(name)
        if name in data.hidden:
            rows.append((name, "latent", counted(len(variable.states), "state"), "all"))
            continue
        if variable.is_discrete:
            summary = _of_states(
                variable, _state_counts(data, graph.parents(name) if graph else (), name)
            )
        elif variable.follow_up:
            cells, weights = data.values[name], data.row_weights
            events = _with_share(weights[cells > 0].sum(), weights[~np.isnan(cells)].sum())
            summary = f"events: {events}; follow-up: {_of_numbers(np.abs(cells), weights)}"
        else:
            summary = _of_numbers(data.raw_values[name], data.row_weights)
        missing = _with_share(gaps[name], data.n_samples) if name in gaps else "0"
        rows.append((_as_modelled(name, series), IN_WORDS[variable.kind], summary, missing))
    header = ["variable", "kind", "summary", "missing"]
    caption = counted(data.n_samples, "row")
    if data.subject is not None and data.subjects is not None:
        caption += f", of {counted(len(np.unique(data.subjects)), 'subject')} ({data.subject})"
    table = TextTable.of(caption, header, rows)
    note = "Each summary is of the rows that show the variable."
    if series.depth:
        note += f" Only rows with {counted(series.depth, 'unbroken step')} before them count."
    return replace(table, notes=(note,))


def _as_modelled(name: str, series: Series) -> str:
    if name not in series.differences:
        return name
    level = Variable(name, Kind.MEASUREMENT, log_shift=series.differences[name].log_shift)
    return f"change in {level.modelled_name}"


def _state_counts(data: Encoded, parents: Sequence[str], name: str) -> np.ndarray:
    """From the variable's family, which a table on a cluster remembers once the cluster is gone."""
    cells = data.occupied_cells([data.index[member] for member in (*parents, name)])
    n_states = len(data.variable(name).states)
    return np.bincount(cells.columns, cells.counts, n_states)[:n_states]  # gaps come last


def _of_states(variable: Variable, counts: np.ndarray) -> str:
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_STATES])
    parts = [f"{variable.states[s]}: {_with_share(counts[s], counts.sum())}" for s in commonest]
    if len(counts) > MAX_STATES:
        parts.append(f"and {counted(len(counts) - MAX_STATES, 'rarer state')}")
    return "; ".join(parts)


def _with_share(count: float, total: float) -> str:
    return f"{count:,.2f}".removesuffix(".00") + f" ({count / total:.1%})"


def _of_numbers(column: np.ndarray, row_weights: np.ndarray) -> str:
    order = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]  # gaps sort last
    values = column[order]
    weights = row_weights[order]
    total = weights.sum()
    mean = weights @ values / total
    std = np.sqrt(weights @ (values - mean) ** 2 / (total - 1 if total > 1 else total))
    # A quartile that falls between two rows is their mean.
    places = total * np.array([0.25, 0.5, 0.75])
    below = values[np.searchsorted(weights.cumsum(), places, "left")]
    above = values[np.searchsorted(weights.cumsum(), places, "right")]
    lower, median, upper = below / 2 + above / 2
    # Three digits of the spread, and the rest to match.
    decimals = max(0, 2 - int(np.floor(np.log10(std)))) if 0 < std < np.inf else 2
    style = f",.{decimals}f" if decimals < 9 and std < 1e12 else ".4g"
    exact = ",.0f" if std < 1e12 and (values == values.round()).all() else style
    return (
        f"mean {mean:{style}} (SD {std:{style}}); median {median:{style}} (quartiles "
        f"{lower:{style}} to {upper:{style}}); range {values[0]:{exact}} to {values[-1]:{exact}}"
    )


def assumptions(fit: GraphFit, settings: Mapping[str, str]) -> list[str]:
    """`settings` are those of the result's provenance."""
    data = fit.data
    feedback = "feed back on itself within a step" if data.lagged else "feed back on itself"
    assumed = [
        *_on_rows(data),
        "To read an edge as a cause, no two variables may have an unmeasured common cause, no "
        f"variable may {feedback}, and no row may have been selected by its values. The "
        "data cannot confirm this.",
    ]
    if settings.get("missing") == "drop":
        assumed.append("Incomplete rows were dropped. The rows that are left must be typical.")
    if data.discrete and fit.model.is_full_tables:
        assumed.append(
            "Each discrete variable has a table, with free probabilities for every joint state of "
            "its parents."
        )
    return [*assumed, *data_notes(data, fit.model.name)]


def _on_rows(data: Encoded) -> list[str]:
    """`data_notes` goes on to say how rows that belong together were treated."""
    assumed = []
    if data.series and data.series.lags:
        assumed.append(
            "The same graph and parameters hold at every time. Given the last "
            f"{counted(data.series.lags, 'step')}, a row is independent of all before them. A "
            "longer memory, or a trend or season that no term models, can show as edges."
        )
    elif data.series:
        assumed.append("The same graph and parameters hold at every time, and no lag is modelled.")
    if data.subject is not None:
        levels = (
            ", but for their intercepts, which are normal and unrelated between variables."
            if data.n_subjects
            else ". None has a level of its own, so a lasting difference can show as edges."
        )
        assumed.append(
            f"The subjects, named by {data.subject!r}, are independent, and share one graph and "
            f"its parameters{levels}"
        )
    return assumed or [
        "The rows are independent, and come from one population. Repeated measures, clusters and "
        "time series break this, and make the evidence look stronger than it is."
    ]


def form_table(result: GraphScore) -> TextTable:
    """Under full tables, a variable's kind says what its form is."""
    forms = {} if result.fit.model.is_full_tables else result.forms
    rows = [(name, forms[name]) for name in naturally(forms)]
    return TextTable.of("How each variable depends on its parents", ["variable", "form"], rows)


def edge_table(network: Network, own: TextTable | None = None) -> TextTable:
    """Each edge's sign and strength, the strongest first, after the columns of the result's `own`
    table of edges. A pair that the network does not join comes last."""
    series = network.graph.annotations.series or Series()

    def with_state(name: str, sign: int) -> str:
        state = higher_state(network.distributions[name].variable)
        variable = series.split(name).variable
        shown = _as_modelled(variable, series) + name.removeprefix(variable)
        return printable(f"{shown} ({state})" if sign and state else shown)

    edges = edges_naturally(network.graph.edges)
    own = own or TextTable.of("", ["from", "to"], edges)
    unplaced = {frozenset(row[:2]): row for row in own.rows}
    rows = []
    influences = edge_influences(network, edges).items()
    for edge, (sign, strength) in sorted(influences, key=lambda item: -round(item[1].strength, 2)):
        ends = {printable(name): with_state(name, sign) for name in edge}
        if row := unplaced.pop(frozenset(ends), None):
            rows.append([ends[row[0]], ends[row[1]], *row[2:], SIGNS[sign], f"{strength:.2f}"])
    rows += [[*row, "", ""] for row in unplaced.values()]
    note = (
        "With the child's other parents held, + means that the two rise together, and − that one "
        "falls as the other rises; a sign refers to any state in brackets. An edge has none if it "
        "works both ways, or if an end has no order. Strength runs "
        f"{scale_of_strength(network)}. It says how large a link is, and not how sure."
    )
    header, is_numeric = [*own.header, "sign", "strength"], [*own.is_numeric, False, True]
    return TextTable("The edges", header, rows, is_numeric, (*own.notes, note))
