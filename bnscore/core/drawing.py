"""The hook by which a result draws itself.

Figures know every kind of result, so no result may import them. The package's root sets this.
"""

from collections.abc import Callable
from typing import Any

draw: Callable[..., Any]  # of a result, the kind of figure, and that figure's options
