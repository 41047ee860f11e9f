"""A command writes its files, whatever becomes of what it prints."""

import os
import subprocess
import sys

import bnscore as bn


def test_a_closed_pipe_loses_no_file(write, tmp_path):
    write("A,B\n" + "y,y\nn,n\n" * 10)
    reader, writer = os.pipe()
    os.close(reader)
    # One tier alone brings a warning, so that both streams are written to.
    line = ["learn", "table.csv", "--tiers", "A,B", "-o", "graph.json"]
    done = subprocess.run(
        [sys.executable, "-m", "bnscore", *line], stdout=writer, stderr=writer, cwd=tmp_path
    )
    os.close(writer)
    assert done.returncode == 0
    assert len(bn.read_graph(tmp_path / "graph.json").edges) == 1
