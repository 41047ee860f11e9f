"""Fitting each node of a graph to data."""

from __future__ import annotations

from bnscore.data.encoded import Encoded
from bnscore.errors import BnscoreError, option
from bnscore.graph.dag import DAG
from bnscore.local.formula import CellPrior
from bnscore.local.models import local_models
from bnscore.network.model import Network

MOST_CELLS = 50_000_000  # in all tables together


def fitted(data: Encoded, graph: DAG, prior: CellPrior) -> Network:
    models = dict(zip(data.names, local_models(data, graph), strict=True))
    if sum(model.n_cells for model in models.values()) > MOST_CELLS:
        largest = max(models, key=lambda name: models[name].n_cells)
        raise BnscoreError(
            f"The tables would hold more than {MOST_CELLS:,} cells, which is the limit; the "
            f"largest is that of {largest!r}. Use a graph with fewer parents, as "
            f"{option('max_parents')} gives."
        )
    distributions = {name: model.distribution(prior) for name, model in models.items()}
    return Network(graph, distributions, data.cuts)
