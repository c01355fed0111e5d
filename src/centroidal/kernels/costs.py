"""Each row's cost at its own center, in float64, and each cluster's totals."""

import numpy as np

from ..arrays import Array
from .cpu import TILE_ROWS
from .distance_kinds import DistanceKind
from .jit import inline, kernel
from .layout import weight_of
from .simd.memory import load, load_head, store
from .simd.pairs import add_gap
from .simd.vector import cast, fill, four_totals, total

_NARROW = 8  # columns that one vector holds
_STEP = 4  # float64 columns at a time: few enough that narrow rows waste little
_STRIDE = TILE_ROWS  # and along the bulk of a wide row
_WEIGHT, _COST, _LOWEST_COST, _LOWEST_ROW = range(4)  # the columns of a tally


@inline
def pair_cost(kind: DistanceKind, X: Array, i: int, centers: Array, j: int, scale: float) -> float:
    """The score between a row and a center, in float64, summed in any order."""
    d = X.shape[1]
    row = i * d
    center = j * d
    f = 0
    bulk = 0.0
    if d >= 2 * _STRIDE:
        totals = fill(0.0, _STRIDE)
        while f + _STRIDE < d:
            gaps = cast(load(X, row + f, _STRIDE), np.float64) - load(centers, center + f, _STRIDE)
            totals = add_gap(kind, totals, gaps * scale)
            f += _STRIDE
        bulk = total(totals)
    even = odd = fill(0.0, _STEP)  # two totals in turn hide the latency of the sum
    while f + _STEP < d:
        gap = cast(load(X, row + f, _STEP), np.float64) - load(centers, center + f, _STEP)
        even, odd = odd, add_gap(kind, even, gap * scale)
        f += _STEP
    tail = cast(load_head(X, row + f, _STEP, d - f), np.float64)
    gap = tail - load_head(centers, center + f, _STEP, d - f)
    return total(add_gap(kind, even, gap * scale) + odd) + bulk


@inline
def _narrow_terms(kind: DistanceKind, X: Array, i: int, centers: Array, labels: Array, scale: float) -> Array:
    """The terms of a narrow row's cost, one to a lane."""
    d = X.shape[1]
    j = labels[np.uint64(i)]
    gap = cast(load_head(X, i * d, _NARROW, d), centers) - load_head(centers, j * d, _NARROW, d)
    return add_gap(kind, fill(0.0, _NARROW), gap * scale)


@kernel
def measure_rows(
    kind: DistanceKind,
    X: Array,
    labels: Array,
    centers: Array,
    scale: float,
    start: int,
    stop: int,
    costs: Array,
) -> None:
    """Write each row's cost under its label. Narrow rows go in fours, from `start` on."""
    end_of_fours = start
    if X.shape[1] <= _NARROW:
        end_of_fours = stop - (stop - start) % 4
    for i in range(start, end_of_fours, 4):
        first = _narrow_terms(kind, X, i, centers, labels, scale)
        second = _narrow_terms(kind, X, i + 1, centers, labels, scale)
        third = _narrow_terms(kind, X, i + 2, centers, labels, scale)
        fourth = _narrow_terms(kind, X, i + 3, centers, labels, scale)
        store(costs, i, four_totals(first, second, third, fourth))
    for i in range(end_of_fours, stop):
        costs[i] = pair_cost(kind, X, i, centers, labels[i], scale)


@kernel
def tally_clusters(labels: Array, costs: Array, weights: Array, out: Array) -> None:
    """Add into `out` (k, 4) each cluster's weight, cost, lowest row cost, and that row."""
    for i in range(len(labels)):
        j = labels[i]
        weight = weight_of(weights, i)
        cost = costs[i]
        if cost < out[j, _LOWEST_COST] or out[j, _WEIGHT] == 0:
            out[j, _LOWEST_COST] = cost
            out[j, _LOWEST_ROW] = i
        out[j, _WEIGHT] += weight
        out[j, _COST] += weight * cost
