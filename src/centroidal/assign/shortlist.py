"""For a few rows, the few of many centers that can be among their m nearest.

Any other way to the labels converts or packs the centers first, which takes longer than scoring a few rows.
Nothing of them is kept between calls, since the user may write into them.
"""

import numpy as np

from ..arrays import Array, plain
from ..kernels.distance_kinds import SQUARES, DistanceKind
from ..kernels.few_rows import CENTERS_AT_ONCE, score_few_rows
from ..kernels.float_screen import CEILING, FLOOR, rounding
from ..slabs import SLAB_VALUES, round_up
from ..threads import spread

_MOST_ROWS = 64  # more repay packing the centers
_LEAST_CENTER_VALUES = 2**13  # fewer are converted in less time than a shortlist takes
_WIDEST = 2**17  # `rounding` holds below this many columns

# For directions, whose centers are about of unit length unless the user has changed them.
_UNIT_SQUARES = 0.5, 2
_DIRECTION_ERRORS = 32  # of `rounding`: within those squares a score errs by under half as many


def repays(n: float, centers: Array) -> bool:
    k, d = centers.shape
    return n <= _MOST_ROWS and centers.size >= _LEAST_CENTER_VALUES and n * k <= SLAB_VALUES and d < _WIDEST


def by_distance(X: Array, centers: Array, kind: DistanceKind, m: int, n_jobs: int | None) -> Array | None:
    """Their numbers in order, or None if a value is too large or not finite.

    Differences of floats are off by a share of themselves, so a score is off by at most `rounding` of itself.
    """
    scores = _score(X, centers, kind, n_jobs)
    last = _mth_lowest(scores, m)
    if not last.max() < CEILING:
        return None
    return _marked(scores <= last * (1 + 3 * rounding(X.shape[1])) + FLOOR)


def by_direction(X: Array, centers: Array, kind: DistanceKind, m: int, n_jobs: int | None) -> Array | None:
    """The same for unit rows, and centers of which only the directions count. It ranks by -2 x.c / |c|."""
    with_origin = np.zeros((len(X) + 1, X.shape[1]), X.dtype)
    with_origin[1:] = X
    table = _score(with_origin, centers, SQUARES, n_jobs)
    squares = table[0]
    least, most = _UNIT_SQUARES
    if not (least < squares.min() and squares.max() < most):
        return None
    scores = (table[1:] - squares - 1) / np.sqrt(squares)
    last = _mth_lowest(scores, m)
    if not (last.max() < CEILING and X.any(axis=1).all()):
        return None
    return _marked(scores <= last + _DIRECTION_ERRORS * rounding(X.shape[1]))


def _score(X: Array, centers: Array, kind: DistanceKind, n_jobs: int | None) -> Array:
    """In float32 only if that holds both the rows and the centers."""
    rows = plain(X.astype(np.promote_types(X.dtype, centers.dtype), copy=False))
    points = plain(np.ascontiguousarray(centers))
    k = len(centers)
    table = np.empty((len(X), round_up(k, CENTERS_AT_ONCE)), rows.dtype)

    def job(start: int, stop: int) -> None:
        score_few_rows(kind, rows, points, start, stop, table)

    spread(job, k, centers.nbytes * (len(X) + 4) / 32, n_jobs, CENTERS_AT_ONCE)
    return table[:, :k]


def _mth_lowest(scores: Array, m: int) -> Array:
    """For each row, as a column. It is NaN if any of the row's scores is."""
    lowest: Array = scores.min(axis=1, keepdims=True)
    return lowest if m == 1 else np.maximum(np.partition(scores, m - 1, axis=1)[:, m - 1 : m], lowest)


def _marked(mask: Array) -> Array:
    """The centers that any row has marked."""
    return (mask[0] if len(mask) == 1 else mask.any(axis=0)).nonzero()[0].astype(np.int32)
