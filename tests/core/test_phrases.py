import inspect

import numpy as np
import pytest

import bnscore as bn
from bnscore.core.errors import notify, warn
from bnscore.core.phrases import TAKEN_BY, option, plain_number
from bnscore.core.provenance import recording_provenance


def test_a_message_names_the_call_that_takes_an_option():
    taken = {call: set(inspect.signature(getattr(bn, call)).parameters) for call in TAKEN_BY}
    named = {call: set(names.split()) for call, names in TAKEN_BY.items()}
    assert all(named[call] <= taken[call] for call in named)
    assert set.union(*taken.values()) - set.union(*named.values()) == {"path", "table"}
    assert option("lags", 1) == "Dataset(lags=1) (--lags 1)"
    assert option("header", False) == "read_csv(header=False) (--no-header)"
    assert option("effort") == "effort= (--effort)"


def test_numbers_are_as_in_a_paper():
    numbers = np.array([11600, 2007, 1, -0.0, 0.25, 1.5e9])
    assert " ".join(map(plain_number, numbers)) == "11,600 2007 1 0 0.25 1,500,000,000"


def test_a_notice_that_is_issued_later_is_still_one():
    with recording_provenance(quietly=True) as recorded:
        notify("A column was left out.")
    with pytest.warns(bn.BnscoreNotice):
        warn(recorded.warnings[0])
