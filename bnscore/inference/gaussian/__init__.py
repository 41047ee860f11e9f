"""Exact inference in a network of tables and conditional Gaussians."""
