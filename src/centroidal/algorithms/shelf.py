"""Centers that wait while others are worked on.

Those of wide sparse rows can be far larger than the rows, and are mostly zeros. The memory promise has room
for three copies, and a sweep needs two and a half. So any others wait in sparse form.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array

_FREE_VALUES = 2**23  # 64 MB: the promise has room to spare for three further copies of so many
_MOST_FILLED = 0.25  # of the values: with more, their places would take most of the room that is saved


class _Sparse(NamedTuple):
    shape: tuple[int, ...]
    places: Array
    values: Array


type Shelved = Array | _Sparse


def are_large(centers: Shelved) -> bool:
    """Whether the few copies that a search makes would count against the memory promise."""
    return centers.shape[0] * centers.shape[1] > _FREE_VALUES


def shelve(centers: Array) -> Shelved:
    """Small or dense centers stay as they are."""
    if not are_large(centers):
        return centers
    is_filled = centers != 0
    if np.count_nonzero(is_filled) > _MOST_FILLED * centers.size:
        return centers
    places = np.flatnonzero(is_filled)
    return _Sparse(centers.shape, places, centers.take(places))


def unshelve(centers: Shelved) -> Array:
    """Centers that were not in sparse form are not copied."""
    if type(centers) is not _Sparse:
        return np.asarray(centers)
    dense = np.zeros(centers.shape)
    dense.put(centers.places, centers.values)
    return dense
