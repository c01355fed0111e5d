"""Bridges: vast empty stretches of the columns, shortened so that one frame shows all the rows in detail.

Rows that lie near one another form an *island*. Each island is moved toward zero as a whole. A value
then loses no digit, so every difference within an island keeps its very bits.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, float_type, is_sparse, is_tensor, to_device, to_host

# A bridge's length, in radii of a cluster. It costs one row more to cross it than a center saves a hundred
# million others, and yet float64 keeps seven digits of a radius at its far end.
BRIDGE_RADII = 2.0**28
_LEAST_GAP = 4  # in bridges: so an island is never moved away from zero
_SHORE = 1 / 4  # of a bridge: so far beyond its anchors, an island ends
_LARGEST_EXPONENT = 1023  # of a float64


class _Islands(NamedTuple):
    """Along one half of one column, as distances from zero. The first begins at zero."""

    apart: Array  # where each begins
    together: Array  # and where, once they are drawn together
    widths: Array


class Bridges:
    """For rows that each lie within `radius` of one of the `anchors`."""

    def __init__(self, anchors: Array, radius: float) -> None:
        self._length = BRIDGE_RADII * 2.0 ** min(math.frexp(radius)[1], _LARGEST_EXPONENT)
        self._islands: dict[tuple[int, int], _Islands] = {}  # by the column and the sign
        reaches = np.maximum(anchors.max(axis=0), -anchors.min(axis=0))
        for column in np.flatnonzero(reaches > _LEAST_GAP * self._length).tolist():
            for sign in -1, 1:
                islands = _find_islands(sign * anchors[:, column], self._length)
                if len(islands.apart) > 1:
                    self._islands[column, sign] = islands

    def __len__(self) -> int:
        return len(self._islands)

    def close(self, X: Any) -> Any:
        """A copy of rows in any storage, with the islands together."""
        if is_tensor(X):
            return to_device(self.close(to_host(X)), X)
        if not is_sparse(X):
            return self._move_dense(X, closing=True)
        by_column = X.tocsc(copy=True)
        for column, sign in self._islands:
            stored = slice(*by_column.indptr[column : column + 2])
            self._move(by_column.data[stored], column, sign, closing=True)
        return by_column.tocsr()

    def open(self, centers: Array) -> Array:
        """A copy of centers, with the islands back where they were."""
        return self._move_dense(centers, closing=False)

    def _move_dense(self, X: Array, closing: bool) -> Array:
        moved: Array = X.astype(float_type(X))
        for column, sign in self._islands:
            self._move(moved[:, column], column, sign, closing)
        return moved

    def _move(self, values: Array, column: int, sign: int, closing: bool) -> None:
        """Move, in place, those of a column's values that have a sign.

        One that lies on no island, as a given start may, is put on the shore of the nearest.
        """
        apart, together, widths = self._islands[column, sign]
        old, new = (apart, together) if closing else (together, apart)
        shore = _SHORE * self._length
        magnitudes = sign * values.astype(np.float64)
        far = np.flatnonzero(magnitudes > widths[0] + shore)
        borders = (old + widths)[:-1] / 2 + old[1:] / 2
        island = borders.searchsorted(magnitudes[far])
        offsets = np.clip(magnitudes[far] - old[island], -shore, widths[island] + shore)
        values[far] = sign * (offsets + new[island])


def _find_islands(anchors: Array, length: float) -> _Islands:
    """Those on the positive side. Each is put at a whole number of bridges, which is an exact float."""
    values = np.unique(np.append(anchors[anchors > 0], 0))
    is_gap = np.diff(values) > _LEAST_GAP * length
    lows = values[np.append(True, is_gap)]
    highs = values[np.append(is_gap, True)]
    spans = np.ceil((highs - lows) / length) + 1  # in bridges, with the one that leads on
    return _Islands(lows, (np.cumsum(spans) - spans) * length, highs - lows)
