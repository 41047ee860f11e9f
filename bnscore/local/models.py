"""Which local model each node of a graph has."""

from __future__ import annotations

from typing import TypeAlias

from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import DAG
from bnscore.local.multinomial import Multinomial
from bnscore.local.table import ProbabilityTable

# One member for each kind of node.
LocalModel: TypeAlias = Multinomial
Distribution: TypeAlias = ProbabilityTable


def local_models(data: Encoded, graph: DAG) -> list[LocalModel]:
    """One for each variable, in the data's order."""
    families = enumerate(parent_numbers(graph, data.names))
    return list(map(Multinomial, data.families(families)))
