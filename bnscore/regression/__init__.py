"""Bayesian linear regression that sets its regularisation by the evidence."""
