"""The regression forms: each parent adds a term of its own, so any kind may be a parent of any."""
