import numpy as np
import pandas as pd
from pytest import approx
from scipy.special import softmax

import bnscore as bn

from support.naive import all_dags
from support.tables import kept, measured, punched


def test_against_the_sampled_evidence_of_every_graph(coronary):
    data = kept(punched(coronary[["Smoking", "Pressure"]], 0.25))
    evidence = [bn.compare_scores(data, g, effort=0.02).exact for g in all_dags(data.variables)]
    posterior = bn.edge_posterior(data, score="bdeu")
    (pair,) = posterior.table.to_dict("records")
    assert 0.2 < pair["adjacency"] < 0.9 and posterior.sampled and posterior.method == "bdeu"
    assert pair["adjacency"] == approx(1 - softmax(evidence)[0], abs=3 * pair["error"])


def test_a_column_that_few_rows_show_is_judged_by_those_rows():
    random = np.random.default_rng(3)
    x0 = random.normal(size=600)
    frame = pd.DataFrame(
        {"x0": x0, "x1": np.where(np.arange(600) < 60, random.normal(x0 / 4), np.nan)}
    )
    of_those = bn.edge_posterior(measured(frame.dropna())).table["adjacency"][0]
    posterior = bn.edge_posterior(measured(frame, missing="keep"))
    assert 0.25 < of_those < 0.75
    assert posterior.table["adjacency"][0] == approx(of_those, abs=0.2)
    assert posterior.query("x1", given={"x0": 0}, graphs=20).mean == approx(0, abs=0.3)
