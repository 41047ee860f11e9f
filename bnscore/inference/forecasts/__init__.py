"""The network of a series, run forward in time."""
