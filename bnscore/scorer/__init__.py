"""Scoring families in batches: the interface that every search sees, and its shared machinery."""
