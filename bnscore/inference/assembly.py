"""From the fitted families of a graph to its `Network`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bnscore.core.phrases import option
from bnscore.data.bins import Cuts
from bnscore.data.encoded import Encoded
from bnscore.graph.dag import DAG
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.inference.network import Network
from bnscore.inference.observed_shares import observed_shares_of
from bnscore.inference.ranges import Ranges, ranges_of
from bnscore.nodes.criterion import Hyperparameters
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.scaled_node import in_user_units

MAX_CELLS = 50_000_000  # in all tables together


def network_on_data(
    graph: DAG, families: Sequence[FamilyFit], prior: Hyperparameters, data: Encoded
) -> Network:
    """The network, with what it keeps of the data. A variable with a column is not hidden."""
    graph = graph.with_hidden(data.hidden)
    network = network_of_families(graph, families, prior, data.cuts, ranges_of(data))
    return replace(network, observed_shares=observed_shares_of(families, data))


def network_of_families(
    graph: DAG,
    families: Sequence[FamilyFit],
    prior: Hyperparameters,
    cuts: Cuts,
    ranges: Ranges | None = None,
) -> Network:
    sizes = {family.child: max(family.n_cells, family.n_parameters) for family in families}
    check_cells(sizes, MAX_CELLS)
    distributions = {family.child: in_user_units(family.distribution(prior)) for family in families}
    return Network(graph, distributions, cuts, ranges or {})


def check_cells(cells: Mapping[str, int], limit: int) -> None:
    if sum(cells.values()) > limit:
        raise TooLarge(
            f"The tables would hold more than {limit:,} cells, which is the limit; the largest is "
            f"that of {max(cells, key=cells.__getitem__)!r}. Use a graph with fewer parents, as "
            f"{option('max_parents')} gives."
        )
