"""`EffectRanking`: the result of `estimate_effect` for all the causes of one outcome."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from bnscore.core.display import Displayed, Summary
from bnscore.core.phrases import counted, listing
from bnscore.data.encoded import Encoded
from bnscore.data.notes import data_notes
from bnscore.effects.assumptions import as_tiers
from bnscore.effects.contrast import Contrast
from bnscore.effects.effect_result import Effect, intervals_in_text


@dataclass(frozen=True, eq=False, repr=False)
class EffectRanking(Displayed):
    """Every variable's effect on one outcome.

    Attributes:
        effects: each cause's own `Effect`, the largest first.
    """

    effects: Mapping[str, Effect]
    data: Encoded
    _left_out: Sequence[str]  # why some variables have none
    _settings: Mapping[str, object]

    @property
    def contrast(self) -> Contrast:
        """That of the largest effect."""
        return next(iter(self.effects.values())).contrast

    @property
    def table(self) -> pd.DataFrame:
        rows = [(*e.at, e.mean, *e.interval(), e.path_probability) for e in self.effects.values()]
        columns = ["from", "to", "mean", "lower", "upper", "path_probability"]
        return pd.DataFrame(rows, pd.Index(list(self.effects), name="cause"), columns)

    def _on_order(self) -> list[str]:
        outcome = self.contrast.outcome.name
        names = [name for name, effect in self.effects.items() if effect.is_order_open]
        words = (
            f"The order is open: {outcome} may act on {listing(names)} instead, which draws those "
            f"effects toward 0. If it comes last, give {as_tiers('*', outcome)}."
        )
        return [words] if names else []

    def summary(self) -> Summary:
        contrast, table = self.contrast, self.table
        spelled = [list(map(e.contrast.spelled, e.contrast.at)) for e in self.effects.values()]
        table[["from", "to"]] = spelled
        notes = [
            "Each is a total effect, of that one variable from its first state to its last, or "
            "between its quartiles. They do not add up. Name one cause to see what its effect "
            "rests on.",
            "Each is causal only if no confounder is unmeasured.",
            *self._on_order(),
            *self._left_out,
            *data_notes(self.data, of_gaps=False),
        ]
        size = counted(self.data.n_samples, "row")
        return Summary(
            title=f"The effects on {contrast.outcome.name}, on {size}",
            tables=[
                intervals_in_text(f"Changes in {contrast.quantity}, with 95% intervals", table)
            ],
            notes=notes,
            settings=self._settings,
        )
