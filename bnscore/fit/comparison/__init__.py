"""BIC beside the Laplace approximation beside the evidence itself."""
