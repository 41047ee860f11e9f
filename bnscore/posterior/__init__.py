"""How sure each edge is: sums over all graphs, and the bootstrap."""
