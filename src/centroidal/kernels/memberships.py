"""Soft memberships from a table of distances, and the sums that they weigh."""

import math

import numpy as np

from ..arrays import Array
from .cpu import ROWS, SPAN
from .forms import PRODUCTS
from .jit import inline, kernel
from .simd.memory import load, load_head, store
from .simd.pairs import score_tile
from .simd.vector import cast, fill, fma, maximum, minimum, reinterpret, total, where

_WHOLE = 1.5 * 2.0**52  # adding this leaves a float64's nearest integer in its low bits
_POWERS = tuple(math.log(2) ** i / math.factorial(i) for i in range(11, -1, -1))
_LOGS = tuple(2 / math.log(2) / i for i in range(19, 0, -2))


@inline
def _exp2(x: Array) -> Array:
    """2^x for x <= 0, by Taylor's series on [-1/2, 1/2], to 1e-14. Zero below 2^-900."""
    rounded = maximum(x, -900) + _WHOLE
    rest, series = x - (rounded - _WHOLE), fill(0.0, SPAN)
    for coefficient in _POWERS:
        series = fma(series, rest, coefficient)
    scaled = reinterpret(series, np.int64) + (reinterpret(rounded, np.int64) << 52)
    return where(-900 < x, reinterpret(scaled, np.float64), 0)  # noqa: SIM300


@inline
def _log2(x: Array) -> Array:
    """The logarithm of a normal number, by the series of atanh on [sqrt(1/2), sqrt(2)]."""
    word = reinterpret(x, np.int64)
    exponent = word - 0x3FE6A09E667F3BCD & -(1 << 52)
    mantissa = reinterpret(word - exponent, np.float64)
    ratio, series = (mantissa - 1) / (mantissa + 1), fill(0.0, SPAN)
    for coefficient in _LOGS:
        series = fma(series, ratio * ratio, coefficient)
    return fma(series, ratio, cast(cast(exponent >> 52, np.int32), np.float64))


@kernel
def respond(table: Array, factor: float, m: float, power: float) -> None:
    """Turn each column of `table` (k, whole spans) into memberships, raised to `power`.

    With m = 0 they are proportional to 2^(-factor z), and otherwise to z^(-1 / (m - 1)). Both
    are taken relative to the column's least z, whose term is 1, so the total cannot underflow.
    """
    size, width = table.size, table.shape[1]
    for i in range(0, width, SPAN):
        low, whole = fill(np.inf, SPAN), fill(0.0, SPAN)
        for at in range(i, size, width):
            low = minimum(load(table, at, SPAN), low)
        for at in range(i, size, width):
            z = load(table, at, SPAN)
            term = low / z if m else (low - z) * factor
            if m != 2:
                term = _exp2(where(term < 1e-300, -np.inf, _log2(term) / (m - 1)) if m else term)
            term = where(z == low, 1, term)
            store(table, at, term)
            whole = whole + term
        whole = 1 / whole
        for at in range(i, size, width):
            share = load(table, at, SPAN) * whole
            if power == 2:
                share = share * share
            elif power != 1:
                share = where(share < 1e-300, 0, _exp2(_log2(share) * power))
            store(table, at, share)


@kernel
def add_weighted(
    X: Array, table: Array, weights: Array, shift: Array, scale: float, strip: Array, sums: Array
) -> None:
    """Add to `sums` the rows, in the frame, times their `weights` and each line of `table`.

    Columns lie across the lanes, a `strip` of (padded rows, ROWS) at a time. `shift` is padded to
    whole strips, and `sums` has one more column, for the total weights.
    """
    (n, d), width = X.shape, sums.shape[1]
    for f in range(0, d, ROWS):
        for i in range(len(strip)):
            x = cast(load_head(X, minimum(i, n - 1) * d + f, ROWS, d - f), np.float64)
            store(strip, i * ROWS, (x - load(shift, f, ROWS)) * scale * weights[i])
        j = 0
        while j < len(table):
            for added in score_tile(PRODUCTS, strip, table, j, None):
                if j < len(table):
                    store(sums, j * width + f, load(sums, j * width + f, ROWS) + added)
                j += 1
    for j in range(len(table)):
        pulls = fill(0.0, ROWS)
        for i in range(0, len(strip), ROWS):
            pulls = fma(load(table, j * len(strip) + i, ROWS), load(weights, i, ROWS), pulls)
        sums[j, width - 1] += total(pulls)
