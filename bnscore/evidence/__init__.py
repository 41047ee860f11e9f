"""What all models share: their evidence, its comparison, and their predictive distributions."""
