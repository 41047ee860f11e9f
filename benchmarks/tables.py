"""The tables to race on: published ones, and samples from published networks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import bnscore as bn

OF_SCIKIT_LEARN = ("digits", "breast_cancer", "wine")


class Case(NamedTuple):
    label: str
    path: Path
    frame: pd.DataFrame  # read with auto=False, so that calls take full tables and BIC
    truth: bn.DAG | None


class Tables:
    """Without a folder, the only network is ALARM, fitted to the bundled sample."""

    def __init__(self, folder: Path | None, scratch: Path, seed: int) -> None:
        self._folder, self.scratch, self._seed = folder, scratch, seed

    def each(self, labels: Iterable[str]) -> Iterator[Case]:
        """Those at hand. A label is a table's name, or a network's and a number of rows."""
        for label in labels:
            name, _, rows = label.partition(" ")
            path, truth = self.scratch / f"{name}{rows}.csv", None
            if rows and (network := self.network(name)):
                drawn = network.sample(int(rows.replace(",", "")), seed=self._seed)
                frame = drawn.sample(frac=1, axis=1, random_state=self._seed)
                truth = network.graph
            elif (
                self._folder
                and (source := self._folder / f"tables/{name}.csv.gz").exists()
                and not rows
            ):
                frame = bn.read_csv(source, auto=False)
            elif name in OF_SCIKIT_LEARN:
                frame = _in_three_levels(name)
            else:
                continue
            frame.to_csv(path, index=False)
            yield Case(label, path, bn.read_csv(path, auto=False), truth)

    def network(self, name: str) -> bn.Network | None:
        if self._folder and (path := self._folder / f"networks/{name}.bif.gz").exists():
            return bn.read_network(path)
        if name == "alarm":
            return bn.fit_network(bn.load_dataset("alarm"), bn.load_dataset("alarm-graph"))
        return None


def _in_three_levels(name: str) -> pd.DataFrame:
    """Each input is cut into thirds of its range. Those that never vary are left out."""
    from sklearn import datasets

    inputs, target = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    inputs = inputs.loc[:, inputs.nunique() > 1]
    cut = inputs.apply(pd.cut, bins=3, labels=["low", "middle", "high"])
    return cut.assign(target="class " + target.astype(str))
