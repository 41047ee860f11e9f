"""Checks on a graph: why it scores as it does, and how well it predicts rows held out."""
