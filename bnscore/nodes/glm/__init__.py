"""The regression forms: each parent adds a term of its own, so any kind may be a parent of any.

A regression is a `Likelihood` and some `Term`s, both in `bnscore.glm`. A table's `Design` fits each
term once. A normal child is scored from their `Gram` matrix, by the closed form in
`glm/conjugate.py`; any other by the one loop in `glm/newton.py`. `data/shapes.py` finds each
column's heaps, scales and codes, once for a table, and tables that are made from it keep them.
`ScaledFamily` and `ScaledNode` take any family that was fitted on scales to the user's units.

A row's subject and time are its context (`core/context.py`): columns that are no variables, but
that terms may use. `mixed_families` integrates out the subjects' intercepts. For inference,
`placed` gives each node what the context adds in each of some rows, and the row's number as a
parent, so no engine knows of subjects or times.
"""
