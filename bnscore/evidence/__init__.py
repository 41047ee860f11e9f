"""What all models share: their evidence, its comparison, and how results show themselves."""
