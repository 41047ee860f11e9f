"""`enumerate_evidence`: how small graphs spread their evidence over every possible data set."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_integer
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import counted
from bnscore.core.provenance import record, with_provenance
from bnscore.core.special import log_gamma
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Variable
from bnscore.defaults import set_up
from bnscore.evidence.compare_models import Name
from bnscore.fit.resolve import fit_graph, resolve_graph
from bnscore.formats.graph_files import GraphLike, load_graph
from bnscore.nodes.model import full_tables
from bnscore.scores.base import Prior
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.registry import as_prior

MAX_CELLS = 64
MAX_TABLES = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class EvidenceSpread(Displayed):
    """Each graph's evidence as a distribution over all data sets of one size."""

    n_samples: int
    _table: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """A column for each graph, which sums to 1, and a row for each table of joint counts:
        the probability of all the data sets that have those counts."""
        return np.exp(self._table)

    @property
    def expected_log_bayes_factors(self) -> pd.DataFrame:
        """The mean of ln p(D|row) − ln p(D|column), over data from the row's graph."""
        logs = self._table.to_numpy()
        expected = [np.exp(true) @ (true[:, None] - logs) for true in logs.T]
        return pd.DataFrame(expected, self._table.columns.rename("true graph"), self._table.columns)

    def summary(self) -> Summary:
        grid = TextTable.of_frame("Expected log Bayes factors", self.expected_log_bayes_factors)
        return Summary(
            f"The evidence over all data sets of {counted(self.n_samples, 'row')}", tables=[grid]
        )


@with_provenance
def enumerate_evidence(
    graphs: Mapping[Name, GraphLike],
    sizes: Mapping[str, int],
    n_samples: int,
    *,
    prior: Prior | str = BDeu(),
) -> EvidenceSpread:
    """The exact evidence of each graph on every data set, for variables with `sizes` states.

    >>> spread = enumerate_evidence({"apart": [], "linked": "A -> B"}, {"A": 2, "B": 2}, 4)
    >>> spread.table.sum().round(9).tolist()
    [1.0, 1.0]
    """
    if not (isinstance(graphs, Mapping) and isinstance(sizes, Mapping) and graphs and sizes):
        raise BnscoreError(
            "Give graphs and sizes as mappings by name, each with at least one entry."
        )
    chosen = as_prior(prior)
    by_name = {str(name): size for name, size in sizes.items()}
    names = tuple(sorted(by_name))
    shape = [check_integer(f"The size of {name!r}", by_name[name], 1) for name in names]
    cells = math.prod(shape)
    rows = check_integer("n_samples", n_samples, 1, MAX_TABLES)
    if cells > MAX_CELLS or math.comb(rows + cells - 1, rows) > MAX_TABLES:
        raise BnscoreError(
            f"The limits are {MAX_CELLS} joint states and {MAX_TABLES:,} tables of counts. Use "
            "fewer variables, states or rows."
        )
    codes = np.array(list(itertools.product(*map(range, shape))), np.uint16).T
    variables = tuple(
        Variable.label(name, map(str, range(size))) for name, size in zip(names, shape, strict=True)
    )
    joint = Encoded(variables=variables, codes=codes)
    model = full_tables()
    setup = set_up(joint, chosen, model.name)
    dags = [resolve_graph(load_graph(graph), setup) for graph in graphs.values()]
    record({"prior": chosen.name, "sizes": by_name, "graphs": dict(zip(graphs, dags, strict=True))})
    logs = {}
    # Each way to put cells − 1 bars among the rows is one table of counts.
    for bars in itertools.combinations(range(rows + cells - 1), cells - 1):
        counts = np.diff([-1, *bars, rows + cells - 1]) - 1
        log_orders = log_gamma(rows + 1) - log_gamma(counts + 1).sum()
        data = joint.reweighted(counts)
        fits = (fit_graph(data, dag, model, chosen) for dag in dags)
        logs[tuple(counts.tolist())] = [log_orders + fit.score_parts(chosen).total for fit in fits]
    index = pd.Index(list(logs), name="counts", tupleize_cols=False)
    return EvidenceSpread(rows, pd.DataFrame(list(logs.values()), index, list(graphs)))
