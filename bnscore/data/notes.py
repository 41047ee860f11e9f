"""What a result says of its data: its kinds of variable, its experiments and its gaps."""

from __future__ import annotations

from bnscore.core.names import naturally
from bnscore.core.phrases import listing
from bnscore.data.encoded import Encoded

MAX_NAMED = 5


def data_notes(data: Encoded) -> list[str]:
    notes = []
    if data.measured:
        names = listing(naturally(data.measured), 12)
        notes.append(f"Continuous, and linear in their parents with normal noise: {names}.")
    if 0 < len(data.measured) < len(data.names):
        notes[0] += (
            " A discrete variable has only discrete parents. So an edge between the two kinds "
            "points to the continuous one by that rule, whichever is the cause."
        )
        if causes := naturally(data.set_by_hand & data.measured.keys()):
            notes[0] += f" To see what {listing(causes)} does to one, cut it into bins."
    if data.set_by_hand:
        names = listing(naturally(data.set_by_hand), 12)
        notes.append(f"Some rows set {names} by hand, and do not count toward that one's family.")
    return notes + _gap_notes(data)


def _gap_notes(data: Encoded) -> list[str]:
    if not data.has_gaps:
        return []
    notes = [f"{listing(data.hidden)} is hidden, and is summed out."] * bool(data.hidden)
    gaps = {name: count for name, count in data.gap_counts.items() if name not in data.hidden}
    if gaps:
        worst = sorted(gaps, key=gaps.__getitem__, reverse=True)[:MAX_NAMED]
        places = ", ".join(f"{gaps[name] / data.n_samples:.1%} of {name!r}" for name in worst)
        share = sum(gaps.values()) / data.n_samples / (len(data.names) - len(data.hidden))
        notes.append(
            f"{share:.1%} of the cells are empty, {sum(gaps.values()):,.0f} in all: {places}"
            f"{', and less of the rest' * (len(gaps) > MAX_NAMED)}. They are summed out, on the "
            "assumption that they are missing at random."
        )
    return notes
