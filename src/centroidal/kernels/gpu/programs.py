"""The Triton programs. None writes a table of rows against centers, and none uses an atomic."""

from typing import TypeAlias

import triton
import triton.language as tl

from . import codes

_DEPTH = tl.constexpr(codes.DEPTH)
_WIDTH = tl.constexpr(codes.WIDTH)
_MARGIN = tl.constexpr(codes.MARGIN)
_NONE = tl.constexpr(2**31 - 1)  # no center: it sorts after all of them
T: TypeAlias = tl.tensor  # noqa: UP040 (Triton compiles no program that names a `type` alias)


@triton.jit
def _lowest_scores(
    row_codes: T, rows: T, inverses: T, doubts: T, center_codes: T, terms: T, first: T, k: T, depth: T
) -> T:
    """For a tile of rows and one of centers, the least that each true score can be."""
    centers = first + tl.arange(0, _WIDTH)
    columns = tl.arange(0, _DEPTH)
    left = row_codes + rows[:, None] * depth + columns[None, :]
    right = center_codes + centers.to(tl.int64)[None, :] * depth + columns[:, None]
    products = tl.zeros((rows.shape[0], _WIDTH), tl.float32)
    for f in range(0, depth, _DEPTH):
        products = tl.dot(tl.load(left + f), tl.load(right + f), products)
    scores = inverses[:, None] * tl.load(terms + centers)[None, :]
    scores += products * tl.load(terms + k + centers)[None, :]
    return scores - doubts[:, None] * tl.load(terms + 2 * k + centers)[None, :]


@triton.jit
def screen(
    row_codes: T,
    row_terms: T,
    center_codes: T,
    terms: T,
    near: T,
    limits: T,
    n: T,
    k: T,
    depth: T,
    ROWS: tl.constexpr,
) -> None:
    """Write each row's two likeliest centers to `near` (2, n).

    Where the first is not sure to be nearest, `limits` gets a score that the nearest cannot exceed;
    elsewhere, minus infinity.
    """
    rows = tl.minimum(tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS), n - 1)
    inverses = tl.load(row_terms + rows)
    doubts = tl.load(row_terms + n + rows)
    best = tl.full((ROWS,), float("inf"), tl.float32)
    second = tl.full((ROWS,), float("inf"), tl.float32)
    label = tl.zeros((ROWS,), tl.int32)
    rival = tl.zeros((ROWS,), tl.int32)
    for first in range(0, k, _WIDTH):
        scores = _lowest_scores(row_codes, rows, inverses, doubts, center_codes, terms, first, k, depth)
        low, at = tl.min(scores, 1, return_indices=True)
        scores = tl.where(tl.arange(0, _WIDTH)[None, :] == at[:, None], float("inf"), scores)
        next_low, next_at = tl.min(scores, 1, return_indices=True)
        # The new second is the better of what is kept of the old two, and what is left of the tile's two.
        leads = low < best
        kept = tl.where(leads, best, second)
        kept_at = tl.where(leads, label, rival)
        new = tl.where(leads, next_low, low)
        new_at = first + tl.where(leads, next_at, at)
        second = tl.minimum(kept, new)
        rival = tl.where(new < kept, new_at, kept_at)
        best = tl.minimum(best, low)
        label = tl.where(leads, first + at, label)
    limit = best + 2 * doubts * tl.load(terms + 2 * k + label) + tl.load(row_terms + n + n + rows)
    limit += 3 * _MARGIN * inverses * tl.load(terms + label)
    tl.store(near + rows, label)
    tl.store(near + n + rows, rival)
    tl.store(limits + rows, tl.where(second > limit, float("-inf"), limit))


@triton.jit
def _read(pointers: T, mask: T) -> T:
    """The values as float64, with zeros outside the mask."""
    values = tl.load(pointers, mask, 0)
    if values.dtype != tl.float64:
        values = values.to(tl.float32)  # every smaller type converts to this exactly
    return values.to(tl.float64)


