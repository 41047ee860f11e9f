"""Fitting each node of a graph to data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from bnscore.core.phrases import option
from bnscore.data.bins import Cuts
from bnscore.graph.dag import DAG
from bnscore.inference.elimination_plan import TooLarge
from bnscore.inference.network import Network
from bnscore.nodes.criterion import CellPrior
from bnscore.nodes.model import LocalModel

MAX_CELLS = 50_000_000  # in all tables together


def network_of_models(
    graph: DAG, models: Sequence[LocalModel], prior: CellPrior, cuts: Cuts
) -> Network:
    check_cells({m.family.child: max(m.n_cells, m.n_parameters) for m in models}, MAX_CELLS)
    return Network(graph, {model.family.child: model.distribution(prior) for model in models}, cuts)


def check_cells(cells: Mapping[str, int], most: int) -> None:
    if sum(cells.values()) > most:
        raise TooLarge(
            f"The tables would hold more than {most:,} cells, which is the limit; the largest is "
            f"that of {max(cells, key=cells.__getitem__)!r}. Use a graph with fewer parents, as "
            f"{option('max_parents')} gives."
        )
