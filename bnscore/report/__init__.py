"""Writes a result as one self-contained page, or as JSON."""
