"""Soft memberships from a table of distances, and the sums that they weigh."""

import math

import numpy as np

from ..arrays import Array
from .cpu import SPAN, TILE_ROWS
from .distance_kinds import PRODUCTS
from .jit import inline, kernel
from .nearest import FRACTION_BITS
from .simd.memory import load, load_head, store
from .simd.pairs import score_tile
from .simd.vector import cast, fill, fma, maximum, minimum, reinterpret, total, where

_EXPONENT_MASK = -(1 << FRACTION_BITS)
_ROUNDER = 1.5 * 2.0**FRACTION_BITS  # adding this leaves a float64's nearest integer in its low bits
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD  # sqrt(1/2)
_LEAST_EXPONENT = -900  # smaller powers of two count as zero, well clear of the slow subnormal numbers
_TINY = 1e-300  # smaller shares count as zero, since `_log2` takes only normal numbers

# Coefficients for Horner's rule, the highest power first.
_EXP2_SERIES = tuple(math.log(2) ** i / math.factorial(i) for i in range(11, -1, -1))
_LOG2_SERIES = tuple(2 / math.log(2) / i for i in range(19, 0, -2))


@inline
def _exp2(x: Array) -> Array:
    """2^x for x <= 0, by Taylor's series on [-1/2, 1/2], to 1e-14."""
    rounded = maximum(x, _LEAST_EXPONENT) + _ROUNDER
    fraction = x - (rounded - _ROUNDER)
    series = fill(0.0, SPAN)
    for coefficient in _EXP2_SERIES:
        series = fma(series, fraction, coefficient)
    scaled = reinterpret(series, np.int64) + (reinterpret(rounded, np.int64) << FRACTION_BITS)
    return where(_LEAST_EXPONENT < x, reinterpret(scaled, np.float64), 0)  # noqa: SIM300


@inline
def _log2(x: Array) -> Array:
    """The logarithm of a normal number, by the series of atanh on [sqrt(1/2), sqrt(2)]."""
    word = reinterpret(x, np.int64)
    exponent = (word - _ROOT_HALF_BITS) & _EXPONENT_MASK
    mantissa = reinterpret(word - exponent, np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = fill(0.0, SPAN)
    for coefficient in _LOG2_SERIES:
        series = fma(series, ratio * ratio, coefficient)
    whole_part = cast(cast(exponent >> FRACTION_BITS, np.int32), np.float64)
    return fma(series, ratio, whole_part)


@kernel
def respond(table: Array, is_fuzzy: bool, stiffness: float, power: float) -> None:
    """Turn each column of `table` (k, whole spans) into memberships, raised to `power`.

    For an entry z they are proportional to z^(-1 / (stiffness - 1)) if `is_fuzzy`, as in fuzzy
    c-means with m = stiffness, and otherwise to 2^(-stiffness z). Both are taken relative to the
    column's least z, whose term is 1, so the total cannot underflow.
    """
    size = table.size
    width = table.shape[1]
    for i in range(0, width, SPAN):
        low = fill(np.inf, SPAN)
        for at in range(i, size, width):
            low = minimum(load(table, at, SPAN), low)
        whole = fill(0.0, SPAN)
        # Each rule has a loop of its own: a choice inside one loop can take twice as long.
        if is_fuzzy:
            for at in range(i, size, width):
                z = load(table, at, SPAN)
                term = low / z
                if stiffness != 2:
                    term = _exp2(where(term < _TINY, -np.inf, _log2(term) / (stiffness - 1)))
                term = where(z == low, 1, term)
                store(table, at, term)
                whole = whole + term
        else:
            for at in range(i, size, width):
                z = load(table, at, SPAN)
                term = where(z == low, 1, _exp2((low - z) * stiffness))
                store(table, at, term)
                whole = whole + term
        inverse = 1 / whole
        for at in range(i, size, width):
            share = load(table, at, SPAN) * inverse
            if power == 2:
                share = share * share
            elif power != 1:
                share = where(share < _TINY, 0, _exp2(_log2(share) * power))
            store(table, at, share)


@kernel
def add_weighted(
    X: Array, table: Array, weights: Array, shift: Array, scale: float, strip: Array, sums: Array
) -> None:
    """Add to `sums` the rows, in the frame, times their `weights` and each line of `table`.

    Columns lie across the lanes, a `strip` of (padded rows, TILE_ROWS) at a time. `shift` is padded
    to whole strips, and `sums` has one more column, for the total weights.
    """
    n, d = X.shape
    width = sums.shape[1]
    for f in range(0, d, TILE_ROWS):
        for i in range(len(strip)):
            x = cast(load_head(X, minimum(i, n - 1) * d + f, TILE_ROWS, d - f), np.float64)
            store(strip, i * TILE_ROWS, (x - load(shift, f, TILE_ROWS)) * scale * weights[i])
        j = 0
        while j < len(table):
            for added in score_tile(PRODUCTS, strip, table, j, None):
                if j < len(table):
                    store(sums, j * width + f, load(sums, j * width + f, TILE_ROWS) + added)
                j += 1
    for j in range(len(table)):
        pulls = fill(0.0, TILE_ROWS)
        for i in range(0, len(strip), TILE_ROWS):
            shares = load(table, j * len(strip) + i, TILE_ROWS)
            pulls = fma(shares, load(weights, i, TILE_ROWS), pulls)
        sums[j, width - 1] += total(pulls)
