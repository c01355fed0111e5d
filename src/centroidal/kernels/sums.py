"""Each cluster's weighted mean, kept up to date from the rows that change cluster.

Rows are summed relative to an anchor, which is a row of the cluster, so an offset costs no
precision and equal rows have themselves as their mean. Fixed stripes of rows have sums of their
own, which makes the result the same on any number of threads.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import CACHE_LINE, Array
from .cpu import TILE_ROWS
from .jit import inline, kernel
from .layout import weight_of
from .simd.memory import append_lanes, item, load, load_head, prefetch, store
from .simd.vector import bits, cast, fill, fma, lane_numbers, minimum, total, where

COLUMNS_AT_ONCE = 4  # float64 columns at a time
_STRIDE = 16  # and along the bulk of a wide row
_CAME, _LEFT = range(2)  # the directions of a flow
_WEIGHT, _SQUARES = range(2)  # and its two numbers
# A cluster is *stale*, and is summed afresh, once its weight or scatter is below this share of what
# has passed through it. Until then cancellation costs a mean at most 1e-13 of the cluster's
# radius a step.
_STALE = 1e-6
# Rows are fetched about a fixed amount of work ahead, so more of them when they are narrow.
_LEAST_ROWS_AHEAD = 2
_COLUMNS_AHEAD = 128
_ROW_OVERHEAD = 8  # the fixed work for a row, counted in columns


class Sums(NamedTuple):
    labels: Array  # (n + TILE_ROWS,) the cluster that each row is summed in, or -1
    anchors: Array  # (k, d padded to a multiple of COLUMNS_AT_ONCE)
    offsets: Array  # (stripes, k, padded d): the sum of w (x - anchor) scale
    flows: Array  # (stripes, k, 2, 2): weight and squared offsets, that came and that left
    stale: Array  # (k,) which clusters must be summed afresh
    scale: float


@inline
def _add(X: Array, i: int, weight: float, stripe: int, j: int, direction: int, sums: Sums) -> None:
    """Add row i to cluster j's sums in a stripe, or take it out of them if the direction is _LEFT."""
    anchors = sums.anchors
    offsets = sums.offsets
    d = X.shape[1]
    anchor = j * anchors.shape[1]
    at = stripe * anchors.size + anchor
    signed = -weight if direction == _LEFT else weight

    bulk = d - d % _STRIDE
    bulk_square = 0.0
    if bulk:
        totals = fill(0.0, _STRIDE)
        for f in range(0, bulk, _STRIDE):
            xs = cast(load(X, i * d + f, _STRIDE), anchors)
            gaps = (xs - load(anchors, anchor + f, _STRIDE)) * sums.scale
            store(offsets, at + f, fma(gaps, signed, load(offsets, at + f, _STRIDE)))
            totals = fma(gaps, gaps, totals)
        bulk_square = total(totals)
    squares = fill(0.0, COLUMNS_AT_ONCE)
    for f in range(bulk, d, COLUMNS_AT_ONCE):
        if f + COLUMNS_AT_ONCE <= d:
            x = load(X, i * d + f, COLUMNS_AT_ONCE)
        else:
            x = load_head(X, i * d + f, COLUMNS_AT_ONCE, d - f)
        gap = (cast(x, anchors) - load(anchors, anchor + f, COLUMNS_AT_ONCE)) * sums.scale
        store(offsets, at + f, fma(gap, signed, load(offsets, at + f, COLUMNS_AT_ONCE)))
        squares = squares + gap * gap

    # Both numbers of `flows[stripe, j, direction]` are raised in one step.
    flow_at = ((stripe * len(anchors) + j) * 2 + direction) * 2
    flow = where(lane_numbers(2) == _WEIGHT, 1, fill(total(squares) + bulk_square, 2))
    store(sums.flows, flow_at, fma(flow, weight, load(sums.flows, flow_at, 2)))


