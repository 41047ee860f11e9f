"""Searches that change one edge at a time."""
