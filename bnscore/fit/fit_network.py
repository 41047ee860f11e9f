"""`fit_network`: a graph's distributions under a score's prior."""

from __future__ import annotations

from dataclasses import replace

from bnscore.core.choices import ModelName
from bnscore.core.errors import warn
from bnscore.core.phrases import listing
from bnscore.core.provenance import record, with_provenance
from bnscore.dataset import DataLike
from bnscore.defaults import set_up
from bnscore.fit.fit_warnings import notify_of_separation
from bnscore.fit.resolve import fit_and_tune, resolve_graph
from bnscore.fit.score_support import check_prior
from bnscore.formats.graph_files import GraphLike, load_graph
from bnscore.inference.network import Network
from bnscore.scores.base import Prior
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.penalised import BIC
from bnscore.scores.registry import as_prior


@with_provenance
def fit_network(
    data: DataLike, graph: GraphLike, *, prior: Prior | str = BDeu(), model: ModelName | None = None
) -> Network:
    """Estimate a graph's parameters. Each probability in a table is its posterior mean.

    `model` is by default the graph's own; or else full tables if all variables are categorical, and
    otherwise `"auto"`. A regression is fitted at its posterior's mode. A learned graph keeps its
    forms, and those of any other are chosen by the evidence.

    >>> network = fit_network(bn.load_dataset("coronary"), "Smoking -> Pressure")
    >>> network.tables["Pressure"].round(2).to_numpy().tolist()
    [[0.54, 0.46], [0.61, 0.39]]
    """
    given = as_prior(prior)
    # Like BIC, a fit serves every form, and takes full tables for categorical data.
    loaded = load_graph(graph)
    setup = set_up(data, BIC(), model, graphs=[loaded])
    encoded, forms, dag = (
        setup.data,
        setup.model,
        resolve_graph(loaded, setup._replace(score=given)),
    )
    fit, chosen = fit_and_tune(encoded, dag, forms, check_prior(given, encoded, forms))
    if encoded.always_set:
        warn(
            f"An experiment sets {listing(encoded.always_set)} in every row, so the data say "
            "nothing of how that comes about by itself. Trust only the answers that set it too."
        )
    record({"prior": chosen.name})
    network = fit.network(chosen)
    notify_of_separation(network, encoded)
    return replace(network, missing_codes=setup.dataset.missing_codes) if setup.dataset else network
