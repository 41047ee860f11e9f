"""Inference in any network, by likelihood weighting and Gibbs sampling."""
