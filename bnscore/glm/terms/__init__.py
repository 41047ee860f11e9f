"""The terms of a linear predictor. List a new one in `registry`."""
