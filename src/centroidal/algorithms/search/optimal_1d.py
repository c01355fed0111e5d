"""The provably optimal clustering of a single column, in memory that does not grow with k.

The least scatter of k pieces is convex in k. So some price for each piece makes k pieces the
cheapest of any number, and that price can be searched for (Aggarwal, Schieber and Tokuyama 1994).
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...data.rows import Rows
from ...kernels.optimal_1d import cut_at_price, total_outward, trace_cuts
from ...slabs import runs

_VALUES_A_CALL = 2**21  # between which Ctrl-C is noticed
_GUESSES = 4  # prices tried by the rule that scatter falls as 1 / k^2, before the sure way
_THINNING = 32  # values that are merged into one, to find the first guess
_LEAST_THINNED_A_PIECE = 16  # with fewer merged values to a piece, their price is a poor guess


class _Cuts(NamedTuple):
    places: Array  # from 0 up to n
    cost: float
    price: float = 0.0

    @property
    def k(self) -> int:
        return len(self.places) - 1


def optimal_centers(rows: Rows, k: int) -> Array | None:
    """None, unless the rows are one dense column in memory, under a metric that this solves."""
    if rows.d != 1 or rows.resident is None or not rows.metric.entry.has_optimal_1d:
        return None
    block = rows.resident.block
    X = block.dense()
    if X is None:
        return None
    if block.is_weighted:
        values, places = np.unique(X[:, 0], return_inverse=True)
        weights = np.bincount(places, block.weights)
    else:
        values, counts = np.unique(X[:, 0], return_counts=True)
        weights = counts.astype(np.float64)
    values = values.astype(np.float64, copy=False)
    if len(values) <= k:
        return np.resize(values, (k, 1))
    scale = block.frame.scale
    cuts = _best_cuts((values - values[len(values) // 2]) * scale, weights, k).places
    starts = cuts[:-1]
    lows = values[starts]
    gaps = (values - lows.repeat(np.diff(cuts))) * scale * weights
    means = lows + np.add.reduceat(gaps, starts) / np.add.reduceat(weights, starts) / scale
    return np.asarray(means[:, None])


class _Solver:
    """The cheapest cuts of some sorted values, at any price for a piece."""

    def __init__(self, values: Array, weights: Array) -> None:
        self._n = len(values)
        self._totals = np.zeros((self._n + 1, 3, 2))
        self._costs = np.zeros(self._n + 1)
        self._links = np.zeros((3, self._n + 1), np.int32)
        total_outward(values, weights, self._totals)
        self.one_piece = self._trace(np.inf)

    def solve(self, price: float) -> _Cuts:
        queue_ends = np.zeros(2, np.intp)
        self._links[1:, 0] = 0
        for run in runs(1, self._n + 1, _VALUES_A_CALL):
            cut_at_price(self._totals, price, self._costs, self._links, queue_ends, run.start, run.stop)
        return self._trace(price)

    def _trace(self, price: float) -> _Cuts:
        backward = self._links[1]  # the queue is done with
        count, cost = trace_cuts(self._totals, self._links, backward)
        return _Cuts(backward[count::-1].copy(), cost, price)


def _best_cuts(values: Array, weights: Array, k: int) -> _Cuts:
    solver = _Solver(values, weights)
    few = solver.one_piece
    many = _Cuts(np.arange(len(values) + 1, dtype=np.int32), 0.0)
    guess = _first_guess(values, weights, k, few.cost)
    tries = 0
    while few.k != k:
        # At the price where `few` and `many` tie, the best is between them, or all between tie too.
        is_sure = tries >= _GUESSES or not many.price < guess < few.price
        found = solver.solve((few.cost - many.cost) / (many.k - few.k) if is_sure else guess)
        if is_sure and not few.k < found.k < many.k:
            return found._replace(places=_splice(few.places, many.places, k))
        if few.k <= found.k <= k:
            few = found
        elif k < found.k <= many.k:
            many = found
        guess = found.price * (found.k / k) ** 3
        tries += 1
    return few


def _first_guess(values: Array, weights: Array, k: int, scatter: float) -> float:
    """The price is the slope of the least scatter, which falls about as 1 / k^2."""
    if len(values) <= _LEAST_THINNED_A_PIECE * _THINNING * k:
        return 2 * scatter / k**3
    starts = np.arange(0, len(values), _THINNING)
    masses = np.add.reduceat(weights, starts)
    return _best_cuts(np.add.reduceat(values * weights, starts) / masses, masses, k).price


def _splice(few: Array, many: Array, k: int) -> Array:
    """k pieces from two equally cheap answers: switch over where a piece of one holds one of the other."""
    holders = few.searchsorted(many[:-1], "right")  # the end of the piece of `few` where each starts
    counts = np.arange(1, len(many)) + (len(few) - 1 - holders)
    piece = np.flatnonzero((many[1:] <= few[holders]) & (counts == k))[0]
    return np.concatenate([many[: piece + 1], few[holders[piece] :]])
