"""Complete tables whose gaps are drawn from their posterior, as multiple imputation needs."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bnscore.core.context import STEP
from bnscore.core.provenance import recording_provenance
from bnscore.data.encoded import Encoded
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.missing.fillings import Fillings
from bnscore.inference.observed_shares import with_drawn_parameters
from bnscore.inference.placing import numbered, placed
from bnscore.inference.sampling.series_filling import filled_series
from bnscore.nodes.row_context import RowContext
from bnscore.nodes.scaled_node import all_on_model_scale
from bnscore.scores.base import Prior


def drawn_tables(fit: GraphFit, prior: Prior, random: np.random.Generator) -> Iterator[Encoded]:
    """Without end. Each is filled under parameters of its own, and is on the model's scale."""
    with recording_provenance(quietly=True):  # the fit's own result warns of its troubles
        network = fit.network(prior)
    fitted = all_on_model_scale(network.distributions)
    rows = numbered(fit.data.distinct())
    context = RowContext.of(rows)._replace(random=random)
    is_series = rows.lagged and STEP in rows.context and not (rows.set_by_hand or rows.hidden)
    while True:
        nodes = placed(with_drawn_parameters(fitted, network.observed_shares, random), context)
        if is_series:
            yield rows.with_cells(filled_series(nodes, rows.cells(), rows.context[STEP], random))
        else:
            yield Fillings(rows, nodes, 1, random).draw(nodes)
