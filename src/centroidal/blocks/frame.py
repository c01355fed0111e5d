"""The frame: a shift and a power of two that bring any data into float32's comfortable range."""

import math

import numpy as np

from ..arrays import Array, plain
from ..kernels.cpu import SPAN, TILE_ROWS
from ..kernels.reach import LIMIT, find_reach
from ..slabs import SLAB_VALUES, round_up, slabs
from ..threads import spread
from .sampling import evenly_spread
from .values import check_values

# The shift is the median of a few rows: near enough to the middle, and deaf to outliers.
_MOST_MEDIAN_ROWS = 63
_LEAST_MEDIAN_ROWS = 9
_MEDIAN_VALUES = 2048  # wide data uses fewer rows, so that sorting them takes only microseconds

_REACH_EXPONENT = 20  # the farthest value lands near 2^20, which leaves float32 room on both sides
_LARGEST_EXPONENT = 1000  # of the scale, which must itself be a float64
_FLOAT32_SCALES = 2.0**-100, 2.0**100  # between these, the scale can be applied in float32
_BYTE_REACH = 255.0  # no two 8-bit values lie farther apart, so such rows need no pass


class Frame:
    """No value lies farther than `reach` from the `shift` of its column."""

    def __init__(self, shift: Array, reach: float) -> None:
        self.shift = shift
        self.reach = reach
        self.scale = 2.0 ** min(_REACH_EXPONENT - math.frexp(reach)[1], _LARGEST_EXPONENT)

    def merge(self, other: Frame) -> Frame:
        """A frame with this shift that covers the other's rows too."""
        apart = float(np.abs(self.shift - other.shift).max())
        return Frame(self.shift, max(self.reach, apart + other.reach))

    def lossless(self) -> Frame:
        """Keep only the shifts that subtract exactly (Sterbenz's lemma), which are all that scaling needs."""
        is_exact = np.abs(self.shift) > 4 * self.reach
        return Frame(np.where(is_exact, self.shift, 0), self.reach)

    @np.errstate(all="ignore")
    def place(self, points: Array, dtype: type, factor: float = 1.0) -> Array:
        """Points in this frame's coordinates, times `factor`."""
        if points.size <= SLAB_VALUES or len(points) == 1:
            return ((points - self.shift) * (self.scale * factor)).astype(dtype, copy=False)
        placed: Array = np.empty(points.shape, dtype)
        for part in slabs(*points.shape):
            placed[part] = self.place(points[part], dtype, factor)
        return placed

    def unplace(self, points: Array) -> Array:
        """Points of this frame in the rows' own coordinates, in float64."""
        unplaced: Array = points.astype(np.float64)
        unplaced /= self.scale
        unplaced += self.shift
        return unplaced

    def padded_shift(self, dtype: np.dtype) -> Array:
        """The shift for rows of `dtype`, in whole spans; in float32 where that changes nothing."""
        shift = np.zeros(round_up(len(self.shift), SPAN))
        shift[: len(self.shift)] = self.shift
        lowest, highest = _FLOAT32_SCALES
        if dtype != np.float64 and lowest < self.scale < highest:
            with np.errstate(all="ignore"):
                short = shift.astype(np.float32)
            if (short == shift).all():
                return short
        return shift


def _middle(X: Array) -> Array:
    count = min(_MOST_MEDIAN_ROWS, max(_LEAST_MEDIAN_ROWS, _MEDIAN_VALUES // X.shape[1]))
    few = evenly_spread(X, count).astype(np.float64)
    few.sort(axis=0)
    return few[len(few) // 2]


def frame_of(X: Array, n_jobs: int | None = 1) -> Frame:
    """Measure dense rows, and refuse any value that cannot be clustered."""
    shift = _middle(X)
    if X.dtype.itemsize == 1:
        return Frame(shift, _BYTE_REACH)
    view = plain(X)
    pattern = np.empty((TILE_ROWS, len(shift)))
    pattern[:] = shift

    def job(start: int, stop: int) -> float:
        return float(find_reach(view, pattern.reshape(-1), start, stop))

    reach = max(spread(job, len(X), X.size / 2, n_jobs))
    if not reach + np.abs(shift).max().item() <= LIMIT:
        check_values(X)
    return Frame(shift, reach)
