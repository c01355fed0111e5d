"""Labels straight from the definition: for small jobs, and for rows that a screen left in doubt."""

import numpy as np

from ..arrays import Array, plain
from ..kernels.cpu import TILE_ROWS
from ..kernels.distance_kinds import PLAIN_SQUARES, DistanceKind, Squares
from ..kernels.nearest import label_exactly, label_rescaled
from ..threads import spread
from .frame import check_values, make_tile

EVERY_ROW = np.empty(0, np.int32)
_SLAB = 2**15  # labels renumbered at a time, within the cache


def repeats(centers: Array) -> Array:
    """The centers that equal an earlier one, as in many a start. They would leave rows in doubt."""
    keys = centers.view(np.dtype((np.void, centers.strides[0]))).ravel()
    order = keys.argsort(kind="stable")
    return order[1:][keys[order[1:]] == keys[order[:-1]]]


class ExactLabeler:
    """Keeps `labels` at the nearest of the centers last given. Screens do the same, sooner."""

    struggling = False  # whether it leaves too many rows in doubt
    crawling = False  # whether its bounds settle few rows, so that cheaper products would help

    def __init__(self, X: Array, form: DistanceKind, n_jobs: int | None) -> None:
        self.X, self.view, self.form, self.n_jobs = X, plain(X), form, n_jobs
        self._definition = PLAIN_SQUARES if isinstance(form, Squares) else form
        self._padded = np.zeros(len(X) + TILE_ROWS, np.int32)
        self._no_shift = np.zeros(X.shape[1])
        self._settled: list[tuple[Array, int, int]] = []
        self.labels = self._padded[: len(X)]

    def label(self, centers: Array) -> None:
        self._settled.clear()
        if not self._screen(centers):
            n, d = self.X.shape
            cycles = n * len(centers) * (d + 1) / 3
            spread(lambda a, b: self.settle(centers, EVERY_ROW, a, b), n, cycles, self.n_jobs, TILE_ROWS)

    def _screen(self, centers: Array) -> bool:
        """Label every row, calling `settle` on those in doubt; or do nothing, and say so."""
        return False

    def renumber(self, order: Array, centers: Array) -> None:
        """Follow the last centers into a new order. Only `renumber` may be called afterwards.

        A row that ties was in doubt, so only such rows are looked at again.
        """
        numbers, labels = np.argsort(order).astype(np.int32), self.labels

        def job(start: int, stop: int) -> None:
            for a in range(start, stop, _SLAB):
                part = labels[a : min(a + _SLAB, stop)]
                part[:] = numbers.take(part)

        spread(job, len(labels), 3 * len(labels), self.n_jobs)
        settled, self._settled = self._settled, []
        for picks, start, stop in settled:
            self.settle(centers, picks, start, stop)

    def bare(self) -> "ExactLabeler":
        """Only what `renumber` needs."""
        bare = ExactLabeler(self.X[:0], self.form, self.n_jobs)
        bare.X, bare.view, bare.labels, bare._settled = self.X, self.view, self.labels, self._settled
        return bare

    def settle(self, centers: Array, picks: Array, start: int, stop: int) -> None:
        """Label `picks[start:stop]`, or that range of rows for EVERY_ROW."""
        if start == stop:
            return
        self._settled.append(
            (picks[start:stop].copy(), 0, stop - start) if len(picks) else (picks, start, stop)
        )
        tile = make_tile(self._no_shift, self.X.shape[1], np.float64)
        if label_exactly(self._definition, self.view, picks, start, stop, centers, tile, self.labels):
            rows = picks[start:stop] if len(picks) else np.arange(start, stop)
            rows = rows[self.labels[rows] < 0].astype(np.int32)
            if label_rescaled(self._definition, self.view, rows, 0, len(rows), centers, tile, self.labels):
                check_values(self.X)
                self.labels[rows] = np.maximum(self.labels[rows], 0)
