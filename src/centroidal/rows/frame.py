"""The frame: a shift and a power of two that bring any data into float32's comfortable range."""

import math
from typing import Any

import numpy as np

from ..arrays import Array, is_sparse, plain, to_host
from ..kernels.cpu import SPAN, TILE_ROWS
from ..kernels.layout import Tile
from ..kernels.reach import LIMIT, find_reach
from ..threads import spread

_PROBE = 63  # the most rows whose median is the shift: near enough to the middle, and deaf to outliers
_REACH = 20  # the farthest value lands near 2^20, which leaves float32 room on both sides


class BadValueError(ValueError):
    """A value that cannot be clustered, and where it is."""

    def __init__(self, value: float, row: int, column: object) -> None:
        super().__init__(value, row, column)
        self.value, self.row, self.column = value, row, column

    def __str__(self) -> str:
        place = f"at row {self.row}, column {self.column!r}"
        if math.isnan(self.value):
            return f"Input contains NaN {place}. Fill or drop missing values first."
        if math.isinf(self.value):
            return f"Input contains infinity {place}. Replace it or drop the row."
        return f"Input contains {self.value:g} {place}, which is past the limit of {LIMIT:g}."


def check_values(X: Any, offset: int = 0, names: Array | None = None) -> None:
    """Raise for the first value that is not finite, or too large. This is the slow way."""
    if is_sparse(X):
        for at in np.flatnonzero(~(np.abs(X.data, dtype=np.float64) <= LIMIT))[:1]:
            raise BadValueError(
                float(X.data[at]), offset + int(X.indptr.searchsorted(at, "right")) - 1, int(X.indices[at])
            )
        return
    step = max(1, 2**20 // X.shape[1])
    for start in range(0, len(X), step):
        bad = ~(np.abs(to_host(X[start : start + step]), dtype=np.float64) <= LIMIT)
        if bad.any():
            row, column = np.argwhere(bad)[0].tolist()
            name = column if names is None else names[column]
            raise BadValueError(float(X[start + row, column]), offset + start + row, name) from None


def aligned(shape: tuple[int, ...], dtype: type) -> Array:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.__array_interface__["data"][0] % 64
    return np.ndarray(shape, dtype, raw, start)


def make_tile(shift: Array, d: int, dtype: type, scale: float = 1.0) -> Tile:
    shape = (d + 2, TILE_ROWS)  # kernels put results in the spare lines
    values = aligned(shape, dtype) if d > SPAN else np.empty(shape, dtype)
    return Tile(values, np.empty(TILE_ROWS, np.int32), shift, scale)


class Frame:
    """No value lies farther than `reach` from the `shift` of its column."""

    def __init__(self, shift: Array, reach: float) -> None:
        self.shift, self.reach = shift, reach
        self.scale = 2.0 ** min(_REACH - math.frexp(reach)[1], 1000)

    def merge(self, other: "Frame") -> "Frame":
        apart = float(np.abs(self.shift - other.shift).max())
        return Frame(self.shift, max(self.reach, apart + other.reach))

    def lossless(self) -> "Frame":
        """Keep only the shifts that subtract exactly (Sterbenz), which are all that scaling needs."""
        return Frame(np.where(np.abs(self.shift) > 4 * self.reach, self.shift, 0), self.reach)

    def place(self, points: Array, dtype: type, factor: float = 1.0) -> Array:
        with np.errstate(all="ignore"):
            return ((points - self.shift) * (self.scale * factor)).astype(dtype, copy=False)

    def padded_shift(self, dtype: np.dtype) -> Array:
        """The shift for rows of `dtype`, in whole spans; in float32 where that changes nothing."""
        shift = np.zeros(-(-len(self.shift) // SPAN) * SPAN)
        shift[: len(self.shift)] = self.shift
        if dtype != np.float64 and 2.0**-100 < self.scale < 2.0**100:
            with np.errstate(all="ignore"):
                short = shift.astype(np.float32)
            if (short == shift).all():
                return short
        return shift


def frame_of(X: Array, n_jobs: int | None = 1, offset: int = 0) -> Frame:
    """Measure the rows, and refuse any value that cannot be clustered."""
    probe = X[:: len(X) // min(_PROBE, max(9, 2048 // X.shape[1])) + 1].astype(np.float64)
    probe.sort(axis=0)
    shift = probe[len(probe) // 2]
    if X.dtype.itemsize == 1:
        return Frame(shift, 255.0)
    pattern = np.empty((TILE_ROWS, len(shift)))
    pattern[:] = shift
    view, flat = plain(X), pattern.reshape(-1)
    reach = max(spread(lambda a, b: find_reach(view, flat, a, b), len(X), X.size / 2, n_jobs))
    if not reach + np.abs(shift).max().item() <= LIMIT:
        check_values(X, offset)
    return Frame(shift, reach)
