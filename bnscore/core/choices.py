"""The options that take one of a few words. They are here so that `--help` imports little else."""

from typing import Final, Literal, TypeAlias

Mark = Literal[".", ","]
Missing = Literal["error", "drop", "state", "keep"]
WeightType = Literal["frequency", "survey"]
CutMethod = Literal["quantile", "width"]
Undirected = Literal["error", "extend"]
ModelName = Literal["tables", "linear", "smooth", "auto"]
SearchName = Literal["auto", "hc", "tabu", "order", "exact", "tree"]
EdgeMethod = Literal["auto", "exact", "mcmc"]
EdgePriorLike: TypeAlias = float | Literal["auto", "uniform"] | None
Intercept = Literal["free", "shrunk", "none"]
Solver = Literal["global", "fixed-point", "large-n", "integrate"]

FULL_TABLES: Final = "tables"
