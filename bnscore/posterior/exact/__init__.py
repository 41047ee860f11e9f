"""The posterior over graphs as an exact sum."""
