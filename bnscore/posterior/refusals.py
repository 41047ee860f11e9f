"""The refusal of a posterior that is out of reach, which a caller may meet in another way."""

from __future__ import annotations

from bnscore.core.errors import BnscoreError, Remedy

BOOTSTRAP = Remedy("use bootstrap_edges", "method", "bootstrap")
SAMPLER = Remedy("sample the graphs", "method", "mcmc")


class NoPosterior(BnscoreError):
    """The posterior over graphs is out of reach, and the bootstrap is not."""
