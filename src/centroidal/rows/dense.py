"""A block of dense rows, on the vector kernels."""

from functools import cached_property

import numpy as np

from ..arrays import Array, float_type
from ..kernels.cpu import ROWS
from ..kernels.distances import NEAR, list_nearest, tabulate
from ..kernels.exact import measure_rows
from ..kernels.forms import Form, Squares
from ..threads import spread
from .block import UNWEIGHTED, Block, Sweep
from .coded_labels import CodedLabeler
from .exact_labels import ExactLabeler
from .frame import Frame, frame_of, make_tile, plain
from .means import RunningMeans
from .paths import choose_labeler, code_type


def label_rows(X: Array, centers: Array, form: Form, n_jobs: int | None) -> Array:
    """Label rows once. Their values are checked on the way, with no pass of its own."""
    labeler = choose_labeler(
        X,
        len(centers),
        form,
        n_jobs,
        lambda whole: frame_of(X if whole else centers, n_jobs),
        False,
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
        if self._labeler is None or self._labeler.struggling:
            self._labeler = choose_labeler(
                self.X,
                len(centers),
                self.metric.form,
                self.n_jobs,
                lambda _: self.frame,
                repeated,
                self._labeler,
            )
        self._labeler.label(centers)
        return self._labeler.labels

    def renumber(self, order: Array, centers: Array) -> None:
        if self._labeler is not None and self._centers is not None:
            self._labeler.renumber(order, centers)
            self._centers, self._job = centers, (0, False)

    def points(self, rows: Array) -> Array:
        return self.X.take(rows, axis=0).astype(np.float64, copy=False)

    def sweep(self, centers: Array) -> Sweep:
        labels = self.labels(centers)
        if self._means is None:
            self._means = RunningMeans(
                self.view, self.weights, len(centers), self.frame.scale, self.n_jobs
            )
        return self._means.update(labels)

    def costs_under(self, labels: Array, centers: Array) -> Array:
        costs, view, form, scale = np.empty(self.n), self.view, self.metric.form, self.frame.scale
        spread(
            lambda a, b: measure_rows(form, view, labels, centers, scale, a, b, costs),
            self.n,
            self.n * (self.d / 2 + 6),
            self.n_jobs,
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

    def tabulate(
        self,
        points: Array,
        frame: Frame,
        shift: Array,
        dtype: type,
        unit: float,
        by_row: bool,
        out: Array,
    ) -> Array:
        """Fill `out` with the table of rows against points, computed in `dtype`."""
        placed, form = frame.place(points, dtype), self.metric.form

        def job(start: int, stop: int) -> None:
            tabulate(
                form,
                self.view,
                (start, stop),
                placed,
                make_tile(shift, self.d, dtype, frame.scale),
                unit,
                by_row,
                out,
            )

        spread(job, self.n, self.sweep_work(len(points)) * placed.itemsize / 4, self.n_jobs, ROWS)
        return out

    def rough_costs(self, points: Array) -> Array:
        table = np.empty((len(points), self.n), self.rough_type)
        return self.tabulate(
            points, self.frame, self.rough_shift, self.rough_type, 1.0, False, table
        )

    def distances(self, points: Array) -> Array:
        frame = self.frame.merge(frame_of(points)).lossless()
        out = np.empty((self.n, len(points)), float_type(self.X))
        unit = (-1 if isinstance(self.metric.form, Squares) else 1) / frame.scale
        return self.metric.report(
            self.tabulate(points, frame, frame.shift, np.float64, unit, True, out)
        )

    def nearest(self, centers: Array) -> Array:
        n, d, k, form, dtype = self.n, self.d, len(centers), self.metric.form, self.rough_type
        code = code_type(n, d, k, False)
        if code and isinstance(form, Squares) and dtype is np.float32:
            return CodedLabeler(self.X, self.n_jobs, self.frame, code, False).list_nearest(
                centers, 2 * NEAR
            )
        near, points = np.empty((n, NEAR), np.int32), self.frame.place(centers, dtype)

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

        spread(job, n, 1.5 * self.sweep_work(k), self.n_jobs, ROWS)
        return near
