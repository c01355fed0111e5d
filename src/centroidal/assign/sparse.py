"""The assigner for sparse rows under a sum of squares. It scores by products: |c|^2 - 2 x.c."""

import functools
from collections.abc import Callable

import numpy as np

from ..arrays import Array, aligned, plain
from ..blocks.frame import Frame
from ..blocks.sparse import csr_arrays, to_csr
from ..kernels import sparse
from ..kernels.costs import measure_rows
from ..kernels.cpu import SPAN
from ..kernels.distance_kinds import SQUARES
from ..kernels.float_screen import CEILING
from ..slabs import ceil_div, runs
from ..threads import spread
from .assigner import Assigner, rising_scales
from .dense_labels import label_rows

_SCORES_A_THREAD = 2**20  # held at a time
_LEAST_SLAB_ROWS = 64  # so that a stripe of centers is used many times while it is in the cache
_COLUMNS_AT_ONCE = 4  # that the kernel reads of the centers
_FARTHEST = 2**20  # times the rows' reach: the square of a farther point could overflow float32
_CANCELLED = 1e-4  # of |x|^2: a smaller cost from products has lost too many digits

# It gets a slab of rows, their scores, and their squared lengths.
_Consumer = Callable[[slice, Array, Array], None]


class SparseAssigner(Assigner):
    def use_float64_for(self, centers: Array, labels: Array, cost: float) -> bool:
        return False  # a frame with no shift leaves nothing to gain

    def sweep_work(self, k: int) -> float:
        block = self.block
        return (block.X.nnz + 4 * block.n) * (4 + k / 4) + 12 * k * block.d

    def costs_under(self, labels: Array, centers: Array, scale: float | None = None) -> Array:
        return self._measure_pairs(np.arange(self.block.n), labels, centers, scale or self.block.frame.scale)

    def _label(self, centers: Array, repeated: bool) -> Array:
        block = self.block
        X = csr_arrays(block.X)
        labels = np.empty(block.n, np.int32)
        stripes = self._lay_out(centers, np.float32, block.frame.scale)
        if not stripes.squares[: len(centers)].max() < CEILING:
            stripes = self._lay_out(centers, np.float32, self._scale_for(centers))
        sparse_centers = functools.cache(lambda: csr_arrays(to_csr(centers)))

        def consume(rows: slice, scores: Array, squares: Array) -> None:
            if not sparse.pick_nearest(X, centers, stripes, rows.start, scores, squares, labels):
                return
            for scale in rising_scales(stripes.scale):
                sparse.settle_doubts(X, sparse_centers(), scale, rows.start, scores, labels)
            for place in np.flatnonzero(labels[rows] < 0):  # these lie on a center
                rivals = np.flatnonzero(scores[place] < np.inf)
                point = block.points(np.array([rows.start + place]))
                labels[rows.start + place] = rivals[label_rows(point, centers[rivals], SQUARES, 1)[0]]

        self._score(stripes, slice(0, block.n), consume)
        return labels

    def _fill_costs(self, out: Array, points: Array, rows: slice) -> None:
        def consume(part: slice, scores: Array, squares: Array) -> None:
            columns = slice(part.start - rows.start, part.stop - rows.start)
            np.maximum(scores.T[: len(points)] + squares, 0, out=out[:, columns])

        self._score(self._lay_out(points, np.float32, self.block.frame.scale), rows, consume)

    def _fill_exact_distances(self, out: Array, points: Array, rows: slice) -> None:
        scale = self._scale_for(points)

        def consume(part: slice, scores: Array, squares: Array) -> None:
            costs = scores[:, : len(points)] + squares[:, None]
            places, labels = np.nonzero(costs < _CANCELLED * squares[:, None])
            if len(places):
                needed, among_needed = np.unique(labels, return_inverse=True)
                costs[places, labels] = self._measure_pairs(
                    places + part.start, among_needed.astype(np.int32), points[needed], scale
                )
            columns = slice(part.start - rows.start, part.stop - rows.start)
            out.T[columns] = np.sqrt(costs) / scale

        self._score(self._lay_out(points, np.float64, scale), rows, consume)
        self.metric.report(out[:, : rows.stop - rows.start])

    def _scale_for(self, points: Array) -> float:
        """The frame's scale, unless the points lie so far outside it that float32 might overflow."""
        frame = self.block.frame
        reach = max(points.max(), -points.min())
        if not reach < np.inf:
            raise ValueError("cluster_centers_ is not usable. It contains NaN or infinity.")
        return frame.scale if reach < _FARTHEST * frame.reach else Frame(frame.shift, reach).scale

    def _lay_out(self, points: Array, dtype: type, scale: float) -> sparse.Stripes:
        k, d = points.shape
        if d < _COLUMNS_AT_ONCE:
            points = np.pad(points, [(0, 0), (0, _COLUMNS_AT_ONCE - d)])
        count = ceil_div(k, sparse.WIDE)
        values = aligned((count, points.shape[1], sparse.WIDE), dtype)
        stripes = sparse.Stripes(values, np.empty(count * sparse.WIDE), scale)
        order = np.minimum(np.arange(count * sparse.WIDE, dtype=np.int32), k - 1)

        def job(first: int, last: int) -> None:
            sparse.lay_stripes(points, order, stripes, first, last)

        spread(job, len(order) // SPAN, 2 * points.size, self.block.n_jobs, 2)  # two spans fill a cache line
        return stripes

    def _score(self, stripes: sparse.Stripes, rows: slice, consume: _Consumer) -> None:
        block = self.block
        X = csr_arrays(block.X)
        width = len(stripes.squares)
        length = max(_LEAST_SLAB_ROWS, _SCORES_A_THREAD // width)

        def job(start: int, stop: int) -> None:
            scores = np.empty((min(length, stop - start), width))
            squares = np.empty(len(scores))
            for part in runs(rows.start + start, rows.start + stop, length):
                sparse.score_rows(X, stripes, part.start, part.stop, scores, squares)
                size = part.stop - part.start
                consume(part, scores[:size], squares[:size])

        count = rows.stop - rows.start
        spread(job, count, (block.X.nnz / block.n + 4) * count * width / 4, block.n_jobs)

    def _measure_pairs(self, rows: Array, labels: Array, centers: Array, scale: float) -> Array:
        block = self.block
        X = csr_arrays(block.X)
        squares = np.empty(len(centers))
        at_zero = np.zeros(len(centers), np.int32)
        measure_rows(
            SQUARES, plain(centers), at_zero, np.zeros((1, block.d)), scale, 0, len(centers), squares
        )
        costs = np.empty(len(rows))

        def job(start: int, stop: int) -> None:
            part = slice(start, stop)
            sparse.measure_pairs(X, rows[part], labels[part], centers, squares, scale, costs[part])

        spread(job, len(rows), 6 * block.X.nnz * len(rows) / block.n, block.n_jobs)
        return costs
