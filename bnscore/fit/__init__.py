"""One graph on some data: its scores, their comparison, and its network."""
