"""Labels straight from the definition of "nearest", which is in `kernels/nearest.py`.

A small job gets all its labels here. A large one sends only the rows that its screen left in doubt.
"""

import numpy as np

from ..arrays import Array, plain
from ..blocks.tiles import make_tile
from ..blocks.values import check_values
from ..kernels.cpu import TILE_ROWS
from ..kernels.distance_kinds import PLAIN_SQUARES, DistanceKind, Squares
from ..kernels.nearest import label_exactly, label_rescaled
from ..slabs import runs
from ..threads import spread

EVERY_ROW = np.empty(0, np.int32)  # as a list of picked rows
_RENUMBERED_AT_ONCE = 2**15  # labels, which stay within the cache


def _first_equals(centers: Array) -> Array:
    """For each center, the lowest-numbered one with the same bits."""
    keys = centers.view(np.dtype((np.void, centers.itemsize * centers.shape[1]))).ravel()
    order = keys.argsort(kind="stable")
    return order[keys.searchsorted(keys, sorter=order)]


def repeats(centers: Array) -> Array:
    """The centers that equal an earlier one, as in many a start. They would leave rows in doubt."""
    return np.flatnonzero(_first_equals(centers) != np.arange(len(centers)))


class Labeling:
    """The labels of some dense rows. A screen writes those that it can prove, and has the rest settled."""

    def __init__(self, X: Array, kind: DistanceKind, n_jobs: int | None) -> None:
        self.X = X
        self.view = plain(X)
        self.kind = kind
        self.n_jobs = n_jobs
        self.padded = np.zeros(len(X) + TILE_ROWS, np.int32)  # kernels load and store whole tiles
        self.labels = self.padded[: len(X)]
        self.are_guesses = (
            False  # whether the labels that it holds are likely to be near, for the next centers
        )
        self._exact_kind = PLAIN_SQUARES if isinstance(kind, Squares) else kind
        self._settled: list[tuple[Array, int, int]] = []  # the calls of `settle` for the last centers

    def begin(self) -> None:
        """Say that the labels are about to be found for new centers."""
        self._settled = []

    def settle_all(self, centers: Array, picks: Array | None = None) -> None:
        """Label the picked rows, or all of them, on threads."""
        n, d = self.X.shape
        if picks is not None:
            n = len(picks)

        def job(start: int, stop: int) -> None:
            self.settle(centers, EVERY_ROW if picks is None else picks, start, stop)

        spread(job, n, n * len(centers) * (d + 1) / 3, self.n_jobs, TILE_ROWS)

    def settle(self, centers: Array, picks: Array, start: int, stop: int) -> None:
        """Label `picks[start:stop]`, or that range of rows for EVERY_ROW."""
        if start == stop:
            return
        if len(picks):
            self._settled.append((picks[start:stop].copy(), 0, stop - start))
        else:
            self._settled.append((picks, start, stop))
        d = self.X.shape[1]
        tile = make_tile(np.zeros(d), d, np.float64, rows=stop - start)
        if not label_exactly(self._exact_kind, self.view, picks, start, stop, centers, tile, self.labels):
            return
        rows = picks[start:stop] if len(picks) else np.arange(start, stop, dtype=np.int32)
        extreme = rows[self.labels[rows] < 0]
        if label_rescaled(self._exact_kind, self.view, extreme, 0, len(extreme), centers, tile, self.labels):
            check_values(self.X)
            self.labels[extreme] = np.maximum(self.labels[extreme], 0)  # every center is as far

    def renumber(self, order: Array, centers: Array) -> None:
        """Follow the last centers into a new order.

        A row that ties between different centers was in doubt, so only such rows are looked at again.
        """
        numbers = _first_equals(centers)[np.argsort(order)].astype(np.int32)
        labels = self.labels

        def job(start: int, stop: int) -> None:
            for part in runs(start, stop, _RENUMBERED_AT_ONCE):
                labels[part] = numbers.take(labels[part])

        spread(job, len(labels), 3 * len(labels), self.n_jobs)
        settled = self._settled
        self.begin()
        for picks, start, stop in settled:
            self.settle(centers, picks, start, stop)
