"""A small weighted sample on which centers cost much as they do on all the rows."""

import numpy as np

from ..arrays import Array
from ..rows import steps
from ..rows.block import Block
from ..rows.rows import MemoryRows, Rows
from .sampling import sample_by
from .seeding import greedy_centers

_ROUGH_CENTERS = 16  # enough to tell far rows from the bulk, unless the tails are heavy
_SURPRISE = 3  # all the rows cost this many times the sample's forecast: it missed rows that matter
_HELD_A_CENTER = 2000  # rows: a mean of so many misses the least cost by about one part in as many
_MANY = 20  # times a stand-in's size: so many rows gain by one even in memory
_HELD_VALUES = 2**24  # the most in a stand-in, unless the search itself needs more
_MOST_ROUNDS = 12  # each uncovers rows some thousand times cheaper than the last


def summarize(rows: Rows, k: int, size: int, rng: np.random.Generator) -> Block:
    """About `size` rows, drawn by sensitivity; or all of them, if there are not many more."""
    if rows.n <= 2 * size:
        return rows.block or rows.take(steps.copy)
    sample, count = sample_by(rows, None, size, rng), min(k, _ROUGH_CENTERS)
    # No row can cost much more than this. If that is little beside the whole, any sample will do.
    dearest = rows.d * (rows.frame.reach * rows.frame.scale) ** rows.metric.power
    for _ in range(_MOST_ROUNDS):
        centers = greedy_centers(sample, count, rng, trials=2)
        forecast = (sample.costs(centers, False) * sample.weights).sum()
        if rows.metric.descends and dearest * sample.weights.sum() < 0.05 * size * forecast:
            break
        tallies = rows.reduce(steps.tally_each, centers).items
        sample = sample_by(rows, _sensitivity(centers, tallies), size, rng)
        if sum(tally.costs.sum() for tally in tallies) <= _SURPRISE * forecast:
            break
        count = k
    return sample


def _sensitivity(centers: Array, tallies: list[steps.Tally]) -> steps.Mass:
    """A row's share of the cost, which finds far rows, plus its share of its cluster."""
    weights, costs = np.array([t.weights for t in tallies]), np.array([t.costs.sum() for t in tallies])
    k, sizes, per_cost = len(centers), weights.sum(axis=0), 1 / max(costs.sum(), 1e-300)
    per_row = np.divide(1 / k, sizes, out=np.zeros(k), where=sizes > 0)
    return steps.Mass(costs * per_cost + (weights * per_row).sum(axis=1), centers, per_cost, per_row)


def hold(rows: Rows, k: int, least: int, rng: np.random.Generator) -> Rows:
    """Rows in memory: these, or a large sample that does the work which passes would do slowly."""
    if rows.block is not None and (
        rows.n < _MANY * max(least, _HELD_A_CENTER * k) or rows.d > _HELD_A_CENTER
    ):
        return rows
    if rows.stand_in is None:
        is_thin = rows.n < k * (rows.d + 16)  # then a sample would mostly show its own noise
        size = min(rows.n, 2 * _HELD_VALUES // rows.d) if is_thin else _HELD_VALUES // rows.d
        size = size if is_thin or rows.metric.uses_median else min(size, rows.n // 10)
        rows.stand_in = MemoryRows(
            summarize(rows, k, max(least, min(size, max(_HELD_A_CENTER * k, rows.n // _MANY // 2))), rng)
        )
    return rows.stand_in
