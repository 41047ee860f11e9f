"""Searches for the graph with the highest score."""
