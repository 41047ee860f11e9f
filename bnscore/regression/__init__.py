"""Bayesian linear regression that sets its regularisation by the evidence.

A `Design` makes Φ from the inputs, and its `Spectrum` is one SVD. A solver turns that into a
`WeightPosterior`, a mixture over α and β, from which the coefficients' intervals and the
predictions both come. A subset of the inputs is a `Spectrum` of some columns, and one `Integral`
serves fits, subsets and the network's score.
"""
