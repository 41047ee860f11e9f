"""From data and a user's options to a learned graph."""
