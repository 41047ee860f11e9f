"""Checks of fit, by quantile residuals."""
