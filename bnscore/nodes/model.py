"""Which local model each node of a graph has."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from bnscore.data.family import Family
from bnscore.data.moments import AnyFamily
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.gaussian.gaussian_family import LinearGaussian
from bnscore.nodes.table.multinomial import Multinomial
from bnscore.nodes.table.probability_table import ProbabilityTable

if TYPE_CHECKING:  # these load pandas, which `--help` does without
    from bnscore.data.encoded import Encoded
    from bnscore.graph.dag import DAG

# One member for each kind of node.
LocalModel: TypeAlias = Multinomial | LinearGaussian
Distribution: TypeAlias = ProbabilityTable | ConditionalGaussian


def local_model(family: AnyFamily) -> LocalModel:
    return Multinomial(family) if isinstance(family, Family) else LinearGaussian(family)


def local_models(data: Encoded, graph: DAG) -> list[LocalModel]:
    """One for each variable, in the data's order."""
    parents = ([data.index[parent] for parent in graph.parents(name)] for name in data.names)
    return list(map(local_model, data.families(enumerate(parents))))
