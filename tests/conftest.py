"""The fixtures that tests in several files share."""

import gc
import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

import bnscore as bn
from bnscore.cli import app
from bnscore.core.running import monitor
from bnscore.nodes.glm import regression_scorer
from bnscore.nodes.table import count_scorer
from bnscore.search.local import moves

from support.naive import random_frame, random_measurements
from support.paths import DATASETS
from support.tables import MEASUREMENTS, MIXED_GRAPH, textbook

PROGRAM = typer.main.get_command(app)
TABLE_COMMANDS = set(PROGRAM.commands) - {"compile"}


def pytest_configure():
    """Each core has a worker of its own, which inherits this. More threads would only wait."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    """The libraries' objects live to the end, so the collector need not walk them in each test."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def one_thread_unless_asked():
    """The other cores have workers of their own. The tests of threads name their `n_jobs`."""
    count_threads = monitor.count_threads
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(monitor, "count_threads", lambda n: count_threads(1 if n is None else n))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_stopgaps():
    """So that the tests reach the kernels, whether or not the cache is full."""
    for stopgap in (count_scorer._STOPGAP, moves._STOPGAP, *regression_scorer.STOPGAPS.values()):
        stopgap._seconds_left = 0


@pytest.fixture(scope="session")
def coronary():
    return bn.read_csv(DATASETS / "coronary.csv", auto=False)


@pytest.fixture(scope="session")
def curve():
    table = bn.load_dataset("curve")
    return table["x"].astype(float).to_numpy(), table["t"].astype(float).to_numpy()


@pytest.fixture(scope="session")
def reference_data():
    """The folder of published tables, networks and graph files, which is too large to ship."""
    folder = os.environ.get("BNSCORE_TEST_DATA")
    if not folder:
        pytest.skip("BNSCORE_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def write(tmp_path):
    """Save text or bytes in a scratch folder, and return the path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def run_plain(tmp_path, monkeypatch):
    """Run a command as it is typed, in a scratch folder that holds the bundled tables."""
    for path in DATASETS.iterdir():
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("typer.testing._get_command", lambda _: PROGRAM)  # not built anew each run

    def run(line, *more, code=0):
        result = CliRunner().invoke(
            app, [*shlex.split(line), *map(str, more)], catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def run(run_plain):
    """The same under --no-auto, for the textbook's numbers and for columns as they are declared."""

    def run(line, *more, code=0):
        reads_a_table = line.partition(" ")[0] in TABLE_COMMANDS and "--auto" not in line
        return run_plain(line, *more, *["--no-auto"] * reads_a_table, code=code)

    return run


@pytest.fixture(scope="module")
def mixed_frame():
    """The factors f0 and f1, and the measurements x0 to x3."""
    return random_measurements(np.random.default_rng(4), 4, 300, 0.8, factors=2)


@pytest.fixture(scope="module")
def mixed_network(mixed_frame):
    return bn.fit_network(textbook(mixed_frame, continuous=MEASUREMENTS), MIXED_GRAPH)


@pytest.fixture(scope="module")
def discrete_fit():
    """A table of five discrete variables, and a network fitted to it."""
    frame = random_frame(np.random.default_rng(2), 5, 300)
    return frame, bn.fit_network(frame, "A -> C; B -> C -> D; B -> E", prior=bn.BDeu(4))


@pytest.fixture(scope="module")
def longley():
    table = bn.load_dataset("longley")
    return table.drop(columns=["Obs", "TOTEMP"]), table["TOTEMP"]
