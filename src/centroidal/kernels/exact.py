"""The definition of the nearest center, in float64, and each row's cost."""

import numpy as np

from ..arrays import Array
from .cpu import ROWS
from .forms import Form
from .jit import inline, kernel
from .layout import Tile, fill_tile, weight_of
from .simd.memory import item, load, load_head, store
from .simd.pairs import add_gap, score_tile
from .simd.vector import bits, cast, fill, four_totals, greatest, magnitude, maximum, minimum, total, where

LIMIT = 1e307  # the largest magnitude whose differences cannot overflow
_SMALL, _LARGE = 1e-270, 1e300  # a sum outside these may have lost terms to the exponent's range
_NARROW = 8  # columns that one vector holds
_STEP = 4  # float64 columns at a time: few enough that narrow rows waste little
_STRIDE = ROWS  # and along the bulk of a wide row


@kernel
def label_exactly(
    form: Form, X: Array, picks: Array, start: int, stop: int, centers: Array, tile: Tile, labels: Array
) -> int:
    """Label the picked rows. Those that need rescaling, or are not finite, get -1 and are counted."""
    d, unsure = X.shape[1], 0
    for at in range(start, stop, ROWS):
        fill_tile(X, picks, at, stop, tile)
        best, nearest = fill(np.inf, ROWS), fill(0.0, ROWS)
        j = 0
        while j < len(centers):
            for score in score_tile(form, tile.values, centers, j, None):
                nearest = where(score < best, j, nearest)
                best = minimum(score, best)
                j += 1
        safe = bits((_SMALL < best) & (best < _LARGE))  # noqa: SIM300
        store(tile.values, 0, nearest)
        for lane in range(minimum(stop - at, ROWS)):
            i, j = tile.rows[lane], int(tile.values[0, lane])
            labels[i] = j
            if not safe >> lane & 1:
                for f in range(d):
                    if item(X, i * d + f) != centers[j, f]:
                        labels[i] = -1
                        unsure += 1
                        break
    return unsure


@inline
def pair_cost(form: Form, X: Array, i: int, centers: Array, j: int, scale: float) -> float:
    """The form between a row and a center, in float64, summed in any order."""
    d = X.shape[1]
    x, c = i * d, j * d
    even, odd = fill(0.0, _STEP), fill(0.0, _STEP)
    f, bulk = 0, 0.0
    if d >= 2 * _STRIDE:
        totals = fill(0.0, _STRIDE)
        while f + _STRIDE < d:
            gaps = cast(load(X, x + f, _STRIDE), centers) - load(centers, c + f, _STRIDE)
            totals, f = add_gap(form, totals, gaps * scale), f + _STRIDE
        bulk = total(totals)
    while f + _STEP < d:  # two totals in turn hide the latency of the sum
        gap = cast(load(X, x + f, _STEP), centers) - load(centers, c + f, _STEP)
        even, odd = odd, add_gap(form, even, gap * scale)
        f += _STEP
    gap = cast(load_head(X, x + f, _STEP, d - f), centers) - load_head(centers, c + f, _STEP, d - f)
    return total(add_gap(form, even, gap * scale) + odd) + bulk


@inline
def _narrow_terms(form: Form, X: Array, i: int, centers: Array, labels: Array, scale: float) -> Array:
    d, j = X.shape[1], labels[np.uint64(i)]
    gap = cast(load_head(X, i * d, _NARROW, d), centers) - load_head(centers, j * d, _NARROW, d)
    return add_gap(form, fill(0.0, _NARROW), gap * scale)


@kernel
def measure_rows(
    form: Form, X: Array, labels: Array, centers: Array, scale: float, start: int, stop: int, costs: Array
) -> None:
    """Write each row's cost under its label. Narrow rows go in fours, from `start` on."""
    d = X.shape[1]
    fours = stop - (stop - start) % 4 if d <= _NARROW else start
    for i in range(start, fours, 4):
        a, b = (
            _narrow_terms(form, X, i, centers, labels, scale),
            _narrow_terms(form, X, i + 1, centers, labels, scale),
        )
        c, e = (
            _narrow_terms(form, X, i + 2, centers, labels, scale),
            _narrow_terms(form, X, i + 3, centers, labels, scale),
        )
        store(costs, i, four_totals(a, b, c, e))
    for i in range(fours, stop):
        costs[i] = pair_cost(form, X, i, centers, labels[i], scale)


@kernel
def tally_clusters(labels: Array, costs: Array, weights: Array, out: Array) -> None:
    """Add into `out` (k, 4) each cluster's weight, cost, lowest row cost, and that row."""
    for i in range(len(labels)):
        j, weight, cost = labels[i], weight_of(weights, i), costs[i]
        if cost < out[j, 2] or out[j, 0] == 0:
            out[j, 2] = cost
            out[j, 3] = i
        out[j, 0] += weight
        out[j, 1] += weight * cost


@kernel
def find_reach(X: Array, pattern: Array, start: int, stop: int) -> float:
    """The largest |x - shift| among the rows, or infinity if a value is not finite.

    `pattern` is the shift repeated ROWS times, so that vectors can run across the rows' ends.
    """
    reach, check = cast(fill(0.0, ROWS), pattern), cast(fill(0.0, ROWS), pattern)
    at, end, f = start * X.shape[1], stop * X.shape[1], 0
    while at < end:
        valid = minimum(end - at, ROWS)
        if valid == ROWS:
            gap = cast(load(X, at, ROWS), pattern) - load(pattern, f, ROWS)
        else:
            gap = cast(load_head(X, at, ROWS, valid), pattern) - load_head(pattern, f, ROWS, valid)
        reach = maximum(magnitude(gap), reach)
        check = check + (gap - gap)
        at += ROWS
        f = f + ROWS if f + ROWS < len(pattern) else 0
    return np.inf if bits(check != check) else np.float64(greatest(reach))
