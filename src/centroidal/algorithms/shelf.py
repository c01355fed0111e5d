"""Centers that wait while others are worked on.

The memory promise has room for three copies of them, and a sweep needs two and a half. So any other large
ones wait in a compact form, where there is one that loses nothing.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, shortened
from ..blocks.frame import Frame
from ..blocks.room import are_large

_MOST_FILLED = 0.25  # of the values: with more, their places would take most of the room that is saved


class _Sparse(NamedTuple):
    """For the centers of wide sparse rows, which are mostly zeros."""

    shape: tuple[int, ...]
    places: Array
    values: Array

    def expand(self) -> Array:
        dense = np.zeros(self.shape)
        dense.put(self.places, self.values)
        return dense


class _Placed(NamedTuple):
    """As a search left them: in a frame, and mostly in float32."""

    shape: tuple[int, ...]
    points: Array
    frame: Frame

    def expand(self) -> Array:
        return self.frame.unplace(self.points)


type Shelved = Array | _Sparse | _Placed


def shelve(centers: Array) -> Shelved:
    """Small centers stay as they are, and so do dense ones that need all their digits."""
    if not are_large(centers.size):
        return centers
    if np.count_nonzero(centers) <= _MOST_FILLED * centers.size:
        places = np.flatnonzero(centers)
        return _Sparse(centers.shape, places, centers.take(places))
    return shortened(centers)


def shelve_placed(points: Array, frame: Frame) -> Shelved:
    """The centers that these points of a frame stand for."""
    return _Placed(points.shape, points, frame) if are_large(points.size) else frame.unplace(points)


def unshelve(centers: Shelved, copy: bool = False) -> Array:
    """In float64. Centers that stayed as they were are not copied, unless `copy` asks for that."""
    if type(centers) is _Sparse or type(centers) is _Placed:
        return centers.expand()
    return np.array(centers, np.float64) if copy else np.asarray(centers, np.float64)
