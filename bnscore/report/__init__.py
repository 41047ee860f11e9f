"""A result as one self-contained page, or as JSON."""
