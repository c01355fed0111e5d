"""Optimal cuts of sorted values, when each piece costs its scatter plus a fixed price.

Running totals are pairs of float64 (double-double), good for 32 digits, so that a piece's scatter survives
however far the piece lies from the rest.
"""

import numpy as np

from ..arrays import Array
from .jit import inline, kernel
from .layout import weight_of
from .simd.vector import exact_fma, maximum, minimum

_HIGH, _LOW = range(2)  # the parts of a running total
# The lines of `links`: where each prefix's last piece starts; and the queue's starts, each with
# the first end for which it is the best.
_ANSWERS, _STARTS, _BEST_FROM = range(3)


@inline
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and what the rounding lost (Knuth)."""
    high = a + b
    part = high - a
    return high, (a - (high - part)) + (b - part)


@kernel
def total_outward(values: Array, weights: Array, totals: Array) -> None:
    """Fill `totals` (n + 1, 3, 2) with running sums of w, w x and w x^2, zero at the middle.

    Starting there keeps a far value at either end out of the other values' totals.
    """
    n = len(values)
    for step in range(n):
        if n // 2 + step < n:  # up from the middle
            i = n // 2 + step
            old = i
            new = i + 1
            high = weight_of(weights, i)
        else:  # and then down, where totals are negative
            i = n - 1 - step
            old = i + 1
            new = i
            high = -weight_of(weights, i)
        low = 0.0  # the term w x^power is high + low
        for power in range(3):
            total, lost = _two_sum(totals[old, power, _HIGH], high)
            total, lost = _two_sum(total, lost + low + totals[old, power, _LOW])
            totals[new, power, _HIGH] = total
            totals[new, power, _LOW] = lost
            product = high * values[i]
            low = exact_fma(high, values[i], -product) + low * values[i]
            high = product


@inline
def _between(totals: Array, i: int, j: int, power: int) -> tuple[float, float]:
    """The sum of w x^power over the values `i:j`, as a high and a low part."""
    high, low = _two_sum(totals[j, power, _HIGH], -totals[i, power, _HIGH])
    return high, low + (totals[j, power, _LOW] - totals[i, power, _LOW])


@inline
def _scatter(totals: Array, i: int, j: int) -> float:
    """The scatter of the values `i:j`, whose sums of w, w x and w x^2 are W, S and Q.

    For any m it is Q - m S - m t - t^2 / W, where t = S - m W.
    """
    i = np.uint32(i)
    j = np.uint32(j)
    w, w_low = _between(totals, i, j, 0)
    s, s_low = _between(totals, i, j, 1)
    q, q_low = _between(totals, i, j, 2)
    if j - i == 1:
        return 0.0
    inverse = 1 / (w + w_low)
    m = (s + s_low) * inverse
    t = exact_fma(-m, w, s) + (s_low - m * w_low)
    return maximum(exact_fma(-m, s, q) + (q_low - m * (s_low + t)) - t * t * inverse, 0)


@kernel
def cut_at_price(
    totals: Array, price: float, costs: Array, links: Array, ends: Array, start: int, stop: int
) -> None:
    """For each j in `start:stop`, the least cost of the first j values, and where its last piece starts.

    Scatter obeys the quadrangle inequality, so a later start that is once better stays better.
    A queue holds the starts that will be best some time, each with the j from which it is
    (Hirschberg and Larmore 1987). `links` is (3, n + 1): the answers, then the queue's two
    lines. `ends` holds the queue's head and tail between calls.
    """
    n = len(totals) - 1
    head = ends[0]
    tail = ends[1]
    for j in range(start, stop):
        while head < tail and links[_BEST_FROM, head + 1] <= j:
            head += 1
        i = links[_STARTS, head]
        links[_ANSWERS, j] = i
        costs[j] = costs[i] + _scatter(totals, i, j) + price

        # Find the first end at which j beats the queue's last start: by doubling, then halving.
        low = maximum(np.intp(links[_BEST_FROM, tail]), j + 1) - 1
        high = n + 1
        stride = 1
        has_lost = False
        while high - low > 1:
            end = minimum(low + stride, (low + high) // 2)
            rival = links[_STARTS, tail]
            if costs[j] + _scatter(totals, j, end) > costs[rival] + _scatter(totals, rival, end):
                low = end
                if has_lost:
                    stride *= 2
                has_lost = True
            elif not has_lost and tail > head:  # the rival is never the best: drop it
                tail -= 1
                low = maximum(np.intp(links[_BEST_FROM, tail]), j + 1) - 1
                high = end
            else:
                high = end
        if high <= n:
            tail += 1
            links[_STARTS, tail] = j
            links[_BEST_FROM, tail] = high
    ends[0] = head
    ends[1] = tail


@kernel
def trace_cuts(totals: Array, links: Array, cuts: Array) -> tuple[int, float]:
    """Write the cuts from the last back to 0. Return the number of pieces, and their scatter."""
    cuts[0] = len(totals) - 1
    count = 0
    cost = 0.0
    while cuts[count]:
        cuts[count + 1] = links[_ANSWERS, cuts[count]]
        cost += _scatter(totals, cuts[count + 1], cuts[count])
        count += 1
    return count, cost
