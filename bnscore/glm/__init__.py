"""Generalised linear models: likelihoods, the terms of a predictor, and the fitting loops."""
