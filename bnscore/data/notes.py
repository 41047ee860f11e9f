"""What a result says of its data: its kinds of variable, its experiments and its gaps."""

from __future__ import annotations

from bnscore.core.names import naturally
from bnscore.core.phrases import listing
from bnscore.data.encoded import Encoded

MAX_NAMED = 5


def data_notes(data: Encoded) -> list[str]:
    notes = []
    if data.continuous:
        notes.append(_on_measurements(data))
    if data.set_by_hand:
        names = listing(naturally(data.set_by_hand), 12)
        notes.append(f"Some rows set {names} by hand, and do not count toward that one's family.")
    if data.hidden:
        notes.append(f"{listing(data.hidden)} is hidden, and is summed out.")
    if data.has_gaps and data.gap_counts.keys() - set(data.hidden):
        notes.append(_on_gaps(data))
    return notes


def _on_measurements(data: Encoded) -> str:
    names = listing(naturally(data.continuous), 12)
    note = f"Continuous, and linear in their parents with normal noise: {names}."
    if data.discrete:
        note += (
            " A discrete variable has only discrete parents. So an edge between the two kinds "
            "points to the continuous one by that rule, whichever is the cause."
        )
        causes = naturally(data.set_by_hand.intersection(data.continuous))
        if causes:
            note += f" To see what {listing(causes)} does to one, cut it into bins."
    return note


def _on_gaps(data: Encoded) -> str:
    gaps = {name: count for name, count in data.gap_counts.items() if name not in data.hidden}
    emptiest = sorted(gaps, key=gaps.__getitem__, reverse=True)[:MAX_NAMED]
    places = ", ".join(f"{gaps[name] / data.n_samples:.1%} of {name!r}" for name in emptiest)
    if len(gaps) > MAX_NAMED:
        places += ", and less of the rest"
    total = sum(gaps.values())
    share = total / data.n_samples / (len(data.names) - len(data.hidden))
    return (
        f"{share:.1%} of the cells are empty, {total:,.0f} in all: {places}. They are summed out, "
        "on the assumption that they are missing at random."
    )
