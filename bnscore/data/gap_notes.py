"""What a result says of the gaps in its data."""

from __future__ import annotations

from bnscore.data.encoded import Encoded
from bnscore.errors import listing

MOST_NAMED = 5


def gap_notes(data: Encoded) -> list[str]:
    if not data.has_gaps:
        return []
    notes = [f"{listing(data.hidden)} is hidden, and is summed out."] * bool(data.hidden)
    gaps = {name: count for name, count in data.gap_counts.items() if name not in data.hidden}
    if gaps:
        worst = sorted(gaps, key=gaps.__getitem__, reverse=True)[:MOST_NAMED]
        places = ", ".join(f"{gaps[name] / data.n_samples:.1%} of {name!r}" for name in worst)
        share = sum(gaps.values()) / data.n_samples / (len(data.names) - len(data.hidden))
        notes.append(
            f"{share:.1%} of the cells are empty, {sum(gaps.values()):,.0f} in all: {places}"
            f"{', and less of the rest' * (len(gaps) > MOST_NAMED)}. They are summed out, on the "
            "assumption that they are missing at random."
        )
    return notes
