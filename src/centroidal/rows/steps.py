"""Steps: what algorithms ask of every block, each with the rule that merges two answers."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.exact import tally_clusters
from .block import Block, Sweep


def sweep(block: Block, centers: Array) -> Sweep:
    return block.sweep(centers)


def labels(block: Block, centers: Array) -> Array:
    return block.labels(centers, False)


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
    table = np.zeros((len(centers), 4))
    tally_clusters(block.labels(centers, False), block.costs(centers, False), block.weights, table)
    weights, costs, lowest, rows = table.T
    return Tally(
        weights, costs, lowest, np.where(weights > 0, rows + block.offset, -1).astype(np.intp)
    )


class Farthest(NamedTuple):
    """Up to `count` rows that lie off their centers, costliest first.

    Their costs differ, which is a cheap way to be sure that the rows do.
    """

    count: int
    costs: Array
    points: Array

    def merge(self, other: "Farthest") -> "Farthest":
        costs = np.concatenate([self.costs, other.costs])
        keep = _costliest(costs, self.count)
        return Farthest(self.count, costs[keep], np.concatenate([self.points, other.points])[keep])


def _costliest(costs: Array, count: int) -> Array:
    spare = min(len(costs), 8 * count + 64)  # room for rows that repeat
    rows = (
        np.flatnonzero(costs >= max(np.partition(costs, -spare)[-spare], 5e-324))
        if spare
        else np.arange(0)
    )
    return rows[np.unique(costs[rows], return_index=True)[1][::-1][:count]]


def farthest(block: Block, centers: Array, moved: Array, count: int) -> Farthest:
    """Rows keep their labels under `centers`, and are measured against `moved`."""
    own = block.labels(centers)
    costs = block.costs_under(own, moved)
    if not costs.any():  # a difference too small to square still makes a row distinct
        for rows in np.array_split(np.arange(block.n), 1 + block.n * block.d // 2**22):
            costs[rows] = block.metric.tells_apart(block.points(rows), moved[own[rows]]) * 5e-324
    rows = _costliest(costs, count)
    return Farthest(count, costs[rows], block.points(rows))


class Totals(NamedTuple):
    """The weight of each block, and its first row."""

    weights: Array
    offsets: Array

    def merge(self, other: "Totals") -> "Totals":
        return Totals(
            np.append(self.weights, other.weights), np.append(self.offsets, other.offsets)
        )


class Drawn(NamedTuple):
    """Row numbers, with each row's weight and its share of what was drawn from."""

    rows: Array
    weights: Array
    masses: Array

    def merge(self, other: "Drawn") -> "Drawn":
        return Drawn(*map(np.concatenate, zip(self, other, strict=True)))


class Mass(NamedTuple):
    """What a row is drawn by: its weight, or that times `cost * per_cost + per_row[label]`."""

    centers: Array | None = None
    per_cost: float = 0.0
    per_row: Array | None = None

    def of(self, block: Block) -> Array:
        if self.centers is None or self.per_row is None:
            return block.row_weights()
        masses = block.costs(self.centers, False) * self.per_cost
        masses += self.per_row.take(block.labels(self.centers, False))
        masses *= block.weights
        return masses


def total_mass(block: Block, mass: Mass) -> Totals:
    return Totals(np.array([mass.of(block).sum()]), np.array([block.offset]))


def draw(block: Block, mass: Mass, totals: Totals | None, places: Array) -> Drawn:
    """The rows at sorted `places` in [0, 1) along the running total of the mass."""
    if totals is not None:
        ends = np.append(0, np.cumsum(totals.weights) / totals.weights.sum())
        low, high = ends[np.searchsorted(totals.offsets, block.offset) :][:2]
        places = (places[(low <= places) & (places < high)] - low) / (high - low)
    masses = mass.of(block)
    if masses.strides == (0,):
        rows, total = (places * block.n).astype(np.intp), masses[0] * block.n
    else:
        running = np.cumsum(masses)
        rows, total = running.searchsorted(places * running[-1], "right"), running[-1]
    rows = np.minimum(rows, block.n - 1)
    whole = total if totals is None else totals.weights.sum()
    return Drawn(rows + block.offset, block.row_weights()[rows], masses[rows] / whole)
