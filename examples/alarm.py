"""Recover a known network, and draw where the result and BIC go wrong. Writes to figures/."""

from pathlib import Path

import bnscore as bn

figures = Path("figures")
figures.mkdir(exist_ok=True)
data = bn.Dataset(bn.load_dataset("alarm"))
truth = bn.DAG(bn.load_dataset("alarm-graph"))

for search in ("hc", "tabu", "order"):
    found = bn.learn_graph(data, score="bic", search=search)
    print(f"{search:6} BIC {found.score:.1f}, {bn.shd(found, truth)} edges from the truth")

found.plot().savefig(figures / "alarm.png")
found.plot(against=truth).savefig(figures / "alarm-differences.png")
found.plot("progress").savefig(figures / "alarm-progress.png")

scores = bn.compare_scores(data, found.graph)
print(scores.verdict)
scores.plot("errors").savefig(figures / "alarm-errors.png")
scores.plot("growth").savefig(figures / "alarm-growth.png")
