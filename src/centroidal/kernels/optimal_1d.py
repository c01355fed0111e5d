"""Optimal cuts of sorted values, when each piece costs its scatter plus a fixed price.

Running totals are pairs of float64, good for 32 digits, so that a piece's scatter survives
however far the piece lies from the rest.
"""

import numpy as np

from ..arrays import Array
from .jit import inline, kernel
from .layout import weight_of
from .simd.vector import exact_fma, maximum, minimum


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
        i, sign = (n // 2 + step, 1) if n // 2 + step < n else (n - 1 - step, -1)
        old, new = (i, i + 1) if sign > 0 else (i + 1, i)
        high, low = sign * weight_of(weights, i), 0.0
        for power in range(3):
            total, lost = _two_sum(totals[old, power, 0], high)
            totals[new, power, 0], totals[new, power, 1] = _two_sum(total, lost + low + totals[old, power, 1])
            product = high * values[i]
            high, low = product, exact_fma(high, values[i], -product) + low * values[i]


@inline
def _between(totals: Array, i: int, j: int, power: int) -> tuple[float, float]:
    high, low = _two_sum(totals[j, power, 0], -totals[i, power, 0])
    return high, low + (totals[j, power, 1] - totals[i, power, 1])


@inline
def _scatter(totals: Array, i: int, j: int) -> float:
    """That of the values `i:j`. For any m it is Q - m S - m t - t^2 / W, where t = S - m W."""
    i, j = np.uint32(i), np.uint32(j)
    (w, w_low), (s, s_low), (q, q_low) = (
        _between(totals, i, j, 0),
        _between(totals, i, j, 1),
        _between(totals, i, j, 2),
    )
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
    n, head, tail = len(totals) - 1, ends[0], ends[1]
    for j in range(start, stop):
        while head < tail and links[2, head + 1] <= j:
            head += 1
        i = links[0, j] = links[1, head]
        costs[j] = costs[i] + _scatter(totals, i, j) + price
        # Find the first end at which j beats the queue's last start: by doubling, then halving.
        low = maximum(np.intp(links[2, tail]), j + 1) - 1
        high, stride, first = n + 1, 1, True
        while high - low > 1:
            end, rival = minimum(low + stride, (low + high) // 2), links[1, tail]
            if costs[j] + _scatter(totals, j, end) > costs[rival] + _scatter(totals, rival, end):
                low, stride, first = end, stride * (1 if first else 2), False
            elif first and tail > head:
                tail -= 1
                low, high = maximum(np.intp(links[2, tail]), j + 1) - 1, end
            else:
                high = end
        if high <= n:
            tail += 1
            links[1, tail], links[2, tail] = j, high
    ends[0], ends[1] = head, tail


@kernel
def trace_cuts(totals: Array, links: Array, cuts: Array) -> tuple[int, float]:
    """Write the cuts from the last back to 0. Return the number of pieces, and their scatter."""
    count, cost, cuts[0] = 0, 0.0, len(totals) - 1
    while cuts[count]:
        cuts[count + 1] = links[0, cuts[count]]
        cost += _scatter(totals, cuts[count + 1], cuts[count])
        count += 1
    return count, cost
