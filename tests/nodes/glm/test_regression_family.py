"""What holds for the regression of every kind of child."""

import numpy as np
import pandas as pd
import pytest

import bnscore as bn
from bnscore.glm.terms.registry import TERMS
from bnscore.nodes.glm.generalised_family import GeneralisedFamily
from bnscore.nodes.glm.regression_family import RegressionFamily
from bnscore.scores.evidence import BestEvidence

from support.regressions import CHILDREN, REFERENCE, family_of, problem, reference_family

EVIDENCE = BestEvidence()
FRAME = problem(0)
LINES = {"f": 0, "x": 0, "z": 0}
CURVES = {"f": 0, "x": 1, "z": 3}
each_child = pytest.mark.parametrize("child", CHILDREN)


def scores(family):
    return [bn.BIC()(family), bn.Laplace()(family), EVIDENCE(family)]


@pytest.mark.parametrize("case", REFERENCE)
def test_reference_values(reference_data, case):
    family = reference_family(reference_data, case)
    found = (family.log_likelihood, family.n_parameters, bn.BIC()(family), EVIDENCE(family))
    assert found == pytest.approx(case.scores, abs=1e-3)


@each_child
def test_weights_are_repeated_rows(child):
    weights = np.random.default_rng(1).integers(4, size=len(FRAME))
    weighted = family_of(FRAME.assign(n=weights), child, CURVES, weights="n")
    repeated = family_of(FRAME.loc[FRAME.index.repeat(weights)], child, CURVES)
    assert scores(weighted) == pytest.approx(scores(repeated), abs=1e-6)


@each_child
def test_no_order_of_rows_or_columns_changes_a_score(child):
    shuffled = FRAME.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert scores(family_of(shuffled, child, CURVES)) == scores(family_of(FRAME, child, CURVES))


@each_child
def test_no_order_of_states_and_no_unit_changes_a_score(child):
    changed = FRAME.assign(
        f=FRAME["f"].map({"a": "c", "b": "a", "c": "b"}),
        logistic=1 - FRAME["logistic"],
        softmax=(FRAME["softmax"] + 1) % 4,
        ordinal=3 - FRAME["ordinal"],
        x=FRAME["x"] * 1e-9,
        z=FRAME["z"] * 1e6 + 1e9,
        normal=FRAME["normal"] * 100 - 5,
    )
    of_unit = len(FRAME) * np.log(100) if child == "normal" else 0
    found = np.add(scores(family_of(changed, child, CURVES)), of_unit)
    assert found == pytest.approx(scores(family_of(FRAME, child, CURVES)), abs=1e-6)


@each_child
def test_rows_set_by_hand_do_not_count(child):
    """Both halves have the same values in each column, so the columns' scales are the same."""
    scrambled = FRAME.assign(**{child: FRAME[child].to_numpy()[::-1]}, do=child)
    both = pd.concat([FRAME.assign(do=""), scrambled])
    family = family_of(both, child, CURVES, interventions="do")
    assert scores(family) == pytest.approx(scores(family_of(FRAME, child, CURVES)), abs=1e-6)


@each_child
def test_a_child_that_is_always_set_by_hand_scores_nothing(child):
    family = family_of(FRAME.assign(do=child), child, CURVES, interventions="do")
    assert scores(family) == [0, 0, 0]
    assert sum(family.laplace_terms(EVIDENCE.hyperparameters).values()) == pytest.approx(0)


def with_state(frame, names, row):
    """Each label has a further state, 9, which only that row has, if any."""
    columns = {name: pd.Categorical(frame[name], [*sorted(set(frame[name])), 9]) for name in names}
    if row is not None:
        for column in columns.values():
            column[row] = 9
    return frame.assign(**columns)


STATES = ["f", "logistic", "softmax", "ordinal"]
AWKWARD = {
    "rare states": with_state(FRAME, STATES, 0),
    "unused states": with_state(FRAME, STATES, None),
    "collinear parents": FRAME.assign(z=2 * FRAME["x"]),
    "a measurement that is a label": FRAME.assign(z=FRAME["f"].map({"a": 0, "b": 1, "c": 5})),
    "tied knots": FRAME.assign(x=FRAME["x"].clip(1), z=FRAME["z"].round().clip(2, 4)),
    "an outlier": FRAME.assign(z=np.append(1e9, FRAME["z"][1:])),
}


@each_child
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_columns_have_finite_scores(child, case):
    family = family_of(AWKWARD[case], child, CURVES)
    assert np.isfinite(scores(family)).all()
    lines = family_of(AWKWARD[case], child, LINES)
    assert family.log_likelihood >= lines.log_likelihood - 1e-3
    assert EVIDENCE(family) < family.log_likelihood


def test_passing_over_unpromising_terms_loses_next_to_nothing(monkeypatch):
    families = []
    for seed, bend in enumerate([0.5, 1.2]):
        frame = problem(seed, 250)
        frame["x"] = np.sinh(2 * bend * frame["x"])
        frame["z"] = np.sin(bend * frame["z"]) + frame["z"] / 3
        families += [family_of(frame, child, LINES) for child in CHILDREN[:4]]

    def best_scores():
        return [EVIDENCE(family.with_best_terms(tuple(TERMS), EVIDENCE)) for family in families]

    quick = best_scores()
    monkeypatch.setattr(GeneralisedFamily, "promises", RegressionFamily.promises)
    thorough = best_scores()
    assert sum(thorough) > sum(map(EVIDENCE, families)) + 20
    assert quick == pytest.approx(thorough, abs=0.1)
