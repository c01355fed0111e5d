"""The assigner for dense rows, on the vector kernels."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, plain
from ..blocks.block import Block
from ..blocks.frame import Frame, frame_of
from ..blocks.tiles import make_tile
from ..kernels.costs import measure_rows
from ..kernels.cpu import TILE_ROWS
from ..kernels.distance_kinds import Squares
from ..kernels.distances import LISTED, list_nearest, tabulate
from ..kernels.nearest import Leaders, record_leaders
from ..slabs import slabs
from ..threads import spread
from .assigner import Assigner, Distance
from .choose_screen import choose_listing_code
from .coded_centers import CodedCenters
from .dense_labels import Labeler
from .dense_ranking import rank_rows
from .ranking import empty_ranking

_LISTED_BY_CODES = 2 * LISTED  # in many columns, more centers are about equally near
_LEAST_SHARED_SLAB = 2**17  # values: a smaller slab is one of many that threads are sharing already


class _Arithmetic(NamedTuple):
    """How a table is worked out: the sum over the columns in a frame, or its root, times a factor."""

    frame: Frame
    dtype: type
    factor: float = 1.0
    take_root: bool = False


class DenseAssigner(Assigner):
    def __init__(self, block: Block, metric: Distance) -> None:
        super().__init__(block, metric)
        self._labeler: Labeler | None = None
        self._guesses: dict[int, Array] = {}  # by their k

    def _label(self, centers: Array, repeated: bool) -> Array:
        if self._labeler is None or not self._labeler.serves(len(centers), repeated):
            self._labeler = Labeler(self.block, self.metric.kind, len(centers), repeated)
            self.series += 1
            if len(centers) in self._guesses:
                self._labeler.guess(self._guesses[len(centers)])
        self._guesses = {}
        return self._labeler.label(centers)

    def guess(self, labels: Array, k: int) -> None:
        self._guesses = {k: labels}

    def nearest(self, centers: Array, m: int) -> tuple[Array, Array]:
        block = self.block
        if m == 1:  # the screens are quicker
            labels = self.labels(centers, False)
            leaders = Leaders(labels.reshape(-1, 1), self.costs_under(labels, centers, 1.0).reshape(-1, 1))
            ranking = empty_ranking(block.n, 1)
            rows = np.arange(block.n, dtype=np.int32)
            record_leaders(self.metric.kind, plain(block.X), rows, centers, 1.0, leaders, ranking)
        else:
            ranking = rank_rows(block, centers, self.metric.kind, m)
        return ranking.labels, self._report(ranking, centers)

    def renumber(self, order: Array, centers: Array) -> None:
        if self._labeler is not None and self._are_last_in_order(centers, order):
            self._labeler.renumber(order, centers)
            self._centers = centers

    def _are_last_in_order(self, centers: Array, order: Array) -> bool:
        last = self._centers
        if last is None or last.shape != centers.shape:
            return False
        return all(np.array_equal(centers[part], last[order[part]]) for part in slabs(*centers.shape))

    def costs_under(self, labels: Array, centers: Array, scale: float | None = None) -> Array:
        block = self.block
        scale = scale or block.frame.scale
        view = plain(block.X)
        costs = np.empty(block.n)

        def job(start: int, stop: int) -> None:
            measure_rows(self.metric.kind, view, labels, centers, scale, start, stop, costs)

        spread(job, block.n, block.n * (block.d / 2 + 6), block.n_jobs, 4)  # the kernel takes rows in fours
        return costs

    def sweep_work(self, k: int) -> float:
        d = self.block.d
        return self.block.n * (d + 10 + k * (d + 5) / 16)

    def take_precision(self, other: Assigner) -> None:
        super().take_precision(other)
        if isinstance(other, DenseAssigner) and other.rough_type is self.rough_type:
            self._rough_shift = other.rough_shift

    def kept_arrays(self) -> list[Any]:
        return super().kept_arrays() + (self._labeler.kept_arrays() if self._labeler else [])

    def trim(self) -> None:
        if self._labeler is not None:
            self._labeler.close()

    def _list_nearest(self, centers: Array, count: int) -> Array | None:
        block = self.block
        kind = self.metric.kind
        code = choose_listing_code(block.n, block.d, len(centers))
        if code is not None and isinstance(kind, Squares) and self.rough_type is np.float32:
            points = block.frame.place(centers, self.rough_shift.dtype.type)
            coded = CodedCenters(centers, points, block.frame, code)
            return coded.list_nearest(block.X, max(count, _LISTED_BY_CODES), block.n_jobs)
        if count > LISTED:
            return None
        shift = self.rough_shift
        points = block.frame.place(centers, self.rough_type)
        view = plain(block.X)
        near = np.empty((block.n, LISTED), np.int32)

        def job(start: int, stop: int) -> None:
            tile = make_tile(shift, block.d, self.rough_type, block.frame.scale, stop - start)
            list_nearest(kind, view, start, stop, points, tile, near)

        spread(job, block.n, 1.5 * self.sweep_work(len(centers)), block.n_jobs, TILE_ROWS)
        return near

    def _fill_costs(self, out: Array, points: Array, rows: slice) -> None:
        self._tabulate(out, points, rows, _Arithmetic(self.block.frame, self.rough_type))

    def _fill_distances(self, out: Array, points: Array, rows: slice, power: int) -> None:
        frame = self.block.frame
        dtype = np.float64 if out.dtype == np.float64 else self.rough_type
        if self.metric.is_length and power == self.metric.power:  # the very costs
            self._tabulate(out, points, rows, _Arithmetic(frame, dtype))
            return
        factor = 1 / (frame.scale * self.unit)
        self._tabulate(out, points, rows, _Arithmetic(frame, dtype, factor, self.metric.power == 2))
        distances = self.metric.report(out[:, : rows.stop - rows.start])
        if power == 2:
            distances *= distances

    def _fill_exact_distances(self, out: Array, points: Array, rows: slice) -> None:
        frame = self.block.frame.merge(frame_of(points)).lossless()
        arithmetic = _Arithmetic(frame, np.float64, 1 / frame.scale, self.metric.power == 2)
        self._tabulate(out, points, rows, arithmetic)
        self.metric.report(out[:, : rows.stop - rows.start])

    def _tabulate(self, out: Array, points: Array, rows: slice, arithmetic: _Arithmetic) -> None:
        block = self.block
        frame, dtype, factor, take_root = arithmetic
        view = plain(block.X[rows])
        placed = frame.place(points, dtype)
        shift = self.rough_shift if dtype is np.float32 else frame.shift
        by_row = not out.flags.c_contiguous
        table = out.T if by_row else out

        def job(start: int, stop: int) -> None:
            tile = make_tile(shift, block.d, dtype, frame.scale, stop - start)
            tabulate(self.metric.kind, view, (start, stop), placed, tile, factor, take_root, by_row, table)

        cycles = self.sweep_work(len(points)) * placed.itemsize / 4 * len(view) / block.n
        is_shared = out.size > _LEAST_SHARED_SLAB or len(view) == block.n
        spread(job, len(view), cycles, block.n_jobs if is_shared else 1, TILE_ROWS)
