"""The form of a label with labels for parents: a full table of probabilities."""
