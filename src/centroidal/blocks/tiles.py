"""Scratch for the kernels that take rows a tile at a time."""

import numpy as np

from ..arrays import Array, aligned
from ..kernels.cpu import SPAN, TILE_ROWS
from ..kernels.layout import Tile

_SPARE_LINES = 2  # in which kernels put their results


def make_tile(shift: Array, d: int, dtype: type, scale: float = 1.0, is_filled_once: bool = False) -> Tile:
    """One that is narrow, or is filled only once, gains less by alignment than that takes to arrange."""
    shape = d + _SPARE_LINES, TILE_ROWS
    values = np.empty(shape, dtype) if is_filled_once or d <= SPAN else aligned(shape, dtype)
    return Tile(values, np.empty(TILE_ROWS, np.int32), shift, scale)
