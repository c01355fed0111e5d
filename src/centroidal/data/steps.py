"""Block steps: what algorithms ask of every block, each with the rule that merges two answers."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..centers.rule import Sweep
from ..kernels.costs import tally_clusters
from ..slabs import runs
from ..threads import spread
from .rows import Each, MemoryRows, PerRow

_STRIPE_ROWS = 2**17  # tallied together, whatever the threads
_LEAST_COST = 5e-324  # the least float above 0: the cost of a row whose difference is too small to square

# Among the costliest rows many may be equal, so more are looked at than are wanted.
_LOOKED_AT_FOR_EACH = 8
_LOOKED_AT_BESIDES = 64


# Steps to map

LABELS = PerRow(np.int32, (), blank=0)


def label(rows: MemoryRows, centers: Array) -> Array:
    return rows.assigner.labels(centers, False)


def distances(rows: MemoryRows, centers: Array) -> Array:
    """The (rows, centers) distances, in the user's units."""
    out: Array = np.empty((rows.n, len(centers)), rows.assigner.exact_type)
    rows.assigner.write_distances(out, centers)
    return out


def each_nearest(m: int, dtype: type) -> PerRow:
    """What `nearest` gives a row, with distances of that type."""
    pair = np.dtype([("label", np.int32), ("distance", dtype)], align=True)
    return PerRow(pair, (m,), blank=np.array([(label, 1) for label in range(m)], pair))


def nearest(rows: MemoryRows, centers: Array, each: PerRow) -> Array:
    """Each row's nearest centers, with its distances to them in the user's units."""
    (m,) = each.shape
    out = np.empty((rows.n, m), each.dtype)
    with np.errstate(over="ignore"):
        out["label"], out["distance"] = rows.assigner.nearest(centers, m)
    return out


def own_distances(rows: MemoryRows, centers: Array) -> Array:
    """Each row's distance to its nearest center, in the user's units."""
    return rows.metric.report(rows.assigner.lengths(centers))


# Steps to reduce


class Sum(NamedTuple):
    value: float

    def merge(self, other: Sum) -> Sum:
        return Sum(self.value + other.value)


def weighted_sum(rows: MemoryRows, values: Array) -> Sum:
    return Sum(float((values * rows.block.weights).sum()))


def total_cost(rows: MemoryRows, centers: Array) -> Sum:
    return weighted_sum(rows, rows.assigner.costs(centers, False))


@np.errstate(over="ignore")
def total_unscaled_cost(rows: MemoryRows, centers: Array) -> Sum:
    """In the embedding's own units, for a cost that the frame cannot show."""
    return weighted_sum(rows, rows.assigner.lengths(centers) ** rows.metric.power)


@np.errstate(over="ignore")
def total_distance(rows: MemoryRows, centers: Array) -> Sum:
    return weighted_sum(rows, own_distances(rows, centers))


def fall(rows: MemoryRows, centers: Array, moved: Array) -> Sum:
    """The cost that rows save, under their labels, as the centers move."""
    before = rows.assigner.costs(centers)
    after = rows.assigner.costs_under(rows.assigner.labels(centers), moved)
    return weighted_sum(rows, before - after)


class Largest(NamedTuple):
    value: float

    def merge(self, other: Largest) -> Largest:
        return Largest(max(self.value, other.value))


def radius(rows: MemoryRows, centers: Array, points: Array) -> Largest:
    """The farthest that a row lies from its cluster's point, in the embedding's own units."""
    return Largest(float(rows.assigner.lengths_under(rows.assigner.labels(centers, False), points).max()))


def longest_length(rows: MemoryRows, centers: Array) -> Largest:
    """The farthest that a row lies from its own center, in the same units."""
    return Largest(float(rows.assigner.lengths(centers).max()))


def sweep(rows: MemoryRows, centers: Array) -> Sweep:
    return rows.sweep(centers)


class CostedSweep(NamedTuple):
    sweep: Sweep
    start_cost: Sum  # about the centers that it began from

    def merge(self, other: CostedSweep) -> CostedSweep:
        return CostedSweep(self.sweep.merge(other.sweep), self.start_cost.merge(other.start_cost))


