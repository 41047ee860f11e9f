import os
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import bnscore as bn
from bnscore.cli import app


@pytest.fixture(scope="session")
def coronary():
    return bn.load_dataset("coronary")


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
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in a scratch folder that holds the bundled tables."""
    for path in (Path(__file__).parents[1] / "datasets").iterdir():
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(line, *more, code=0):
        result = CliRunner().invoke(
            app, [*shlex.split(line), *map(str, more)], catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    return run