@triton.jit
def _pair_costs(X: T, rows: T, centers: T, labels: T, wanted: T, scale: T, d: T) -> T:
    """In float64, summed in a fixed order which is not the columns'."""
    totals = tl.zeros((rows.shape[0], _DEPTH), tl.float64)
    for f in range(0, d, _DEPTH):
        columns = f + tl.arange(0, _DEPTH)[None, :]
        mask = wanted[:, None] & (columns < d)
        points = _read(centers + labels.to(tl.int64)[:, None] * d + columns, mask)
        gaps = (_read(X + rows[:, None] * d + columns, mask) - points) * tl.load(scale)
        totals += gaps * gaps
    return tl.sum(totals, 1)


@triton.jit
def measure(
    X: T, picks: T, centers: T, labels: T, scale: T, costs: T, count: T, d: T, ROWS: tl.constexpr
) -> None:
    """The cost of each picked row at the center of the matching label."""
    places = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    wanted = places < count
    rows = tl.load(picks + places, wanted, 0)
    own = tl.load(labels + places, wanted, 0)
    tl.store(costs + places, _pair_costs(X, rows, centers, own, wanted, scale, d), wanted)


@triton.jit
def recheck(
    row_codes: T,
    row_terms: T,
    center_codes: T,
    terms: T,
    X: T,
    centers: T,
    scale: T,
    picks: T,
    limits: T,
    labels: T,
    costs: T,
    count: T,
    n: T,
    k: T,
    depth: T,
    d: T,
    ROWS: tl.constexpr,
) -> None:
    """Measure the picked rows against each center within their limits. `costs` gets the lowest two."""
    places = tl.minimum(tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS), count - 1)
    rows = tl.load(picks + places)
    inverses = tl.load(row_terms + rows)
    doubts = tl.load(row_terms + n + rows)
    limit = tl.load(limits + rows)
    best = tl.full((ROWS,), float("inf"), tl.float64)
    second = tl.full((ROWS,), float("inf"), tl.float64)
    label = tl.zeros((ROWS,), tl.int32)
    for first in range(0, k, _WIDTH):
        scores = _lowest_scores(row_codes, rows, inverses, doubts, center_codes, terms, first, k, depth)
        rivals = tl.where(scores <= limit[:, None], first + tl.arange(0, _WIDTH)[None, :], _NONE)
        rival = tl.min(rivals, 1)
        while tl.min(rival, 0) < _NONE:
            has_rival = rival < _NONE
            cost = _pair_costs(X, rows, centers, rival, has_rival, scale, d)
            cost = tl.where(has_rival, cost, float("inf"))
            second = tl.minimum(second, tl.maximum(best, cost))
            label = tl.where(cost < best, rival, label)
            best = tl.minimum(best, cost)
            rivals = tl.where(rivals == rival[:, None], _NONE, rivals)
            rival = tl.min(rivals, 1)
    tl.store(labels + rows, label)
    tl.store(costs + places, best)
    tl.store(costs + count + places, second)


@triton.jit
def add_runs(X: T, weights: T, order: T, runs: T, scale: T, sums: T, d: T, ROWS: tl.constexpr) -> None:
    """Sum a run of `order`: the weighted gaps of its rows from an anchor, and lastly their weights.

    A line of `runs` holds the places in `order` of its start, its end and its anchor.
    """
    run = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * _DEPTH + tl.arange(0, _DEPTH)
    start = tl.load(runs + 3 * run)
    stop = tl.load(runs + 3 * run + 1)
    anchor_row = tl.load(order + tl.load(runs + 3 * run + 2))
    anchor = _read(X + anchor_row * d + columns, columns < d)
    totals = tl.zeros((ROWS, _DEPTH), tl.float64)
    for at in range(start, stop, ROWS):
        places = at + tl.arange(0, ROWS)
        rows = tl.load(order + places, places < stop, 0)
        mask = (places < stop)[:, None] & (columns < d)[None, :]
        values = _read(X + rows[:, None] * d + columns[None, :], mask)
        gaps = (values - anchor[None, :]) * tl.load(scale)
        terms = tl.where(mask, gaps, (columns == d).to(tl.float64)[None, :])
        totals += terms * tl.load(weights + rows, places < stop, 0)[:, None]
    tl.store(sums + run * (d + 1) + columns, tl.sum(totals, 0), columns <= d)
