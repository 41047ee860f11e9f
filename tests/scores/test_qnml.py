"""qNML's regret and penalty."""

import math

import numpy as np
import pytest
from pytest import approx

from bnscore.nodes.table.regret import regret as our_regret
from bnscore.nodes.table.regret import table_regret

from support.naive import regret


def test_the_regret():
    published = {(8, 3): 2.505119, (1841, 8): 22.826250, (20_000, 108): 335.620788}
    assert {sizes: our_regret(*sizes) for sizes in published} == approx(published, abs=1e-6)
    for n, k in [(1, 2), (3, 5000), (500, 70_000), (100_000, 200_000), (10**6, 5_000)]:
        assert our_regret(n, k) == approx(regret(n, k), abs=1e-5)
    for k in (2, 3, 12):  # on endless data, only Jeffreys' normaliser is left beside BIC's charge
        limit = (k - 1) / 2 * math.log(1e15 / 2) + math.lgamma(0.5) - math.lgamma(k / 2)
        assert our_regret(1e15, k) == approx(limit, abs=1e-4)


@pytest.mark.parametrize("rows", [5, 2000, 10**7])
def test_qnml_never_charges_less_for_more_parents(rows):
    """The exact search prunes by that."""
    charges = np.array([table_regret(rows, 2.0**k, 3) for k in range(200)])
    assert (np.diff(charges) > -1e-12 * rows).all()
    assert charges[-1] == approx(rows * math.log(3))