@kernel
def move_rows(
    X: Array, weights: Array, labels: Array, sums: Sums, first: int, last: int, moved: Array
) -> int:
    """Bring the stripes `first:last` up to date with `labels`. Return how many rows moved.

    `labels` has a tile's room after its end. The rows are listed first, in the scratch `moved`,
    so that they can be fetched ahead.
    """
    n, d = X.shape
    stripes = len(sums.offsets)
    stripe_size = (n + stripes - 1) // stripes
    rows_ahead = _LEAST_ROWS_AHEAD + _COLUMNS_AHEAD // (d + _ROW_OVERHEAD)
    moves = 0
    for stripe in range(first, last):
        at = stripe * stripe_size
        stop = minimum(at + stripe_size, n)
        while at < stop:
            count = 0
            while at < stop and count + TILE_ROWS <= len(moved):
                changed = bits(load(labels, at, TILE_ROWS) != load(sums.labels, at, TILE_ROWS))
                valid_lanes = (1 << minimum(stop - at, TILE_ROWS)) - 1
                count = append_lanes(moved, count, changed & valid_lanes, at)
                at += TILE_ROWS
            for place in range(count):
                ahead = moved[minimum(place + rows_ahead, count - 1)]
                for f in range(0, d, CACHE_LINE // X.itemsize):
                    prefetch(X, ahead * d + f)
                i = np.uint32(moved[place])
                old = sums.labels[i]
                weight = weight_of(weights, i)
                _add(X, i, weight, stripe, np.uint32(labels[i]), np.intp(_CAME), sums)
                if old >= 0:
                    _add(X, i, weight, stripe, np.uint32(old), np.intp(_LEFT), sums)
                sums.labels[i] = labels[i]
            moves += count
    return moves


@kernel
def restart_stale(X: Array, labels: Array, sums: Sums, anchored: Array) -> None:
    """Mark the rows of the stale clusters as not summed, and anchor each at its first row."""
    d = X.shape[1]
    for i in range(len(X)):
        j = labels[i]
        if sums.stale[j]:
            sums.labels[i] = -1
            if not anchored[j]:
                anchored[j] = True
                for f in range(d):
                    sums.anchors[j, f] = item(X, i * d + f)


@kernel
def find_means(sums: Sums, means: Array, weights: Array) -> tuple[float, bool]:
    """Write each cluster's mean and weight. Return the cost about them, and if any is stale."""
    anchors = sums.anchors
    flows = sums.flows
    k, d = means.shape
    cost = 0.0
    any_stale = False
    for j in range(k):
        weight_in = weight_out = squares_in = squares_out = 0.0
        for stripe in range(len(flows)):
            weight_in += flows[stripe, j, _CAME, _WEIGHT]
            squares_in += flows[stripe, j, _CAME, _SQUARES]
            weight_out += flows[stripe, j, _LEFT, _WEIGHT]
            squares_out += flows[stripe, j, _LEFT, _SQUARES]
        weight = weight_in - weight_out
        weights[j] = weight

        offset_squares = fill(0.0, COLUMNS_AT_ONCE)
        for f in range(0, d, COLUMNS_AT_ONCE):
            at = j * anchors.shape[1] + f
            offset = fill(0.0, COLUMNS_AT_ONCE)  # of the mean from the anchor
            if weight > 0:
                for stripe in range(len(flows)):
                    offset = offset + load(sums.offsets, stripe * anchors.size + at, COLUMNS_AT_ONCE)
                offset = offset / weight
            offset_squares = fma(offset, offset, offset_squares)
            # A store that overshoots a row is put right by the next; `means` has room after the last.
            store(means, j * d + f, fma(offset, 1 / sums.scale, load(anchors, at, COLUMNS_AT_ONCE)))

        scatter = squares_in - squares_out - weight * total(offset_squares)
        sums.stale[j] = not (weight >= _STALE * weight_in and scatter >= _STALE * squares_in)
        any_stale |= sums.stale[j]
        cost += scatter
    return cost, any_stale
