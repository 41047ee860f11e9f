"""Graph files, to and from a plain record of nodes, edges, states and tables."""
