"""Sensitivity sampling (Bachem, Lucic and Krause 2017): a few rows on which centers cost as on them all."""

import numpy as np

from ..arrays import LEAST_DIVISOR, Array
from ..data import steps
from ..data.rows import MemoryRows, Rows, Sensitivity
from .search.plan import Shape, stand_in_size
from .seeding import greedy_centers

_ROUGH_CENTERS = 16  # enough to tell far rows from the bulk, unless the tails are heavy
_ROUGH_TRIALS = 2  # for each of them
_HARMLESS = 0.05  # of the sample's cost: if no row can add more than this, no row is worth seeking out
_SURPRISE = 3  # all the rows cost this many times the sample's forecast: it missed rows that matter
_MOST_ROUNDS = 12  # each uncovers rows some thousand times cheaper than the last

# The rows may be a copy already, which leaves room for half as much again: for a sample and its codes.
_MOST_COPIED_SHARE = 1 / 3
_FREELY_COPIED_VALUES = 2**24


def most_copied_rows(rows: Rows) -> int:
    return int(max(_MOST_COPIED_SHARE * rows.n, _FREELY_COPIED_VALUES / max(1, rows.row_values)))


def shape_of(rows: Rows, k: int) -> Shape:
    return Shape(rows.n, rows.d, k, rows.resident is not None, rows.metric.center_rule.is_mean)


def sensitivity_sample(rows: Rows, k: int, size: int, rng: np.random.Generator) -> MemoryRows:
    """About `size` weighted rows, in which rare far ones are kept; or all, if there are no more."""
    if rows.n <= size:
        return rows.in_memory()
    sample = rows.sample(size, rng)
    count = min(k, _ROUGH_CENTERS)
    largest_cost = rows.metric.largest_cost(rows.frame)
    for _ in range(_MOST_ROUNDS):
        centers = greedy_centers(sample, count, rng, _ROUGH_TRIALS)
        forecast = steps.total_cost(sample, centers).value
        if largest_cost * sample.block.weights.sum() < _HARMLESS * size * forecast:
            break
        tallies = rows.reduce(steps.tally_each, centers).items
        sample = rows.sample(size, rng, _sensitivity(centers, tallies))
        if sum(tally.cost for tally in tallies) <= _SURPRISE * forecast:
            break
        count = k
    return sample


def _sensitivity(centers: Array, tallies: list[steps.Tally]) -> Sensitivity:
    """A row's share of the cost, which finds far rows, plus its share of its cluster."""
    k = len(centers)
    weights = np.array([tally.weights for tally in tallies])  # (blocks, k)
    costs = np.array([tally.cost for tally in tallies])
    sizes = weights.sum(axis=0)
    per_cost = 1 / max(costs.sum(), LEAST_DIVISOR)
    per_cluster = np.divide(1 / k, sizes, out=np.zeros(k), where=sizes > 0)
    block_masses = costs * per_cost + (weights * per_cluster).sum(axis=1)
    return Sensitivity(centers, per_cost, per_cluster, block_masses)


def draw_stand_in(rows: Rows, k: int, least: int, rng: np.random.Generator) -> MemoryRows | None:
    """A large sample, to do the work that passes would do slowly. None only if the rows are in memory."""
    size = stand_in_size(shape_of(rows, k), least)
    return None if size is None else sensitivity_sample(rows, k, size, rng)
