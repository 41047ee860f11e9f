"""Scores of families and of graphs, and the seam that searches ask for them."""
