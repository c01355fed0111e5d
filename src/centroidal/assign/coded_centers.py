"""Each row's few nearest centers, from a table of every pair's score in integer codes."""

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Array, plain, shortened
from ..blocks.frame import Frame
from ..kernels.cpu import PANEL, SPAN
from ..kernels.int_screen import Codes, Scratch, list_lowest, rank_lowest
from ..slabs import round_up, runs
from ..threads import spread
from .ranking import Consumer, empty_leaders
from .screens.codes import empty_codes, encode
from .screens.grouped import pass_work
from .screens.groups import Groups
from .work import measuring_work


class CodedCenters:
    """`points` are the centers in the frame, and must pass `can_code`. `code` is int8 or int16."""

    def __init__(self, centers: Array, points: Array, frame: Frame, code: type) -> None:
        k, d = centers.shape
        self._frame = frame
        self._code = code
        # Taking out a lowest score reads each group's least, and then one group.
        size = round_up(math.isqrt(k) // 2 + 1, PANEL)
        self._groups = Groups(np.arange(k), np.zeros(round_up(d, SPAN), points.dtype), code, size)
        self._panels = self._groups.pack_once(points, centers, frame.scale)

    def list_nearest(self, X: Array, count: int, n_jobs: int | None) -> Array:
        """Roughly each row's `count` nearest centers, in order, with nothing measured."""
        near = np.empty((len(X), count), np.int32)

        def list_batch(rows: slice, codes: Codes, scratch: Scratch) -> None:
            list_lowest(codes, self._panels, scratch, near[rows])

        self._in_batches(X, list_batch, 0, n_jobs)
        return near

    def search(self, X: Array, m: int, n_jobs: int | None, consume: Consumer) -> tuple[int, int]:
        """Find each row's m nearest centers, and one more to show ties.

        Returns the pairs that were measured, and the rows left in doubt.
        """
        panels = self._panels._replace(centers=shortened(self._panels.centers))

        def rank_batch(rows: slice, codes: Codes, scratch: Scratch) -> tuple[int, int]:
            leaders = empty_leaders(rows.stop - rows.start, m + 1)
            doubts, measures = rank_lowest(plain(X[rows]), codes, panels, scratch, leaders)
            consume(np.arange(rows.start, rows.stop), leaders, scratch.doubts[:doubts] + np.int32(rows.start))
            return measures, doubts

        counts = self._in_batches(X, rank_batch, m * measuring_work(X.shape[1]), n_jobs)
        return sum(measures for measures, _ in counts), sum(doubts for _, doubts in counts)

    def _in_batches[T](
        self, X: Array, take: Callable[[slice, Codes, Scratch], T], row_work: float, n_jobs: int | None
    ) -> list[T]:
        """What `take` gives for each batch of rows. `row_work` is its work beside the scoring."""
        n, d = X.shape
        shift = self._frame.padded_shift(X.dtype)
        batch_rows = self._groups.batch_rows

        def job(start: int, stop: int) -> list[T]:
            scratch = self._groups.scratch(batch_rows)
            codes = empty_codes(batch_rows, len(shift), self._code)
            results = []
            for rows in runs(start, stop, batch_rows):
                encode(plain(X[rows]), shift, self._frame.scale, codes)
                scratch.lowest[:] = np.inf
                results.append(take(rows, codes, scratch))
            return results

        cycles = pass_work(n, d, len(self._panels.centers)) + n * row_work
        return [result for results in spread(job, n, cycles, n_jobs) for result in results]
