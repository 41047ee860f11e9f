"""Adapters for pgmpy and scikit-learn. Each loads its library only when it is asked for."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
