"""A block of CSR rows. Only the centers, and the smallest samples, are ever made dense."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array, float_type, plain
from ..kernels import sparse
from ..kernels.cpu import SPAN
from ..kernels.distance_kinds import SQUARES
from ..kernels.reach import LIMIT
from ..threads import spread
from .block import UNWEIGHTED, Block, Sweep, group_rows
from .dense import DenseBlock, label_rows
from .frame import Frame, aligned, check_values

_SLAB = 2**20  # scores held at a time by one thread
_MOST_DENSE = 2**20  # values in a sample that is searched in dense form


def _arrays(X: Any) -> sparse.Csr:
    return sparse.Csr(plain(X.indptr), plain(X.indices), plain(X.data))


class SparseBlock(Block):
    """`X` is canonical CSR of floats, with no stored zero. Its frame has no shift."""

    def _measure(self) -> Frame:
        reach = float(np.abs(self.X.data).max(initial=0))
        if not reach <= LIMIT:
            check_values(self.X, self.offset)
        return Frame(np.zeros(self.d), reach)

    def _stripes(self, points: Array, dtype: type, scale: float) -> sparse.Stripes:
        k, count = len(points), -(-len(points) // sparse.WIDE)
        if self.d < 4:  # the kernel reads four columns at a time
            points = np.pad(points, [(0, 0), (0, 4 - self.d)])
        out = sparse.Stripes(
            aligned((count, points.shape[1], sparse.WIDE), dtype), np.empty(count * sparse.WIDE), scale
        )
        order = np.minimum(np.arange(len(out.squares), dtype=np.int32), k - 1)
        spread(
            lambda a, b: sparse.lay_stripes(points, order, out, a, b),
            len(order) // SPAN,
            2 * points.size,
            self.n_jobs,
            2,
        )
        return out

    def _scale_for(self, points: Array) -> float:
        """The frame's scale, unless the points lie so far outside it that float32 might overflow."""
        reach = max(points.max(), -points.min())
        return self.frame.scale if reach < 2**20 * self.frame.reach else Frame(self.frame.shift, reach).scale

    def _score(self, stripes: sparse.Stripes, use: Callable[[int, Array, Array], None]) -> None:
        """Call `use(start, scores, squares)` for each slab of rows."""
        X, width = _arrays(self.X), len(stripes.squares)
        step = max(64, _SLAB // width)

        def job(start: int, stop: int) -> None:
            scores, squares = np.empty((min(step, stop - start), width)), np.empty(step)
            for a in range(start, stop, step):
                size = min(step, stop - a)
                sparse.score_rows(X, stripes, a, a + size, scores, squares)
                use(a, scores[:size], squares[:size])

        spread(job, self.n, (self.X.nnz + 4 * self.n) * width / 4, self.n_jobs)

    def _label(self, centers: Array, repeated: bool) -> Array:
        X, labels = _arrays(self.X), np.empty(self.n, np.int32)
        stripes = self._stripes(centers, np.float32, self.frame.scale)
        if not stripes.squares[: len(centers)].max() < 2.0**100:
            stripes = self._stripes(centers, np.float32, self._scale_for(centers))
        thinned = functools.cache(lambda: _arrays(type(self.X)(centers)))

        def use(start: int, scores: Array, squares: Array) -> None:
            if sparse.pick_nearest(X, centers, stripes, start, scores, squares, labels):
                sparse.settle_doubts(X, thinned(), stripes.scale, start, scores, labels)
                for r in np.flatnonzero(labels[start : start + len(scores)] < 0):
                    rivals = np.flatnonzero(scores[r] < np.inf)
                    labels[start + r] = rivals[
                        label_rows(self.points(np.array([start + r])), centers[rivals], SQUARES, 1)[0]
                    ]

        self._score(stripes, use)
        return labels

    def points(self, rows: Array) -> Array:
        return np.asarray(self.X[rows].astype(np.float64).toarray())

    def for_search(self) -> Block:
        if self.n * self.d > min(_MOST_DENSE, 2**16 + 30 * self.X.nnz):
            return self
        points = self.points(np.arange(self.n)).astype(self.X.dtype)
        return DenseBlock(points, self.weights, self.metric, self.n_jobs, self.frame)

    def like(self, points: Array) -> Block:
        return SparseBlock(
            type(self.X)(points, dtype=self.X.dtype), UNWEIGHTED, self.metric, self.n_jobs, self.frame
        )

    def sweep(self, centers: Array) -> Sweep:
        labels, X = self.labels(centers), _arrays(self.X)
        groups, means = group_rows(labels, len(centers)), np.empty(centers.shape)
        weights = np.bincount(labels, self.row_weights(), len(centers))

        def job(first: int, last: int) -> None:
            for j in range(first, last):
                sparse.average_rows(X, self.weights, groups[j], weights[j], means[j])

        spread(job, len(centers), 4 * self.X.nnz + means.size, self.n_jobs)
        return Sweep(means, weights, np.inf)

    def _measure_pairs(self, rows: Array, labels: Array, centers: Array, scale: float) -> Array:
        squares, costs, X = (
            self.metric.between(centers, np.zeros(centers.shape), scale),
            np.empty(len(rows)),
            _arrays(self.X),
        )
        spread(
            lambda a, b: sparse.measure_pairs(X, rows[a:b], labels[a:b], centers, squares, scale, costs[a:b]),
            len(rows),
            6 * self.X.nnz * len(rows) / self.n,
            self.n_jobs,
        )
        return costs

    def costs_under(self, labels: Array, centers: Array) -> Array:
        return self._measure_pairs(np.arange(self.n), labels, centers, self.frame.scale)

    def differs(self, labels: Array, centers: Array) -> Array:
        return np.asarray((type(self.X)(centers)[labels] != self.X).sum(axis=1)).ravel() > 0

    def sweep_work(self, k: int) -> float:
        return (self.X.nnz + 4 * self.n) * (4 + k / 4) + 12 * k * self.d

    def rough_costs(self, points: Array) -> Array:
        table = np.empty((len(points), self.n), np.float32)

        def use(start: int, scores: Array, squares: Array) -> None:
            np.maximum(scores.T[: len(points)] + squares, 0, out=table[:, start : start + len(squares)])

        self._score(self._stripes(points, np.float32, self.frame.scale), use)
        return table

    def distances(self, points: Array) -> Array:
        out, scale = np.empty((self.n, len(points)), float_type(self.X)), self._scale_for(points)

        def use(start: int, scores: Array, squares: Array) -> None:
            costs = scores[:, : len(points)] + squares[:, None]
            rows, labels = np.nonzero(costs < 1e-4 * squares[:, None])  # these have cancelled
            if len(rows):
                needed, places = np.unique(labels, return_inverse=True)
                costs[rows, labels] = self._measure_pairs(
                    rows + start, places.astype(np.int32), points[needed], scale
                )
            out[start : start + len(costs)] = np.sqrt(costs) / scale

        self._score(self._stripes(points, np.float64, scale), use)
        return self.metric.report(out)
