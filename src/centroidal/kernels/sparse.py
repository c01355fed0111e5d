"""Kernels over CSR rows with sorted columns, against dense centers."""

from typing import NamedTuple

import numpy as np

from ..arrays import CACHE_LINE, Array
from .cpu import SPAN
from .float_screen import FLOOR
from .jit import inline, kernel
from .layout import weight_of
from .nearest import SMALLEST_TRUSTED, add_term, is_trusted, keep_nearer
from .simd.memory import gather_four, load, load_head, prefetch, store
from .simd.vector import bits, cast, fill, first_bit, fma, least, maximum, minimum, root, total

WIDE = 4 * SPAN  # centers scored in one pass over a row
_PAST_THE_END = 2**62  # a column beyond all others, for a row that has run out of values
_VALUES_AHEAD = 12  # how far along a row the centers' columns are prefetched, to hide a cache miss
_FLOAT32_UNIT = 2.0**-24  # the largest relative error of one rounding
_FLOAT64_UNIT = 2.0**-53
_CANCELLED = 1e-4  # of a center's square: a smaller cost, found by subtraction, has lost four digits


class Csr(NamedTuple):
    starts: Array
    columns: Array
    values: Array


class Stripes(NamedTuple):
    """Centers, scaled, in a layout where one column's values lie together."""

    values: Array  # (ceil(k / WIDE), d, WIDE)
    squares: Array  # (k padded with infinities,) float64
    scale: float


@kernel
def lay_stripes(centers: Array, order: Array, out: Stripes, first: int, last: int) -> None:
    """Fill `out` for the spans of centers `first:last`. `order` is their numbers, the last repeating."""
    k, d = centers.shape
    for j in range(first * SPAN, last * SPAN, SPAN):
        stripe = j // WIDE
        lane = j % WIDE
        squares = fill(0.0, SPAN)
        for start in range(0, d, 4):
            f = minimum(start, d - 4)  # the last four columns may overlap those before
            for column in gather_four(centers, order, j, f, SPAN):
                x = column * out.scale
                store(out.values, (stripe * d + f) * WIDE + lane, x)
                if f >= start:
                    squares = fma(x, x, squares)
                f += 1
        store(out.squares, j, squares)
        for spare in range(k, j + SPAN):
            out.squares[spare] = np.inf


