"""Files are written whole or not at all."""

import os

import pytest

import bnscore as bn


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    bn.write_graph("A -> B", path := tmp_path / "graph.json")
    for failure, raised in (
        (OSError(28, "No space left"), bn.BnscoreError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ):

        def fail(_, failure=failure):
            raise failure

        monkeypatch.setattr(os, "fsync", fail)
        with pytest.raises(raised):
            bn.write_graph("C -> D", path)
        assert bn.read_graph(path) == bn.DAG("A -> B") and list(tmp_path.iterdir()) == [path]
