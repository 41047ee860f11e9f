"""Effects: a graph says what to adjust for, and the rows do the rest."""
