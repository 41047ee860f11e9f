"""Learn the structure of Bayesian networks, and see how strongly the data supports it.

Public is what `docs/api.md` lists: the names of `__init__.pyi` and of `bnscore.interop`.
"""

import lazy_loader as _lazy_loader

from bnscore.core import drawing as _drawing

__version__ = "0.3.0"

__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "interop"]


def _draw(result: object, kind: str | None, **options: object) -> object:
    from bnscore.plot import draw  # this loads Matplotlib

    return draw(result, kind, **options)


_drawing.draw = _draw
