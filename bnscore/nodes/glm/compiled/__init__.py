"""The compiled twin of `RegressionForm.best_fit`, which scores many families of one child."""
