"""Complete tables whose gaps are drawn from their posterior, as multiple imputation needs."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bnscore.core.provenance import recording_provenance
from bnscore.data.encoded import Encoded
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.missing.fillings import Fillings
from bnscore.inference.observed_shares import with_drawn_parameters
from bnscore.nodes.scaled_node import all_on_model_scale
from bnscore.scores.base import Prior


def drawn_tables(fit: GraphFit, prior: Prior, random: np.random.Generator) -> Iterator[Encoded]:
    """Without end. Each is filled under parameters of its own, and is on the model's scale."""
    with recording_provenance(quietly=True):  # the fit's own result warns of its troubles
        network = fit.network(prior)
    fitted = all_on_model_scale(network.distributions)
    rows = fit.data.distinct()
    while True:
        nodes = with_drawn_parameters(fitted, network.observed_shares, random)
        yield Fillings(rows, nodes, 1, random).draw(nodes)
