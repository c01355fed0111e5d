"""A block of dense rows, on the vector kernels."""

from functools import cached_property

import numpy as np

from ..arrays import Array, float_type, plain
from ..kernels.costs import measure_rows
from ..kernels.cpu import TILE_ROWS
from ..kernels.distance_kinds import DistanceKind, Squares
from ..kernels.distances import LISTED, list_nearest, tabulate
from ..threads import spread
from .block import UNWEIGHTED, Block, Sweep
from .coded_labels import CodedLabeler
from .exact_labels import ExactLabeler
from .frame import Frame, frame_of, make_tile
from .means import RunningMeans
from .medians import Medians
from .paths import choose_labeler, rough_code


def label_rows(X: Array, centers: Array, form: DistanceKind, n_jobs: int | None) -> Array:
    """Label rows once. Their values are checked on the way, with no pass of its own."""
    labeler = choose_labeler(
        X, centers, form, n_jobs, lambda whole: frame_of(X if whole else centers, n_jobs), False
    )
    labeler.label(centers)
    return labeler.labels


class DenseBlock(Block):
    """C-ordered rows of float64, float32, float16, uint8 or int8."""

    @cached_property
    def view(self) -> Array:
        return plain(self.X)

    @cached_property
    def rough_shift(self) -> Array:
        return self.frame.padded_shift(self.X.dtype)

    @cached_property
    def medians(self) -> Medians:
        return Medians(self.X, self.n_jobs)

    def forget(self) -> None:
        super().forget()
        self._labeler: ExactLabeler | None = None
        self._means: RunningMeans | None = None
        self._job = (0, False)

    def _measure(self) -> Frame:
        return frame_of(self.X, self.n_jobs, self.offset)

    def _label(self, centers: Array, repeated: bool) -> Array:
        if self._job[0] != len(centers) or repeated > self._job[1]:
            self._labeler = self._means = None
            self._job = len(centers), repeated
        if self._labeler is None or self._labeler.struggling or self._labeler.crawling:
            self._labeler = choose_labeler(
                self.X, centers, self.metric.form, self.n_jobs, lambda _: self.frame, repeated, self._labeler
            )
        self._labeler.label(centers)
        return self._labeler.labels

    def renumber(self, order: Array, centers: Array) -> None:
        if self._labeler is not None and self._centers is not None:
            self._labeler.renumber(order, centers)
            self._centers, self._job = centers, (0, False)

    def trim(self) -> None:
        labeler = self._labeler
        super().trim()
        self._labeler = labeler and labeler.bare()

    def points(self, rows: Array) -> Array:
        return self.X.take(rows, axis=0).astype(np.float64, copy=False)

    def sweep(self, centers: Array) -> Sweep:
        labels = self.labels(centers)
        if self.metric.uses_median:
            return self.medians.under(labels, self.weights, len(centers))
        if self._means is None:
            self._means = RunningMeans(self.view, self.weights, len(centers), self.frame.scale, self.n_jobs)
        return self._means.update(labels)

    def differs(self, labels: Array, centers: Array) -> Array:
        parts = np.array_split(np.arange(self.n), 1 + self.X.size // 2**22)
        return np.concatenate([(self.X[rows] != centers[labels[rows]]).any(axis=1) for rows in parts])

    def costs_under(self, labels: Array, centers: Array) -> Array:
        costs, view, form, scale = np.empty(self.n), self.view, self.metric.form, self.frame.scale
        spread(
            lambda a, b: measure_rows(form, view, labels, centers, scale, a, b, costs),
            self.n,
            self.n * (self.d / 2 + 6),
            self.n_jobs,
            4,
        )
        return costs

    def like(self, points: Array) -> Block:
        block = DenseBlock(
            points.astype(float_type(self.X)), UNWEIGHTED, self.metric, self.n_jobs, self.frame
        )
        block.rough_type, block.rough_shift = self.rough_type, self.rough_shift
        return block

    def sharpen(self) -> bool:
        if self.rough_type is np.float64:
            return False
        self.rough_type, self.rough_shift = np.float64, self.rough_shift.astype(np.float64)
        return True

    def sweep_work(self, k: int) -> float:
        return self.n * (self.d + 10 + k * (self.d + 5) / 16)

    def _tabulate(
        self, points: Array, frame: Frame, dtype: type, unit: float, rows: slice, out: Array
    ) -> Array:
        """Fill `out` (points, rows), in either order of memory, computing in `dtype`."""
        placed, view, by_row = frame.place(points, dtype), self.view[rows], not out.flags.c_contiguous
        shift, table = self.rough_shift if dtype is np.float32 else frame.shift, out.T if by_row else out

        def job(start: int, stop: int) -> None:
            tile = make_tile(shift, self.d, dtype, frame.scale)
            tabulate(
                self.metric.form, view, (start, stop), placed, tile, abs(unit), bool(unit < 0), by_row, table
            )

        cycles = self.sweep_work(len(points)) * placed.itemsize / 4 * len(view) / self.n
        spread(
            job, len(view), cycles, self.n_jobs if out.size > 2**17 or len(view) == self.n else 1, TILE_ROWS
        )
        return out

    def rough_costs(self, points: Array) -> Array:
        table = np.empty((len(points), self.n), self.rough_type)
        return self._tabulate(points, self.frame, self.rough_type, 1.0, slice(None), table)

    def fill_table(self, points: Array, power: int, start: int, stop: int, out: Array) -> Array:
        metric, dtype = self.metric, np.float64 if out.dtype == np.float64 else self.rough_type
        direct = metric.is_flat and power == metric.power
        unit = (1 if direct or metric.power == 1 else -1) / (self.frame.scale * self.unit)
        used = self._tabulate(points, self.frame, dtype, unit, slice(start, stop), out)[:, : stop - start]
        metric.report(used)
        if power == 2 and not direct:
            used *= used
        return out

    def distances(self, points: Array) -> Array:
        frame = self.frame.merge(frame_of(points)).lossless()
        out = np.empty((self.n, len(points)), float_type(self.X))
        unit = (-1 if self.metric.power == 2 else 1) / frame.scale
        self._tabulate(points, frame, np.float64, unit, slice(None), out.T)
        return self.metric.report(out)

    def nearest(self, centers: Array) -> Array:
        n, d, k, form, dtype = self.n, self.d, len(centers), self.metric.form, self.rough_type
        code = rough_code(n, d, k)
        if code and isinstance(form, Squares) and dtype is np.float32:
            return CodedLabeler(self.X, self.n_jobs, self.frame, code, False).list_nearest(
                centers, 2 * LISTED
            )
        near, points = np.empty((n, LISTED), np.int32), self.frame.place(centers, dtype)

        def job(start: int, stop: int) -> None:
            list_nearest(
                form,
                self.view,
                start,
                stop,
                points,
                make_tile(self.rough_shift, d, dtype, self.frame.scale),
                near,
            )

        spread(job, n, 1.5 * self.sweep_work(k), self.n_jobs, TILE_ROWS)
        return near
