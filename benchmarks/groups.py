"""How often a comparison of groups finds a difference, where there is none and where there is."""

import numpy as np
import pandas as pd

import bnscore as bn
from benchmarks.simulated import mixed_table
from benchmarks.timing import header, row, timed

N_SPLITS = 5
N_TABLES = 10


def with_one_difference(seed):
    """Twenty variables. One slope is 0.6 in one group, and 0.1 in the other."""
    random = np.random.default_rng(seed)
    frame, _ = mixed_table(19, 1000, seed)
    parent, group = frame.select_dtypes("float").columns[-1], random.choice(["a", "b"], 1000)
    standard = (frame[parent] - frame[parent].mean()) / frame[parent].std()
    y = np.where(group == "a", 0.6, 0.1) * standard + random.normal(size=1000)
    return frame.assign(y=y, group=group), {parent, "y"}


def race(tables, peers, options):
    header("tables", "found at 0.9", "false edges", "false levels", "times `learn`")
    random = np.random.default_rng(options.seed)
    cases = {"one slope differs": [with_one_difference([options.seed, k]) for k in range(N_TABLES)]}
    if options.data:
        items = pd.read_csv(options.data / "mixed/personality.csv.gz").filter(regex=r"^[A-Z]\d$")
        halves = (random.permutation(len(items)) % 2 for _ in range(N_SPLITS))
        cases["random halves of `personality`"] = [(items.assign(group=h), None) for h in halves]
    for label, drawn in cases.items():
        totals, seconds = np.zeros(3, int), []
        for frame, truth in drawn:
            took, found = timed(bn.compare_groups, frame, "group")
            sure = found.table.query("probability >= 0.9")[["from", "to"]].to_numpy()
            n_found = list(map(set, sure)).count(truth)
            totals += n_found, len(sure) - n_found, (found.levels["probability"] >= 0.9).sum()
            seconds.append(took)
        alone = timed(bn.learn_graph, drawn[0][0])[0]
        row(f"{label}, {len(drawn)} times", *totals.tolist(), seconds[0] / alone)
