"""The counts of a child and its parents, as a score sees them."""

from support.tables import textbook, tiny


def test_a_family_shows_its_occupied_rows():
    family = textbook(tiny()).family("C", ["B", "A"])
    assert (family.parents, family.r, family.q, family.n_samples) == (("A", "B"), 3, 4, 8)
    assert family.parent_states == (("a", "u"), ("a", "v"), ("b", "u"))
    assert family.counts.tolist() == [[2, 1, 0], [0, 1, 1], [1, 0, 2]]
    assert not family.counts.flags.writeable
