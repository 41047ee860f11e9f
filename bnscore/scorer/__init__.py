"""Scoring families in batches: the interface that every search sees, and its shared machinery.

`PlainScorer` serves any score, one family at a time, and knows no bound. A form may extend it:
tables have a bound and compiled counting, here or on a cluster, and Gaussian nodes work from their
moments. Each keeps a cache of at most 256 MB. `CombinedScorer` joins the forms' scorers, and takes
the best form of each family. A prior on edges is a `PricedScorer` round any other. A
`SharingScorer` estimates a parent's gain from its gain beside a near set, for the search and the
sampler alike. A scorer may also offer a `closed_form`; the order search then runs wholly compiled.

The order search, the exact search and the exact posterior read one `ParentSetTable`. It says
whether it is pruned, which is right for a maximum; the sum over graphs refuses a table that is.
"""
