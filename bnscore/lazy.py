"""What the commands use of the package, each name imported on first use. `lazy.pyi` lists them.

So `--help` loads no pandas, and a command only what it runs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
