"""Making a `Network`: from data, from a file, or from pgmpy."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from bnscore import files
from bnscore.data.dataset import DataLike, encode
from bnscore.data.encoded import Encoded
from bnscore.errors import BnscoreError, option
from bnscore.files import PathLike
from bnscore.formats.graphs import dag_of, read_record, write_record
from bnscore.formats.record import GraphRecord, NodeTable
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import DAG
from bnscore.network.model import Network, row_numbers
from bnscore.scoring.graph_score import resolve_graph
from bnscore.scores.base import BDeu, Prior, as_prior

MOST_CELLS = 50_000_000  # in all tables together


def fit_network(data: DataLike, graph: Any, *, prior: Prior | str = BDeu()) -> Network:
    """Fit a graph's tables. Each probability is its posterior mean, (m_ijk + a) / (m_ij + r a).

    >>> network = fit_network(bn.load_dataset("coronary"), "Smoking -> Pressure")
    >>> network.tables["Pressure"].round(2).to_numpy().tolist()
    [[0.54, 0.46], [0.61, 0.39]]
    """
    chosen, encoded = as_prior(prior), encode(data)
    return fit_tables(encoded, resolve_graph(graph, encoded, chosen), chosen)


def fit_tables(data: Encoded, graph: DAG, prior: Prior) -> Network:
    formula, parents = prior._formula(data.n_samples), parent_numbers(graph, data.names)
    cells = [
        math.prod(data.sizes[v] for v in (*given, child)) for child, given in enumerate(parents)
    ]
    if sum(cells) > MOST_CELLS:
        raise BnscoreError(
            f"The tables would hold more than {MOST_CELLS:,} cells, which is the limit; the "
            f"largest is that of {data.names[cells.index(max(cells))]!r}. Use a graph with fewer "
            f"parents, as {option('max_parents')} gives."
        )
    tables = []
    for child, given in enumerate(parents):
        members = [*given, child]
        cell = row_numbers(data.codes[members], [data.sizes[v] for v in members])
        counts = np.bincount(cell, data.weights, cells[child]).reshape(-1, data.sizes[child])
        smoothed = counts + (formula.ess / cells[child] + formula.pseudocount)
        names = tuple(data.names[parent] for parent in given)
        rows = smoothed / smoothed.sum(axis=1, keepdims=True)
        tables.append((data.names[child], NodeTable(data.states[child], names, rows)))
    return network_of(GraphRecord.of_tables(tables), "The network")


def read_network(path: PathLike, *, format: str | None = None) -> Network:
    """Read a fitted network from our JSON, BIF, XMLBIF or XDSL."""
    return network_of(read_record(path, format), files.describe(path))


def write_network(network: Network, path: PathLike, *, format: str | None = None) -> None:
    """Write a fitted network as our JSON, BIF, XMLBIF or XDSL, by the path's ending or `format`."""
    if not isinstance(network, Network):
        raise BnscoreError(
            f"write_network takes a Network, not a {type(network).__name__}. Make one with "
            "fit_network, or use write_graph."
        )
    write_record(network._record, path, format)


def network_of(record: GraphRecord, source: str) -> Network:
    if not record.tables:
        raise BnscoreError(
            f"{source} holds a graph without tables. Fit them with fit_network (--data FILE)."
        )
    graph = dag_of(record, source)
    tables = {name: record.tables[name] for name in graph.topological_order()}
    return Network(graph, GraphRecord(list(tables), graph.edges, tables=tables))
