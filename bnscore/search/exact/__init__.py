"""Searches that prove their graph best."""
