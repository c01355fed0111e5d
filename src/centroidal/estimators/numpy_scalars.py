"""NumPy's scalars as options."""

from typing import Any

import numpy as np


def to_builtin(option: Any) -> Any:
    """A NumPy scalar as Python's own, since a narrow one would overflow or round in later arithmetic."""
    return option.item() if isinstance(option, np.generic) else option
