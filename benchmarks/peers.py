"""Finding the peers, and running each in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import bnscore as bn
from benchmarks.tables import Case

HERE = Path(__file__).parent
# Each peer's library, and the variable that names its interpreter if it needs another.
PYTHON_PEERS = {
    "pybnesian": ("pybnesian", "PYBNESIAN_PYTHON"),
    "pybnesian-gaussian": ("pybnesian", "PYBNESIAN_PYTHON"),
    "flop": ("flopsearch", "FLOP_PYTHON"),
    "pyagrum": ("pyagrum", "PYAGRUM_PYTHON"),
    "pgmpy": ("pgmpy", "PGMPY_PYTHON"),
    "andrey-hc": ("andrey", "ANDREY_PYTHON"),
    "andrey-boss": ("andrey", "ANDREY_PYTHON"),
}


class Outcome(NamedTuple):
    seconds: float  # of the search alone, on data in memory
    graph: bn.DAG
    shares: dict[frozenset[str], float]  # of a bootstrap's graphs that join two variables


class Peers:
    def __init__(self, wanted: list[str] | None, patience: float) -> None:
        self._patience, self._gave_up_at = patience, {}
        self._commands = {}
        for name, (library, variable) in PYTHON_PEERS.items():
            python = os.environ.get(variable, sys.executable)
            if _succeeds(
                python, "-c", f"import importlib.util as u; assert u.find_spec({library!r})"
            ):
                self._commands[name] = [python, str(HERE / "run_peer.py"), name]
        rscript = os.environ.get("RSCRIPT") or shutil.which("Rscript")
        if rscript and _succeeds(rscript, "-e", "library(bnlearn)"):
            for search in ("hc", "tabu", "boot", "sem", "gaussian"):
                self._commands[f"bnlearn-{search}"] = [rscript, str(HERE / "run_peer.R"), search]
        self.names = [name for name in self._commands if wanted is None or name in wanted]

    def command(self, name: str) -> list[str] | None:
        return self._commands[name] if name in self.names else None

    def run(
        self, name: str, case: Case, patience: float | None = None, runs: int = 1
    ) -> Outcome | None:
        """None if the peer is absent, fails, or has run out of time on a table no larger.

        The patience is for each of the runs, and the seconds are those of the quickest.
        """
        size = case.frame.size * case.frame.shape[1]
        if name not in self.names or size >= self._gave_up_at.get(name, size + 1):
            return None
        command = [*self._commands[name], str(case.path), str(runs)]
        timeout = runs * (patience or self._patience)
        try:
            done = subprocess.run(command, capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            self._gave_up_at[name] = size
            return None
        if done.returncode:
            print(f"{name} failed on {case.label}: {done.stderr.decode()[-200:]}", file=sys.stderr)
            return None
        seconds, *lists = json.loads(done.stdout.splitlines()[-1])
        names = case.frame.columns
        directed, undirected = ([names[pair] for pair in kind] for kind in lists[:2])
        shares = {frozenset(names[pair]): share for pair, share in zip(*lists[2:], strict=True)}
        return Outcome(seconds, bn.CPDAG(directed, undirected).to_dag(), shares)


def _succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0
