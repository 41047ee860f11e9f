"""`LogScaleEngine`: another engine's answers about logarithms, in the user's units."""

from __future__ import annotations

import numpy as np

from bnscore.data.variable import Cells
from bnscore.evidence.predictive import Predictive
from bnscore.evidence.scaled_predictive import ScaledPredictive
from bnscore.inference.engine import Engine, Nodes, Targets
from bnscore.nodes.scaled_node import LoggedNode


class LogScaleEngine:
    """`of_logs` answers for the nodes as they were fitted. If it is exact, so is this."""

    def __init__(self, nodes: Nodes, of_logs: Engine) -> None:
        self.of_logs = of_logs
        self._logged = {name: n.variable for name, n in nodes.items() if n.variable.is_logged}
        # A variable that is set by hand has no density, and so no Jacobian.
        self._with_density = [name for name in self._logged if isinstance(nodes[name], LoggedNode)]

    def posteriors(
        self, cells: Cells, n_rows: int, targets: Targets
    ) -> tuple[np.ndarray, np.ndarray]:
        modelled = self.modelled(cells)
        probabilities, totals = self.of_logs.posteriors(modelled, n_rows, targets)
        return probabilities, totals + self._log_jacobians(modelled, n_rows)

    def predictive(self, cells: Cells, n_rows: int, target: str) -> tuple[Predictive, np.ndarray]:
        modelled = self.modelled(cells)
        predictive, totals = self.of_logs.predictive(modelled, n_rows, target)
        if target in self._logged:
            predictive = ScaledPredictive.of(predictive, self._logged[target].modelled_scale)
        return predictive, totals + self._log_jacobians(modelled, n_rows)

    def completions(
        self, cells: Cells, n_rows: int, random: np.random.Generator | None = None, n: int = 1
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The likeliest logarithm gives a median, which is more typical than the mode."""
        modelled = self.modelled(cells)
        filled, totals = self.of_logs.completions(modelled, n_rows, random, n)
        for name, variable in self._logged.items():
            filled[name] = variable.to_user_units(filled[name])
            if name in cells:  # what was observed keeps its last digit
                given = cells[name].repeat(n)
                filled[name] = np.where(np.isnan(given), filled[name], given)
        return filled, totals + self._log_jacobians(modelled, n_rows)

    def modelled(self, cells: Cells) -> Cells:
        logs = {n: v.to_model_scale(cells[n]) for n, v in self._logged.items() if n in cells}
        return {**cells, **logs}

    def _log_jacobians(self, modelled: Cells, n_rows: int) -> np.ndarray:
        jacobians = np.zeros(n_rows)
        for name in self._with_density:
            if name in modelled:
                jacobians -= np.nan_to_num(modelled[name])
        return jacobians
