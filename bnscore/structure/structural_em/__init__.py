"""Structural EM: learning a graph from rows with missing values."""
