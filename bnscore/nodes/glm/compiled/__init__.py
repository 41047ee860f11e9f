"""The compiled twin of `RegressionForm.best_fit`, which scores many families of one child.

A `Bank` holds every term's columns, and a kernel fits a batch of families, terms and all, on each
thread. Each starts from lines, so no score depends on what was fitted before. The twins take the
same steps, and agree to about ten digits, so the cache can sway only a tie. With intercepts, which
take finite differences, they agree to 0.01 nats at worst. NumPy keeps the rest: other scores than
the evidence, and new likelihoods and terms of two parents.
"""
