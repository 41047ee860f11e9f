"""`bnscore compile`: fill the cache of machine code, by small jobs that reach every kernel."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from bnscore import lazy
from bnscore.core.errors import BnscoreWarning
from bnscore.core.jit import always_compiled

if TYPE_CHECKING:
    import pandas as pd

CHAIN = "A -> B -> C"


def compile() -> None:
    """Compile everything now, so that later jobs run at full speed.

    Run it once after installing, or when building an image. It takes about two minutes. To choose
    the folder of the cache, set NUMBA_CACHE_DIR, now and in later runs.

    Example: bnscore compile
    """
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    walks = pd.DataFrame(random.normal(size=(300, 3)).cumsum(axis=1), columns=list("ABC"))
    labels = walks > 0
    with always_compiled(), warnings.catch_warnings():
        warnings.simplefilter("ignore", BnscoreWarning)
        mixed = walks.assign(
            A=labels["A"], **{f"noise {k}": random.normal(size=300) for k in range(5)}
        )
        lazy.learn_graph(mixed, probabilities=False)
        of_subjects = mixed[["A", "B"]].assign(id=np.arange(300) % 10)
        lazy.learn_graph(lazy.Dataset(of_subjects, subject="id"), probabilities=False)
        # Counting has other machine code for fractional weights, and for codes of two bytes.
        for table in (labels, labels.assign(C=[f"c{row}" for row in labels.index])):
            _search(lazy.Dataset(table))
            _search(lazy.Dataset(table.assign(weight=0.5), weights="weight"))
        _search(lazy.Dataset(walks, continuous=list(walks)))
        for method in ("exact", "mcmc"):
            lazy.edge_posterior(labels, method=method, effort=0.001, n_jobs=1).sample(1, seed=0)
        _infer(labels.astype(str).mask(random.random(labels.shape) < 0.1))
    print("Everything is compiled.")


def _search(data: lazy.Dataset) -> None:
    for search in ("order", "exact"):
        lazy.learn_graph(data, model="tables", score="bic", search=search, effort=0.001)


def _infer(with_gaps: pd.DataFrame) -> None:
    data = lazy.Dataset(with_gaps, missing="keep")
    lazy.compare_scores(data, CHAIN)
    network = lazy.fit_network(data, CHAIN)
    network.query("A", given={"C": "True"})
    network.impute(with_gaps)
    network.impute(with_gaps, draws=2, seed=0)