def costed_sweep(rows: MemoryRows, centers: Array) -> CostedSweep:
    return CostedSweep(rows.sweep(centers), total_cost(rows, centers))


class Tally(NamedTuple):
    """For each cluster: its weight, its cost, and its row of least cost (-1 if it is empty)."""

    weights: Array
    costs: Array
    exemplar_costs: Array
    exemplars: Array

    @property
    def cost(self) -> float:
        return float(np.add.reduce(self.costs))

    @property
    def occupied(self) -> int:
        return int(np.count_nonzero(self.weights))

    def merge(self, other: Tally) -> Tally:
        is_cheaper = (other.exemplar_costs < self.exemplar_costs) | (self.exemplars < 0)
        is_better = is_cheaper & (other.exemplars >= 0)
        return Tally(
            self.weights + other.weights,
            self.costs + other.costs,
            np.where(is_better, other.exemplar_costs, self.exemplar_costs),
            np.where(is_better, other.exemplars, self.exemplars),
        )


def tally(rows: MemoryRows, centers: Array) -> Tally:
    block = rows.block
    labels = rows.assigner.labels(centers, False)
    costs = rows.assigner.costs(centers, False)

    def count(stripe: slice) -> Tally:
        table = np.zeros((len(centers), 4))
        row_weights = block.weights[stripe] if block.is_weighted else block.weights
        tally_clusters(labels[stripe], costs[stripe], row_weights, table)
        weights, totals, lowest, places = table.T
        exemplars = block.row_numbers(places.astype(np.intp) + stripe.start)
        return Tally(weights, totals, lowest, np.where(weights > 0, exemplars, -1))

    def job(start: int, stop: int) -> list[Tally]:
        return [count(stripe) for stripe in runs(start, stop, _STRIPE_ROWS)]

    if block.n <= _STRIPE_ROWS:
        return count(slice(0, block.n))
    parts = spread(job, block.n, 10 * block.n, block.n_jobs, _STRIPE_ROWS)
    return functools.reduce(Tally.merge, itertools.chain(*parts))


def tally_each(rows: MemoryRows, centers: Array) -> Each:
    return Each([tally(rows, centers)])


def tally_renumbered(rows: MemoryRows, order: Array, centers: Array) -> Tally:
    """`centers` are the last ones, taken in this order, so most labels need not be found again."""
    rows.assigner.renumber(order, centers)
    return tally(rows, centers)


class Farthest(NamedTuple):
    """Up to `most` rows that lie off their centers, costliest first.

    Their costs differ, which is a cheap way to be sure that the rows do.
    """

    most: int
    costs: Array
    points: Array
    numbers: Array

    def merge(self, other: Farthest) -> Farthest:
        costs = np.concatenate([self.costs, other.costs])
        points = np.concatenate([self.points, other.points])
        numbers = np.concatenate([self.numbers, other.numbers])
        keep = _costliest(costs, self.most)
        return Farthest(self.most, costs[keep], points[keep], numbers[keep])


def _costliest(costs: Array, most: int) -> Array:
    if not len(costs):
        return np.arange(0)
    looked_at = min(len(costs), _LOOKED_AT_FOR_EACH * most + _LOOKED_AT_BESIDES)
    threshold = max(np.partition(costs, -looked_at)[-looked_at], _LEAST_COST)
    places = np.flatnonzero(costs >= threshold)
    _, rising = np.unique(costs[places], return_index=True)
    return places[rising[::-1][:most]]


def farthest(rows: MemoryRows, centers: Array, moved: Array, most: int) -> Farthest:
    """Rows keep their labels under `centers`, and are measured against `moved`."""
    labels = rows.assigner.labels(centers)
    costs = rows.assigner.costs_under(labels, moved)
    if not costs.any():
        costs = rows.assigner.differs(labels, moved) * _LEAST_COST
    places = _costliest(costs, most)
    return Farthest(most, costs[places], rows.block.points(places), rows.block.row_numbers(places))
