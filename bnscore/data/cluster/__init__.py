"""A table in partitions, whose rows stay on the workers of a cluster."""
