"""The compiled twin of `RegressionForm.best_fit`, which scores many families of one child.

A `Bank` holds every term's columns, and a kernel fits a batch of families, terms and all, on each
thread. Each starts from lines, so no score depends on what was fitted before. The twins take the
same steps, and agree to about ten digits, so no graph depends on the cache. NumPy keeps the rest:
other scores than the evidence, and new likelihoods and terms of two parents.
"""
