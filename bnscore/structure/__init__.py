"""From data and a user's options to a learned graph.

A `Problem` is data, a model, a score and constraints. `solve` refits in turns what it leaves open:
the prior on edges, the gaps or an `ess`. For each turn, `strategy` chooses a search by its cost,
and hands it a `Scorer`.

A regression costs a fit for each family. So `staged_search` first searches a cheap `StandInScorer`,
and then the true scores among the edges that it proposes. `long_search` searches a long table's
`sample`, and `nodes/glm/long_tables.py` refits what that chose from sums over all the rows, here or
on a cluster.

No search sees a gap: an `Alternation` hands it a filled-in table, and judges what it finds by the
`EMFit`. It chooses an `ess` in the same way.
"""
