import json

import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.tables import textbook


def test_shares_are_weighted_and_saved(tmp_path):
    frame = pd.DataFrame(
        {
            "a": ["x", "y", None, None, "x"],
            "b": [None, None, "x", "y", "y"],
            "c": list("xyxyx"),
            "d": list("xxyyy"),
            "n": [3, 3, 1, 2, 1],
        }
    )
    data = textbook(frame, missing="keep", weights="n")
    network = bn.fit_network(data, "a -> b; a -> c; d")
    # Only a tenth show both a and b, which is less than 0.7 × 0.4.
    expected = {"a": 0.7, "b": 0.28, "c": 0.7}
    assert network.observed_shares == approx(expected)

    path = tmp_path / "n.json"
    bn.write_network(network, path)
    assert bn.read_network(path).observed_shares == approx(expected)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"observed_shares": {"a": 2}}))
    with pytest.raises(bn.BnscoreError, match="'observed_shares' must"):
        bn.read_network(path)
