"""An earlier revision of bnscore as a peer. Run as a script, this prints its scores on a table."""

import inspect
import io
import json
import os
import subprocess
import sys
import tarfile
import warnings
from pathlib import Path

SEEDS = range(5)
ROOT = Path(__file__).parents[1]


def checked_out(revision: str, scratch: Path) -> dict[str, str]:
    """An environment in which Python imports that revision."""
    folder = scratch / revision
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", revision], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return os.environ | {"PYTHONPATH": str(folder)}


def scores(path: Path, environment: dict[str, str]) -> tuple[list[float], list[float]]:
    """For each seed, at the efforts 1 and 4."""
    command = [sys.executable, __file__, path]
    return json.loads(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL))


if __name__ == "__main__":
    import bnscore as bn

    warnings.simplefilter("ignore")
    no_auto = {"auto": False} if "auto" in inspect.signature(bn.Dataset).parameters else {}
    data = bn.Dataset(sys.argv[1], **no_auto)
    print([[bn.learn_graph(data, effort=e, seed=seed).score for seed in SEEDS] for e in (1, 4)])
