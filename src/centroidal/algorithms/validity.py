"""Indices of cluster validity: how well a clustering separates its rows."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..assign.assigner import Quantity
from ..blocks.dense import DenseBlock
from ..data import steps
from ..data.rows import MemoryRows, Rows
from ..metrics.table import EUCLIDEAN
from ..slabs import slabs
from .options import Limits, SearchOptions
from .search.search import Search

_SILHOUETTE_ROWS = 2500  # its whole table is held, which grows as the square of this
_REFERENCE_ROWS = 1000  # spread evenly, to show what a silhouette is by chance
_REFERENCE_LIMITS = Limits(50, 1e-3)
_CLEARLY = 0.06  # above the silhouette of those; chance alone gives about half of it
_SOME_STRUCTURE = 0.25  # where there can be no such rows: Kaufman and Rousseeuw's rule of thumb


class Silhouette:
    """Rousseeuw's (1987), from one table of distances that serves every clustering."""

    def __init__(self, rows: Rows) -> None:
        is_small = rows.resident is not None and rows.n <= _SILHOUETTE_ROWS
        self.sample = sample = rows.in_memory() if is_small else rows.probe(_SILHOUETTE_ROWS)
        self._table = np.empty((sample.n, sample.n))
        for columns in slabs(sample.n, max(sample.n, sample.d)):
            points = sample.block.points(np.arange(columns.start, columns.stop))
            self._table[:, columns] = steps.distances(sample, points)

    def of(self, centers: Array) -> float:
        from scipy.sparse import csr_array

        labels = self.sample.assigner.labels(centers, False)
        weights = self.sample.block.row_weights()
        sizes = np.bincount(labels, weights, len(centers))
        if np.count_nonzero(sizes) < 2:
            return np.nan
        own = labels, np.arange(self.sample.n)
        totals = csr_array((weights, own), (len(centers), self.sample.n)) @ self._table
        with np.errstate(all="ignore"):
            within = totals[own] / (sizes[labels] - weights)
            means = totals / sizes[:, None]
            means[own] = np.inf
            between = np.fmin.reduce(means, axis=0)
            scores = (between - within) / np.maximum(within, between)
        scores[~np.isfinite(scores)] = 0  # as for a row alone in its cluster
        return float(np.average(scores, weights=weights))

    def is_clear(self, score: float, k: int, rng: np.random.Generator) -> bool:
        """Whether a score beats that of rows spread evenly over a box of the same variances."""
        sample = self.sample
        X = sample.metric.coordinates(sample.block)
        if X is None:
            return score > _SOME_STRUCTURE
        spreads = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
        box = rng.random((min(sample.n, _REFERENCE_ROWS), len(spreads))) * spreads
        even = MemoryRows(DenseBlock(box, n_jobs=sample.block.n_jobs), EUCLIDEAN)
        centers = Search(even, SearchOptions(min(k, even.n), "fast", rng), _REFERENCE_LIMITS).run().centers
        return score > Silhouette(even).of(centers) + _CLEARLY + 1 / sample.n


class _Spreads(NamedTuple):
    """For each cluster, the weighted distances of its rows from its center."""

    totals: Array

    def merge(self, other: _Spreads) -> _Spreads:
        return _Spreads(self.totals + other.totals)


def _spreads(rows: MemoryRows, centers: Array) -> _Spreads:
    distances = steps.own_distances(rows, centers) * rows.block.weights
    return _Spreads(np.bincount(rows.assigner.labels(centers, False), distances, len(centers)))


def davies_bouldin(rows: Rows, sample: MemoryRows, centers: Array, tally: steps.Tally) -> float:
    if tally.occupied < 2:
        return np.nan
    used = tally.weights > 0
    radii = rows.reduce(_spreads, centers).totals[used] / tally.weights[used]
    worst = np.empty(len(radii))
    for part, gaps in sample.like(centers[used]).assigner.slabs(centers[used], Quantity.EXACT_DISTANCE):
        np.fill_diagonal(gaps[part], np.inf)
        with np.errstate(all="ignore"):
            worst[part] = ((radii[:, None] + radii[part]) / gaps).max(axis=0)
    return float(worst.mean())


def calinski_harabasz(whole: float, tally: steps.Tally, n: int) -> float:
    """`whole` is the cost of a single cluster."""
    k = tally.occupied
    if k < 2:
        return np.nan
    if not tally.cost:
        return np.inf
    return (whole - tally.cost) / tally.cost * (n - k) / (k - 1)
