"""For a few rows, the few of many centers that can be among their nearest.

Any other way to the labels converts or packs the centers first, which takes longer than scoring a few rows.
Nothing of them is kept between calls, since the user may write into them.
"""

import functools
from typing import NamedTuple

import numpy as np

from ..arrays import Array, plain
from ..kernels.distance_kinds import DistanceKind
from ..kernels.few_rows import CENTERS_AT_ONCE, pick_clear_winners, score_few_rows
from ..kernels.float_screen import CEILING, FLOOR, rounding
from ..slabs import SLAB_VALUES, round_up
from ..threads import spread

_MOST_ROWS = 200  # more repay packing the centers,
_LEAST_CENTERS_A_ROW = 4  # and so do fewer, where the centers are few
_LEAST_CENTER_VALUES = 2**11  # fewer are converted in little time
_WIDEST = 2**17  # `rounding` holds below this many columns

# For directions, whose centers are about of unit length unless the user has changed them.
_UNIT_SQUARES = 0.5, 2
_DIRECTION_ERRORS = 32  # of `rounding`: within those squares a score errs by under half as many


class Scores(NamedTuple):
    """A center is surely farther than one whose score, times `factor` plus `margin`, is below its own."""

    table: Array  # (rows, k or a few more)
    k: int
    factor: float
    margin: float

    def sure_labels(self) -> Array | None:
        """None if any row is in doubt."""
        labels = np.empty(len(self.table), np.int32)
        return labels if pick_clear_winners(self.table, self.k, self.factor, self.margin, labels) else None

    def shortlist(self, m: int) -> Array | None:
        """The centers that can be among some row's m nearest, in order. None if a score is out of range."""
        table = self.table[:, : self.k]
        last = np.partition(table, m - 1, axis=1)[:, m - 1 : m]
        if not last.max() < CEILING or np.isnan(table).any():
            return None
        return np.flatnonzero((table <= last * self.factor + self.margin).any(axis=0)).astype(np.int32)


def repays(n: int, centers: Array) -> bool:
    k, d = centers.shape
    has_few_rows = n <= _MOST_ROWS and n * _LEAST_CENTERS_A_ROW <= k and n * k <= SLAB_VALUES
    return has_few_rows and centers.size >= _LEAST_CENTER_VALUES and d < _WIDEST


def by_distance(X: Array, centers: Array, kind: DistanceKind, n_jobs: int | None) -> Scores:
    """A difference of floats is off by a share of itself, so a score is off by `rounding` of itself."""
    return Scores(_score(X, centers, kind, n_jobs), len(centers), 1 + 3 * rounding(X.shape[1]), FLOOR)


def by_direction(X: Array, centers: Array, kind: DistanceKind, n_jobs: int | None) -> Scores | None:
    """For unit rows, and centers of which only the directions count. A score is -2 x.c / |c|."""
    with_origin = np.zeros((len(X) + 1, X.shape[1]), X.dtype)
    with_origin[1:] = X
    table = _score(with_origin, centers, kind, n_jobs)[:, : len(centers)]
    squares = table[0]
    least, most = _UNIT_SQUARES
    if not (least < squares.min() and squares.max() < most and X.any(axis=1).all()):
        return None
    products = (table[1:] - squares - 1) / np.sqrt(squares)
    return Scores(products, len(centers), 1.0, _DIRECTION_ERRORS * rounding(X.shape[1]))


def _score(X: Array, centers: Array, kind: DistanceKind, n_jobs: int | None) -> Array:
    """In float32 only if that holds both the rows and the centers."""
    if X.dtype != centers.dtype:
        X = X.astype(np.promote_types(X.dtype, centers.dtype))
    table = np.empty((len(X), round_up(len(centers), CENTERS_AT_ONCE)), X.dtype)
    job = functools.partial(score_few_rows, kind, plain(X), plain(np.ascontiguousarray(centers)), table)
    spread(job, len(centers), centers.nbytes * (len(X) + 4) / 32, n_jobs, CENTERS_AT_ONCE)
    return table
