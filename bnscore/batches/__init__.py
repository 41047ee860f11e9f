"""A score bound to data: the scores of families, as searches ask for them."""
