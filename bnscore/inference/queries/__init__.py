"""A question to a network: its conditions, its interventions, and doubts about its answer."""
