"""Whether groups of rows differ in a graph's edges, or in its variables' levels."""
