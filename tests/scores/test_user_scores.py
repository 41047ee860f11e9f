"""A user's own function or subclass as a score."""

import math
import pickle

import pytest
from pytest import approx

import bnscore as bn

from support.published import CORONARY


def test_a_users_function(coronary):
    scored = bn.score_graph(coronary, CORONARY, score=lambda family: -family.q)
    assert pickle.loads(pickle.dumps(scored)).score == -14
    with pytest.raises(bn.BnscoreError, match="returned nan for 'Family'"):
        bn.score_graph(coronary, CORONARY, score=lambda family: math.nan)


class FewParents(bn.BIC):
    def __call__(self, family):
        return super().__call__(family) if len(family.parents) < 2 else -math.inf


@pytest.mark.parametrize("search", ["auto", "hc", "tabu", "order", "exact"])
def test_a_subclass_that_overrides_its_call_is_used(coronary, search):
    found = bn.learn_graph(coronary, score=FewParents(), search=search, effort=0.1)
    assert found.score == approx(bn.learn_graph(coronary, max_parents=1).score)
    assert found.method == "FewParents" and "bias of FewParents" in " ".join(str(found).split())
    with pytest.raises(bn.BnscoreError, match="methods differ"):
        bn.compare_models({"mine": found, "bic": bn.score_graph(coronary, [])})


def test_a_users_score_gives_probabilities_only_if_it_claims_to(coronary):
    class Mine(bn.Score):
        def __call__(self, family):
            return bn.BDeu()(family)

    class Claiming(Mine):
        name, estimates_evidence = "mine", True

    with pytest.raises(bn.BnscoreError, match="Mine does not estimate the evidence"):
        bn.edge_posterior(coronary, score=Mine())
    found = pickle.loads(pickle.dumps(bn.edge_posterior(coronary, score=Claiming)))
    assert (found.method, found.log_sum) == ("mine", approx(-6727.997680, abs=1e-6))
    with pytest.raises(bn.BnscoreError, match="must define __call__"):
        bn.score_graph(coronary, [], score=bn.Score)


def test_a_prior_that_overrides_its_call_is_refused_as_a_prior(coronary):
    class Odd(bn.BDeu):
        def __call__(self, family):
            return 0.0

    assert bn.score_graph(coronary, [], score=Odd()).score == 0
    for use in (bn.Laplace, lambda prior: bn.fit_network(coronary, [], prior=prior)):
        with pytest.raises(bn.BnscoreError, match="Odd has a __call__ of its own"):
            use(Odd())
