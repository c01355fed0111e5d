"""Rounding points to integer codes, for the screens that score in integers."""

import numpy as np

from ...arrays import Array
from ...kernels import float_screen, int_screen
from ...kernels.int_screen import Codes


def empty_codes(n: int, width: int, code: type) -> Codes:
    codes: Array = np.empty((n, width), code)
    return Codes(codes, np.empty((n, 3), np.float32), np.empty(n, np.int32))


def some_codes(codes: Codes, rows: slice) -> Codes:
    return Codes(*(array[rows] for array in codes))


def can_code(points: Array) -> bool:
    """Whether no point of a frame is so far that the slack on its code could overflow."""
    return bool(np.einsum("ij,ij->i", points, points).max() < float_screen.CEILING / 2)


def encode(view: Array, shift: Array, scale: float, out: Codes) -> None:
    """Write the codes of `(view - shift) * scale`."""
    error = float_screen.rounding(view.shape[1])
    loss = int_screen.int16_loss(len(shift))
    int_screen.encode_rows(view, shift, scale, error, loss, np.empty(len(shift), np.float32), out)
