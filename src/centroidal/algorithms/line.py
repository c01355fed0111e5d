"""The provably optimal clustering of a single column, in memory that does not grow with k.

The least scatter of k pieces is convex in k. So some price for each piece makes k pieces the
cheapest of any number, and that price can be searched for (Aggarwal, Schieber and Tokuyama 1994).
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.optimal_1d import cut_at_price, total_outward, trace_cuts
from ..rows.block import Block

_CALL = 2**21  # values in one call, between which Ctrl-C is noticed
_GUESSES = 4  # prices tried by the rule that scatter falls as 1 / k^2, before the sure way
_THINNING = 32  # every so many values give the first guess


class _Cuts(NamedTuple):
    places: Array  # from 0 up to n
    cost: float
    price: float = 0.0

    @property
    def k(self) -> int:
        return len(self.places) - 1


def optimal_centers(block: Block, k: int) -> Array:
    column = block.X[:, 0]
    if len(block.weights) > 1:
        values, places = np.unique(column, return_inverse=True)
        weights = np.bincount(places, block.weights)
    else:
        values, counts = np.unique(column, return_counts=True)
        weights = counts.astype(np.float64)
    values = values.astype(np.float64, copy=False)
    if len(values) <= k:
        return np.resize(values, (k, 1))
    cuts = _best_cuts((values - values[len(values) // 2]) * block.frame.scale, weights, k).places
    lows = values[cuts[:-1]]
    gaps = (values - lows.repeat(np.diff(cuts))) * block.frame.scale * weights
    return (
        lows + np.add.reduceat(gaps, cuts[:-1]) / np.add.reduceat(weights, cuts[:-1]) / block.frame.scale
    )[:, None]


def _best_cuts(values: Array, weights: Array, k: int) -> _Cuts:
    n = len(values)
    totals, costs, links = np.zeros((n + 1, 3, 2)), np.zeros(n + 1), np.zeros((3, n + 1), np.int32)
    total_outward(values, weights, totals)

    def trace(price: float) -> _Cuts:
        count, cost = trace_cuts(totals, links, links[1])
        return _Cuts(links[1, count::-1].copy(), cost, price)

    def solve(price: float) -> _Cuts:
        ends, links[1:, 0] = np.zeros(2, np.intp), 0
        for start in range(1, n + 1, _CALL):
            cut_at_price(totals, price, costs, links, ends, start, min(start + _CALL, n + 1))
        return trace(price)

    few, many = trace(np.inf), _Cuts(np.arange(n + 1, dtype=np.int32), 0.0)
    guess = 2 * few.cost / k**3
    if n > 16 * _THINNING * k:
        starts = np.arange(0, n, _THINNING)
        masses = np.add.reduceat(weights, starts)
        guess = _best_cuts(np.add.reduceat(values * weights, starts) / masses, masses, k).price
    tries = 0
    while few.k != k:
        # At the price where `few` and `many` tie, the best is between them, or all between tie too.
        sure = tries >= _GUESSES or not many.price < guess < few.price
        found = solve((few.cost - many.cost) / (many.k - few.k) if sure else guess)
        if sure and not few.k < found.k < many.k:
            return _Cuts(_splice(few.places, many.places, k), found.cost, found.price)
        if few.k <= found.k <= many.k:
            few, many = (found, many) if found.k <= k else (few, found)
        guess, tries = found.price * (found.k / k) ** 3, tries + 1
    return few


def _splice(few: Array, many: Array, k: int) -> Array:
    """k pieces from two equally cheap answers: switch over where a piece of one holds one of the other."""
    holders = few.searchsorted(many[:-1], "right")  # the end of the piece of `few` where each starts
    counts = np.arange(1, len(many)) + (len(few) - 1 - holders)
    piece = np.flatnonzero((many[1:] <= few[holders]) & (counts == k))[0]
    return np.concatenate([many[: piece + 1], few[holders[piece] :]])
