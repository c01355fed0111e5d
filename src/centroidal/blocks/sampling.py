"""Every way in which a fit draws rows. These functions choose row numbers, and `Rows.sample` fetches them.

A draw lays the rows end to end, each as long as its mass, and takes those that lie at some *places*:
sorted shares of the whole length, in [0, 1).
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.sampling import draw_by_mass

_GOLDEN_RATIO = 0.6180339887498949
_NO_COSTS = np.zeros(1)
_NO_LABELS = np.zeros(1, np.int32)


def spread_rows(n: int, most: int) -> Array:
    """The numbers of at most `most` rows, evenly spread. A stride would fall in step with periodic data."""
    if n <= most:
        return np.arange(n)
    return (_stratified_fixed_places(most) * n).astype(np.intp)


@functools.lru_cache(maxsize=16)
def _stratified_fixed_places(count: int) -> Array:
    return stratified_places(count, np.random.default_rng(0))


_few_spread_rows = functools.lru_cache(spread_rows)  # small calls ask for the same again and again


def evenly_spread(X: Any, most: int) -> Any:
    """At most `most` of the rows, which are to be few. The result may be `X` itself."""
    if len(X) <= most:
        return X
    rows = _few_spread_rows(len(X), most)
    return X.take(rows, axis=0) if isinstance(X, np.ndarray) else X[rows]


def thinned(weights: Array, share: float) -> tuple[Array, Array]:
    """A share of the rows that have weight, and the weights that make up for the others."""
    counted = np.flatnonzero(weights)
    rows = counted[spread_rows(len(counted), math.ceil(share * len(counted)))]
    return rows, weights[rows] * (len(counted) / max(1, len(rows)))


def draw_among(rows: Array, most: int, rng: np.random.Generator) -> Array:
    """At most `most` different ones of some rows, whatever their weights."""
    return rng.permutation(rows)[:most]


def draw_uniformly(n: int, count: int, rng: np.random.Generator) -> Array:
    """Rows that may repeat, whatever their weights."""
    return rng.integers(n, size=count)


def stratified_places(count: int, rng: np.random.Generator) -> Array:
    """One at random in each of `count` equal stretches."""
    return (np.arange(count) + rng.random(count)) / count


def independent_places(count: int, rng: np.random.Generator) -> Array:
    places = rng.random(count)
    places.sort()
    return places


@functools.cache
def fixed_places(count: int) -> Array:
    """Multiples of the golden ratio spread evenly, and fall in step with no period in the data."""
    return np.sort(np.arange(0.5, count) * _GOLDEN_RATIO % 1)


def places_in_block(places: Array, masses: Array, number: int) -> tuple[Array, float]:
    """Of places along blocks of these `masses`, those in one block; and that block's share of the mass."""
    if len(masses) == 1:
        return places, 1.0
    ends = np.append(0, np.cumsum(masses))
    low, high = ends[number : number + 2] / ends[-1]
    if low == high:
        return places[:0], 0.0
    first, last = places.searchsorted([low, high if high < 1 else np.inf])  # a place may round up to 1
    return (places[first:last] - low) / (high - low), high - low


class Mass(NamedTuple):
    """A row's mass is `weight * (cost * per_cost + per_cluster[label])`. By default that is its weight.

    A single weight, cost or label stands for every row.
    """

    weights: Array
    costs: Array = _NO_COSTS
    labels: Array = _NO_LABELS
    per_cost: float = 0.0
    per_cluster: Array = np.ones(1)

    def draw(self, n: int, places: Array, total: float | None = None) -> tuple[Array, Array]:
        """The rows at the places, and each one's share of the mass. Knowing the `total` saves a pass."""
        if len(self.weights) == len(self.costs) == 1:
            rows = np.minimum((places * n).astype(np.intp), n - 1)
            return rows, np.full(len(places), 1 / n)
        rows = np.empty(len(places), np.intp)
        total = draw_by_mass(*self, total, places, rows)
        weights, costs, labels = (values.take(rows, mode="clip") for values in self[:3])
        return rows, weights * (costs * self.per_cost + self.per_cluster[labels]) / total


def draw_by_cost(weights: Array, costs: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows drawn by their weighted cost, as k-means++ draws them."""
    rows = np.empty(count, np.intp)
    draw_by_mass(weights, costs, _NO_LABELS, 1.0, _NO_COSTS, None, independent_places(count, rng), rows)
    return rows


def draw_distinct(weights: Array, n: int, count: int, rng: np.random.Generator) -> Array:
    """Different rows, drawn by weight (Efraimidis and Spirakis 2006). They repeat if there are too few."""
    keys = rng.standard_exponential(n) / weights
    return np.resize(np.argpartition(keys, min(count, n) - 1)[:count], count)
