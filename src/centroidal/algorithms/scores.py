"""Measures of how well a clustering separates its rows."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, is_sparse
from ..metrics.metric import EUCLIDEAN
from ..rows import steps
from ..rows.block import UNWEIGHTED, Block
from ..rows.dense import DenseBlock
from ..rows.rows import MemoryRows, Rows
from .search import Plan, search
from .stopping import Limits, probe_rows

_SILHOUETTE_ROWS = 2500  # its table grows as the square of this
_CLEARLY = 0.06  # above the silhouette of evenly spread rows; chance alone gives about half of it


class Silhouette:
    """Rousseeuw's (1987), from one table of distances that serves every clustering."""

    def __init__(self, rows: Rows) -> None:
        small = rows.block is not None and rows.n <= _SILHOUETTE_ROWS
        self.block = block = rows.block if small and rows.block else probe_rows(rows, _SILHOUETTE_ROWS)
        self._table = np.empty((block.n, block.n))
        for part in np.array_split(np.arange(block.n), 1 + block.n * block.d // 2**23):
            self._table[:, part] = block.distances(block.points(part))

    def of(self, centers: Array) -> float:
        from scipy.sparse import csr_array

        labels, weights, every = (
            self.block.labels(centers, False),
            self.block.row_weights(),
            np.arange(self.block.n),
        )
        sizes = np.bincount(labels, weights, len(centers))
        if np.count_nonzero(sizes) < 2:
            return np.nan
        totals = csr_array((weights, (labels, every)), (len(centers), len(every))) @ self._table
        with np.errstate(all="ignore"):
            within, means = totals[labels, every] / (sizes[labels] - weights), totals / sizes[:, None]
            means[labels, every] = np.inf
            between = np.fmin.reduce(means, axis=0)
            scores = (between - within) / np.maximum(within, between)
        return float(
            np.average(np.where(np.isfinite(scores), scores, 0), weights=weights)
        )  # a row alone scores 0

    def is_clear(self, score: float, k: int, rng: np.random.Generator) -> bool:
        """Whether a score beats that of rows spread evenly over a box of the same variances."""
        block = self.block
        if is_sparse(block.X) or not block.metric.descends:
            return score > 0.25  # Kaufman and Rousseeuw's rule of thumb
        X = block.frame.place(block.on_host().X, np.float64)
        spreads = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
        even = MemoryRows(
            DenseBlock(
                rng.random((min(block.n, 1000), len(spreads))) * spreads, UNWEIGHTED, EUCLIDEAN, block.n_jobs
            )
        )
        centers = search(even, Plan(min(k, even.n), "fast", "k-means++", 1, rng), Limits(50, 1e-3)).centers
        return score > Silhouette(even).of(centers) + _CLEARLY + 1 / block.n


class Spreads(NamedTuple):
    """For each cluster, the weighted distances of its rows from its center."""

    totals: Array

    def merge(self, other: "Spreads") -> "Spreads":
        return Spreads(self.totals + other.totals)


def _spreads(block: Block, centers: Array) -> Spreads:
    distances = block.metric.distance_of(block.costs(centers, False).copy(), block.frame.scale)
    return Spreads(np.bincount(block.labels(centers, False), distances * block.weights, len(centers)))


def davies_bouldin(rows: Rows, sample: Block, centers: Array, tally: steps.Tally) -> float:
    used = tally.weights > 0
    radii = rows.reduce(_spreads, centers).totals[used] / tally.weights[used]
    gaps = sample.like(centers[used]).distances(centers[used]).astype(np.float64)
    np.fill_diagonal(gaps, np.inf)
    with np.errstate(all="ignore"):
        return float(((radii + radii[:, None]) / gaps).max(axis=1).mean()) if used.sum() > 1 else np.nan


def calinski_harabasz(whole: float, tally: steps.Tally, n: int) -> float:
    """`whole` is the cost of a single cluster."""
    k, cost = np.count_nonzero(tally.weights), tally.costs.sum()
    return np.nan if k < 2 else np.inf if not cost else float((whole - cost) / cost * (n - k) / (k - 1))
