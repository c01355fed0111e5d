"""Steps: what algorithms ask of every block, each with the rule that merges two answers."""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.costs import tally_clusters
from ..kernels.sampling import draw_by_mass
from ..threads import spread
from .block import UNWEIGHTED, Block, Sweep

_STRIPE = 2**17  # rows tallied together, whatever the threads


def sweep(block: Block, centers: Array) -> Sweep:
    return block.sweep(centers)


class Tally(NamedTuple):
    """For each cluster: its weight, its cost, and its row of least cost (-1 if it is empty)."""

    weights: Array
    costs: Array
    exemplar_costs: Array
    exemplars: Array

    def merge(self, other: "Tally") -> "Tally":
        better = (other.exemplars >= 0) & (
            (other.exemplar_costs < self.exemplar_costs) | (self.exemplars < 0)
        )
        return Tally(
            self.weights + other.weights,
            self.costs + other.costs,
            np.where(better, other.exemplar_costs, self.exemplar_costs),
            np.where(better, other.exemplars, self.exemplars),
        )


def tally(block: Block, centers: Array) -> Tally:
    labels, costs = block.labels(centers, False), block.costs(centers, False)

    def count(start: int) -> Tally:
        table, part = np.zeros((len(centers), 4)), slice(start, start + _STRIPE)
        tally_clusters(
            labels[part], costs[part], block.weights[part if len(block.weights) > 1 else ...], table
        )
        weights, totals, lowest, rows = table.T
        return Tally(
            weights,
            totals,
            lowest,
            np.where(weights > 0, block.row_numbers(rows.astype(np.intp) + start), -1),
        )

    if block.n <= _STRIPE:
        return count(0)
    parts = spread(
        lambda a, b: list(map(count, range(a, b, _STRIPE))), block.n, 10 * block.n, block.n_jobs, _STRIPE
    )
    return functools.reduce(Tally.merge, itertools.chain(*parts))


class Sum(NamedTuple):
    value: float

    def merge(self, other: "Sum") -> "Sum":
        return Sum(self.value + other.value)


def fall(block: Block, centers: Array, moved: Array) -> Sum:
    """The cost that rows save, under their labels, as the centers move."""
    return Sum(
        float(
            ((block.costs(centers) - block.costs_under(block.labels(centers), moved)) * block.weights).sum()
        )
    )


def total_distance(block: Block, centers: Array) -> Sum:
    """The weighted distances to the nearest centers, in the user's units."""
    distances = block.metric.distance_of(block.costs(centers, False).copy(), block.frame.scale)
    return Sum(float((distances * block.weights).sum()))


class Farthest(NamedTuple):
    """Up to `most` rows that lie off their centers, costliest first.

    Their costs differ, which is a cheap way to be sure that the rows do.
    """

    most: int
    costs: Array
    points: Array
    numbers: Array

    def merge(self, other: "Farthest") -> "Farthest":
        costs, points, numbers = map(np.concatenate, zip(self[1:], other[1:], strict=True))
        keep = _costliest(costs, self.most)
        return Farthest(self.most, costs[keep], points[keep], numbers[keep])


def _costliest(costs: Array, most: int) -> Array:
    if not len(costs):
        return np.arange(0)
    spare = min(len(costs), 8 * most + 64)  # room for rows that repeat
    rows = np.flatnonzero(costs >= max(np.partition(costs, -spare)[-spare], 5e-324))
    return rows[np.unique(costs[rows], return_index=True)[1][::-1][:most]]


def farthest(block: Block, centers: Array, moved: Array, most: int) -> Farthest:
    """Rows keep their labels under `centers`, and are measured against `moved`."""
    own = block.labels(centers)
    costs = block.costs_under(own, moved)
    if not costs.any():
        costs = block.differs(own, moved) * 5e-324
    rows = _costliest(costs, most)
    return Farthest(most, costs[rows], block.points(rows), block.row_numbers(rows))


class Each(NamedTuple):
    """Something from every block, in order."""

    items: list[Any]

    def merge(self, other: "Each") -> "Each":
        return Each(self.items + other.items)


def tally_each(block: Block, centers: Array) -> Each:
    return Each([tally(block, centers)])


class Mass(NamedTuple):
    """What a row is drawn by: its weight, or that times `cost * per_cost + per_row[label]`."""

    totals: Array  # for each block
    centers: Array | None = None
    per_cost: float = 0.0
    per_row: Array | None = None

    def find(self, block: Block, places: Array, total: float) -> tuple[Array, Array]:
        """The rows at sorted `places` in [0, 1) along a block's mass, and the share of it that each has."""
        weights = block.row_weights()
        if self.centers is not None and self.per_row is not None:
            costs, labels = block.costs(self.centers, False), block.labels(self.centers, False)
            rows = np.empty(len(places), np.intp)
            draw_by_mass(block.weights, costs, labels, self.per_cost, self.per_row, total, places, rows)
            return rows, weights[rows] * (costs[rows] * self.per_cost + self.per_row[labels[rows]]) / total
        if len(block.weights) == 1:
            return np.minimum((places * block.n).astype(np.intp), block.n - 1), np.full(
                len(places), 1 / block.n
            )
        running = np.cumsum(weights)
        rows = np.minimum(running.searchsorted(places * running[-1], "right"), block.n - 1)
        return rows, weights[rows] / running[-1]


def draw(block: Block, mass: Mass, offsets: Array, places: Array, weighted: bool) -> Each:
    """The rows at sorted `places` in [0, 1) along the running total of the mass.

    If `weighted`, each comes once, with the weight that makes sums over them unbiased.
    """
    size, share, number = len(places), 1.0, offsets.searchsorted(block.offset)
    if len(offsets) > 1:
        ends = np.append(0, np.cumsum(mass.totals))
        low, high = ends[number : number + 2] / ends[-1]
        first, last = places.searchsorted([low, high if high < 1 else 2])
        if first >= last or low == high:
            return Each([])
        places, share = (places[first:last] - low) / (high - low), high - low
    rows, shares = mass.find(block, places, mass.totals[number])
    if not weighted:
        return Each([block.subset(rows, UNWEIGHTED)])
    rows, firsts, counts = np.unique(rows, return_index=True, return_counts=True)
    return Each([block.subset(rows, block.row_weights()[rows] * counts / (shares[firsts] * share * size))])


def copy(block: Block) -> Each:
    return Each([block.subset(np.arange(block.n), block.weights)])
