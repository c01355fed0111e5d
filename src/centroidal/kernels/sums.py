"""Each cluster's weighted mean, kept up to date from the rows that change cluster.

Rows are summed relative to an anchor, which is a row of the cluster, so an offset costs no
precision and equal rows have themselves as their mean. Fixed stripes of rows have sums of their
own, which makes the result the same on any number of threads.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .cpu import TILE_ROWS
from .jit import inline, kernel
from .layout import weight_of
from .simd.memory import append_lanes, item, load, load_head, prefetch, store
from .simd.vector import bits, cast, fill, fma, lane_numbers, minimum, total, where

COLUMNS_AT_ONCE = 4  # float64 columns at a time
_STRIDE = 16  # and along the bulk of a wide row
_WEIGHT, _SQUARES = range(2)
# A cluster is summed afresh once its weight or scatter is below this share of what has passed
# through it. Until then cancellation costs a mean at most 1e-13 of the cluster's radius a step.
_STALE = 1e-6


class Sums(NamedTuple):
    labels: Array  # (n + TILE_ROWS,) the cluster that each row is summed in, or -1
    anchors: Array  # (k, d padded to whole steps)
    offsets: Array  # (stripes, k, padded d): the sum of w (x - anchor) scale
    flows: Array  # (stripes, k, 2, 2): weight and squared offsets, that came and that left
    stale: Array  # (k,) which clusters must be summed afresh
    scale: float


@inline
def _add(X: Array, i: int, weight: float, stripe: int, j: int, leaving: int, sums: Sums) -> None:
    anchors, offsets, d = sums.anchors, sums.offsets, X.shape[1]
    anchor = j * anchors.shape[1]
    at = stripe * anchors.size + anchor
    signed = -weight if leaving else weight
    squares, bulk, wide = fill(0.0, COLUMNS_AT_ONCE), d - d % _STRIDE, 0.0
    if bulk:
        totals = fill(0.0, _STRIDE)
        for f in range(0, bulk, _STRIDE):
            gaps = (
                cast(load(X, i * d + f, _STRIDE), anchors) - load(anchors, anchor + f, _STRIDE)
            ) * sums.scale
            store(offsets, at + f, fma(gaps, signed, load(offsets, at + f, _STRIDE)))
            totals = fma(gaps, gaps, totals)
        wide = total(totals)
    for f in range(bulk, d, COLUMNS_AT_ONCE):
        x = (
            load(X, i * d + f, COLUMNS_AT_ONCE)
            if f + COLUMNS_AT_ONCE <= d
            else load_head(X, i * d + f, COLUMNS_AT_ONCE, d - f)
        )
        gap = (cast(x, anchors) - load(anchors, anchor + f, COLUMNS_AT_ONCE)) * sums.scale
        store(offsets, at + f, fma(gap, signed, load(offsets, at + f, COLUMNS_AT_ONCE)))
        squares = squares + gap * gap
    at = ((stripe * len(anchors) + j) * 2 + leaving) * 2
    flow = where(lane_numbers(2) == _WEIGHT, 1, fill(total(squares) + wide, 2))
    store(sums.flows, at, fma(flow, weight, load(sums.flows, at, 2)))


@kernel
def move_rows(
    X: Array, weights: Array, labels: Array, sums: Sums, first: int, last: int, moved: Array
) -> int:
    """Bring the stripes `first:last` up to date with `labels`. Return how many rows moved.

    `labels` has a tile's room after its end. The rows are listed first, in the scratch `moved`,
    so that they can be fetched ahead.
    """
    size, d, moves = -(-len(X) // len(sums.offsets)), X.shape[1], 0
    for stripe in range(first, last):
        at, stop = stripe * size, minimum(stripe * size + size, len(X))
        while at < stop:
            count = 0
            while at < stop and count + TILE_ROWS <= len(moved):
                lanes = bits(load(labels, at, TILE_ROWS) != load(sums.labels, at, TILE_ROWS))
                count = append_lanes(moved, count, lanes & (1 << minimum(stop - at, TILE_ROWS)) - 1, at)
                at += TILE_ROWS
            for place in range(count):
                ahead = moved[minimum(place + 2 + 128 // (d + 8), count - 1)]
                for f in range(0, d, 64 // X.itemsize):
                    prefetch(X, ahead * d + f)
                i = np.uint32(moved[place])
                old, weight = sums.labels[i], weight_of(weights, i)
                _add(X, i, weight, stripe, np.uint32(labels[i]), 0, sums)
                if old >= 0:
                    _add(X, i, weight, stripe, np.uint32(old), 1, sums)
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
    anchors, offsets, flows = sums.anchors, sums.offsets, sums.flows
    k, d = means.shape
    cost, any_stale = 0.0, False
    for j in range(k):
        came = left = squares = gone = 0.0
        for stripe in range(len(flows)):
            came, squares = (came + flows[stripe, j, 0, _WEIGHT], squares + flows[stripe, j, 0, _SQUARES])
            left, gone = left + flows[stripe, j, 1, _WEIGHT], gone + flows[stripe, j, 1, _SQUARES]
        weight = weights[j] = came - left
        lengths = fill(0.0, COLUMNS_AT_ONCE)
        for f in range(0, d, COLUMNS_AT_ONCE):
            at = j * anchors.shape[1] + f
            offset = fill(0.0, COLUMNS_AT_ONCE)
            for stripe in range(len(flows) if weight > 0 else 0):
                offset = offset + load(offsets, stripe * anchors.size + at, COLUMNS_AT_ONCE)
            offset = offset / (weight if weight > 0 else 1.0)
            lengths = fma(offset, offset, lengths)
            # A store that overshoots a row is put right by the next; `means` has room after the last.
            store(means, j * d + f, fma(offset, 1 / sums.scale, load(anchors, at, COLUMNS_AT_ONCE)))
        scatter = squares - gone - weight * total(lengths)
        sums.stale[j] = not (weight >= _STALE * came and scatter >= _STALE * squares)
        any_stale |= sums.stale[j]
        cost += scatter
    return cost, any_stale
