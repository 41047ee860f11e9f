"""Local models: all that one kind of node knows, from its statistics to its distribution."""
