"""One graph on some data: its scores, their comparison, and its network.

A `GraphFit` has the form of each node. With gaps it is an `EMFit`, whose families hold expected
statistics, or a `SampledFit`, whose families hold filled rows. One `GibbsSampler` fills them, as
for imputation and the posterior.
"""
