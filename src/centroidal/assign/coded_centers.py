"""Centers laid out for the table of integer scores in `kernels/lowest.py`, and its searches on threads."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, aligned, plain, shortened
from ..blocks.frame import Frame
from ..kernels.cpu import PANEL, PANEL_ROWS, SPAN, TILE_ROWS
from ..kernels.int_screen import Codes
from ..kernels.lowest import Table, list_lowest, rank_lowest
from ..slabs import round_up, runs
from ..threads import spread
from .ranking import Consumer, count_batch_rows, empty_leaders
from .screens.codes import empty_codes, encode
from .screens.grouped import pass_work
from .screens.groups import Groups
from .sketches import Sketcher
from .work import measuring_work

_TABLE_BYTES = 2**18  # so that it stays in the second-level cache, beside the panels
_TABLE_LINES = 4 * PANEL_ROWS, 16 * PANEL_ROWS  # the least, to repay loading a panel, and the most
_CLASSES_A_CENTER = 2  # for each of the m: more would take longer to rank than their shorter list saves


class CodedCenters:
    """`points` are the centers in the frame, or their sketches by a `sketcher`. They must pass `can_code`.

    `code` is int8 or int16.
    """

    def __init__(
        self, centers: Array, points: Array, frame: Frame, code: type, sketcher: Sketcher | None = None
    ) -> None:
        self._frame = frame
        self._code = code
        self._sketcher = sketcher
        self._no_shift = np.zeros(round_up(points.shape[1], SPAN), points.dtype)
        groups = Groups(np.arange(len(centers)), self._no_shift, code)
        self._panels = groups.pack_once(points, centers, frame.scale)

    def list_nearest(self, X: Array, count: int, n_jobs: int | None) -> Array:
        """Roughly each row's `count` nearest centers, in order, with nothing measured."""
        near = np.empty((len(X), count), np.int32)

        def list_batch(rows: slice, codes: Codes, table: Table) -> None:
            list_lowest(codes, self._panels, table, near[rows])

        self._in_batches(X, count, list_batch, 0, n_jobs)
        return near

    def search(self, X: Array, m: int, n_jobs: int | None, consume: Consumer) -> tuple[int, int]:
        """Find each row's m nearest centers, and one more to show ties.

        Returns the pairs that were measured, and the rows left in doubt.
        """
        panels = self._panels._replace(centers=shortened(self._panels.centers))
        error = self._sketcher.error if self._sketcher else 0.0

        def rank_batch(rows: slice, codes: Codes, table: Table) -> tuple[int, int]:
            picks = np.arange(rows.start, rows.stop, dtype=np.int32)
            leaders = empty_leaders(len(picks), m + 1)
            doubts = np.empty_like(picks)
            doubted, measures = rank_lowest(plain(X[rows]), codes, error, panels, table, leaders, doubts)
            consume(picks, leaders, picks[doubts[:doubted]])
            return measures, doubted

        counts = self._in_batches(X, m, rank_batch, m * measuring_work(X.shape[1]), n_jobs)
        return sum(measures for measures, _ in counts), sum(doubts for _, doubts in counts)

    def _in_batches[T](
        self, X: Array, m: int, take: Callable[[slice, Codes, Table], T], row_work: float, n_jobs: int | None
    ) -> list[T]:
        """What `take` gives for each batch of rows. `row_work` is its work beside the scoring."""
        n, d = X.shape
        k = len(self._panels.centers)
        width = len(self._no_shift)
        shift = self._frame.padded_shift(X.dtype)

        def job(start: int, stop: int) -> list[T]:
            table = _empty_table(stop - start, k, m)
            batch_rows = round_up(min(count_batch_rows(d, m), stop - start), len(table.scores))
            codes = empty_codes(batch_rows, width, self._code)
            results = []
            for rows in runs(start, stop, batch_rows):
                if self._sketcher is None:
                    encode(plain(X[rows]), shift, self._frame.scale, codes)
                else:
                    encode(plain(self._sketcher.sketch(X[rows])), self._no_shift, 1.0, codes)
                results.append(take(rows, codes, table))
            return results

        sketching = self._sketcher.row_work if self._sketcher else 0
        cycles = pass_work(n, width, k) + n * (sketching + row_work)
        return [result for results in spread(job, n, cycles, n_jobs) for result in results]


def _empty_table(n: int, k: int, m: int) -> Table:
    """For the m nearest of k centers, to n rows."""
    classes = round_up(min(_CLASSES_A_CENTER * m, k), max(PANEL, TILE_ROWS))
    width = round_up(k, classes)
    least, most = _TABLE_LINES
    lines = round_up(min(max(_TABLE_BYTES // (4 * width), least), most, n), PANEL_ROWS)
    # Lines that lay a power of two apart would compete for the same sets of the cache.
    scores = aligned((lines, width + PANEL), np.float32)
    scores[:, k:] = np.inf
    head = classes + PANEL
    return Table(
        width=width,
        scores=scores,
        minima=np.empty(classes, np.float32),
        slots=np.zeros(width + TILE_ROWS, np.int32),
        keys=np.zeros(head + PANEL, np.float32),
        ranks=np.empty(head + PANEL, np.int32),
        unsorted=np.empty(head, np.int32),
        queue=np.empty(lines, np.int32),
        dots=aligned((PANEL_ROWS, PANEL), np.int32),
    )