@kernel
def score_rows(X: Csr, stripes: Stripes, start: int, stop: int, scores: Array, squares: Array) -> None:
    """Write |c|^2 - 2 x.c for the rows `start:stop` to `scores` (rows, padded k), and each |x|^2."""
    values = stripes.values
    for stripe in range(len(values)):
        first = stripe * values.shape[1] * WIDE
        for i in range(start, stop):
            dots = cast(fill(0.0, WIDE), values)
            square = 0.0
            for p in range(X.starts[i], X.starts[i + 1]):
                ahead = X.columns[np.uint64(minimum(p + _VALUES_AHEAD, len(X.columns) - 1))]
                for lane in range(0, WIDE, CACHE_LINE // values.itemsize):
                    prefetch(values, first + ahead * WIDE + lane)
                x = X.values[np.uint64(p)] * stripes.scale
                column = X.columns[np.uint64(p)]
                dots = fma(load(values, first + column * WIDE, WIDE), x, dots)
                square += x * x
            score = fma(cast(dots, np.float64), -2, load(stripes.squares, stripe * WIDE, WIDE))
            store(scores, (i - start) * scores.shape[1] + stripe * WIDE, score)
            squares[i - start] = square


@inline
def _margin(X: Csr, i: int, d: int, square: float, score: float, unit: float) -> float:
    """How far above a row's least score another may be, and yet be the nearest.

    A score errs by at most e (|x| + |c|)^2, where e counts `unit` for each of the row's values
    and for rounding the two factors, and 2^-53 for each column, in the centers' lengths and in
    the definition itself. A rival at distance r has |c| <= |x| + r.
    """
    count = X.starts[i + 1] - X.starts[i]
    e = (count + 8) * unit + (2 * d + 8) * _FLOAT64_UNIT
    distance = root(maximum(score + square, 0) + 8 * e * square)
    underflow = FLOOR if unit == _FLOAT32_UNIT else SMALLEST_TRUSTED
    return 3 * e * (2 * root(square) + distance) ** 2 + underflow


@kernel
def pick_nearest(
    X: Csr, centers: Array, stripes: Stripes, start: int, scores: Array, squares: Array, labels: Array
) -> int:
    """Label rows from float32 scores, rechecking close ones in float64. Count those still in doubt.

    They get -1, and their scores are left infinite for every center that is ruled out.
    """
    width = scores.shape[1]
    doubts = 0
    for r in range(len(squares)):
        i = start + r
        label = 0
        contenders = 0
        for unit in (_FLOAT32_UNIT, _FLOAT64_UNIT):
            lows = fill(np.inf, SPAN)
            for j in range(0, width, SPAN):
                lows = minimum(load(scores, r * width + j, SPAN), lows)
            low = least(lows)
            limit = low + _margin(X, i, centers.shape[1], squares[r], low, unit)

            contenders = 0
            for j in range(0, width, SPAN):
                lanes = bits(load(scores, r * width + j, SPAN) <= limit)
                while lanes:
                    label = j + first_bit(lanes)
                    contenders += 1
                    lanes &= lanes - 1
            if contenders == 1:
                break

            # Score the contenders again in float64, and rule out the rest.
            for j in range(len(centers)):
                if scores[r, j] <= limit:
                    dot = 0.0
                    for p in range(X.starts[i], X.starts[i + 1]):
                        dot += (X.values[p] * stripes.scale) * (centers[j, X.columns[p]] * stripes.scale)
                    scores[r, j] = stripes.squares[j] - 2 * dot
                else:
                    scores[r, j] = np.inf
        labels[i] = label if contenders == 1 else -1
        doubts += contenders != 1
    return doubts


@inline
def _merged_cost(X: Csr, i: int, centers: Csr, j: int, scale: float) -> float:
    """The definition, over the columns where either is not zero: the others add exactly nothing."""
    p = X.starts[i]
    q = centers.starts[j]
    cost = 0.0
    while p < X.starts[i + 1] or q < centers.starts[j + 1]:
        row_column = X.columns[p] if p < X.starts[i + 1] else _PAST_THE_END
        center_column = centers.columns[q] if q < centers.starts[j + 1] else _PAST_THE_END
        in_row = row_column <= center_column
        in_center = center_column <= row_column
        x = X.values[p] if in_row else 0.0
        c = centers.values[q] if in_center else 0.0
        cost = add_term(cost, (x - c) * scale, 2.0)
        p += in_row
        q += in_center
    return cost


@kernel
def settle_doubts(X: Csr, centers: Csr, scale: float, start: int, scores: Array, labels: Array) -> None:
    """Label the rows that `pick_nearest` left, by the definition. One that needs rescaling keeps -1."""
    for r in range(len(scores)):
        i = start + r
        if labels[i] >= 0:
            continue
        best = np.inf
        nearest = 0
        for j in range(len(centers.starts) - 1):
            if scores[r, j] < np.inf:
                best, nearest = keep_nearer(_merged_cost(X, i, centers, j, scale), j, best, nearest)
        if is_trusted(best):
            labels[i] = nearest


@kernel
def measure_pairs(
    X: Csr, rows: Array, labels: Array, centers: Array, squares: Array, scale: float, costs: Array
) -> None:
    """The cost of each of `rows` at its label. `squares` holds the centers' squared lengths, scaled."""
    d = centers.shape[1]
    for place in range(len(rows)):
        i = rows[place]
        j = labels[place]
        inside = 0.0  # the cost in the row's own columns
        covered = 0.0  # and the center's square in those
        for p in range(X.starts[i], X.starts[i + 1]):
            c = centers[j, X.columns[p]]
            inside += ((X.values[p] - c) * scale) ** 2
            covered += (c * scale) ** 2
        outside = squares[j] - covered
        # If that has cancelled or overflowed, sum the stretches between those columns instead.
        if not inside + outside >= _CANCELLED * squares[j]:
            totals = fill(0.0, SPAN)
            f = 0
            for p in range(X.starts[i], X.starts[i + 1] + 1):
                stop = X.columns[p] if p < X.starts[i + 1] else d
                for at in range(f, stop, SPAN):
                    gap = load_head(centers, j * d + at, SPAN, stop - at) * scale
                    totals = fma(gap, gap, totals)
                f = stop + 1
            outside = total(totals)
        costs[place] = inside + outside


@kernel
def average_rows(X: Csr, weights: Array, members: Array, total_weight: float, mean: Array) -> None:
    """Write the weighted mean of some rows. In a column where they are equal, it is exactly their value."""
    for f in range(len(mean)):
        mean[f] = 0
    for i in members:
        share = weight_of(weights, i) / total_weight
        for p in range(X.starts[i], X.starts[i + 1]):
            column = np.uint64(X.columns[np.uint64(p)])
            mean[column] += share * X.values[np.uint64(p)]
    # The total weight and the sum above each round once for a member, and the shares twice in all.
    rounding = (2 * len(members) + 2) * _FLOAT64_UNIT
    for i in members[:1]:
        for p in range(X.starts[i], X.starts[i + 1]):
            if abs(mean[X.columns[p]] - X.values[p]) <= rounding * abs(X.values[p]):
                mean[X.columns[p]] = X.values[p]
