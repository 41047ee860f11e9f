"""Why the marginal likelihood needs no penalty: it sums to 1 over data sets. Writes to figures/."""

from pathlib import Path

import bnscore as bn

figures = Path("figures")
figures.mkdir(exist_ok=True)

graphs = {"simple": [], "middling": "A -> B", "complex": "A -> B -> C; A -> C"}
spread = bn.enumerate_evidence(graphs, {"A": 2, "B": 2, "C": 2}, n_samples=6)
print(spread)
spread.plot("spread").savefig(figures / "spread.png")
spread.plot("bayes-factors").savefig(figures / "bayes-factors.png")
