"""How a child depends on a linear predictor. List a new likelihood in `registry`."""
