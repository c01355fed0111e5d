"""Labels through the float32 screen, with bounds carried from one call to the next."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels import float_screen as screen
from ..kernels.cpu import POINTS_AT_ONCE, TILE_ROWS
from ..kernels.distance_kinds import DistanceKind, Products
from ..threads import spread
from .exact_labels import EVERY_ROW, ExactLabeler, repeats
from .frame import Frame, make_tile

_MOST_PICKED = 0.8  # past this share, all the rows in order are quicker than a selection
_ROWS_FOR_GAPS = 60  # rows a center, above which measuring every pair of centers repays itself


class FloatLabeler(ExactLabeler):
    """`scoring` is the form that the screen uses; with `repeated` it keeps bounds."""

    most_doubts = 0.1  # a row in doubt costs about five screened ones
    patience = 4  # calls, by which the bounds have shown what they can do

    def __init__(
        self,
        X: Array,
        form: DistanceKind,
        n_jobs: int | None,
        frame: Frame,
        scoring: DistanceKind,
        repeated: bool,
    ) -> None:
        super().__init__(X, form, n_jobs)
        self.scoring, self._frame, self._shift = scoring, frame, frame.padded_shift(X.dtype)
        size = len(self._padded) if repeated else 0
        self._bounds = screen.Bounds(self._padded, np.zeros(size, np.float32), np.zeros(size, np.float32))
        self._centers: Array | None = None  # those that the bounds hold for
        self._share = 1.0  # of the rows, screened in the last call

    def _screen(self, centers: Array) -> bool:
        (n, d), k = self.X.shape, len(centers)
        old, self._centers = self._centers, None
        hidden = repeats(centers) if old is None else EVERY_ROW
        moves, targets, scale = None, self._aim(centers, hidden), self._frame.scale
        if targets is None:
            return False
        if old is not None and len(self._bounds.upper):
            moves = np.empty((k, 4), np.float32)
            screen.describe_moves(self.form, old, centers, scale, n > _ROWS_FOR_GAPS * k, moves)

        def job(start: int, stop: int) -> tuple[int, int]:
            picks, span = EVERY_ROW, (start, stop)
            rows = np.empty(stop - start + TILE_ROWS, np.int32)
            if moves is not None:
                count = screen.loosen_bounds(self._bounds, moves, start, stop, rows)
                if count < _MOST_PICKED * (stop - start):
                    picks, span = rows, (0, count)
            # Doubts are written behind the picks that have been read, so one array holds both.
            doubts = self._score(picks, span, targets, rows)
            self.settle(centers, rows, 0, doubts)
            return span[1] - span[0], doubts

        cycles = n * (3 + self._share * (d + 8 + k * (d + 3) / 16))
        results = spread(job, n, cycles, self.n_jobs, TILE_ROWS)
        self._share = max(0.1, sum(screened for screened, _ in results) / n)
        doubted = sum(doubts for _, doubts in results) / n
        self.struggling = moves is not None and doubted > self.most_doubts
        self.patience -= 1
        self.crawling = not self.patience and self._share > 0.6 and doubted < 0.01
        self._centers = None if len(hidden) else centers  # the bounds leave hidden centers out
        return True

    def _score(self, picks: Array, span: tuple[int, int], targets: Any, doubts: Array) -> int:
        tile = make_tile(self._shift, self.X.shape[1], np.float32, self._frame.scale)
        return int(
            screen.screen_rows(self.scoring, self.view, picks, span, targets, tile, self._bounds, doubts)
        )

    def _aim(self, centers: Array, hidden: Array) -> Any:
        """Lay out the centers for the screen, unless one lies too far outside the frame."""
        k, products = len(centers), isinstance(self.scoring, Products)
        points = self._frame.place(centers, np.float32, -2.0 if products else 1.0)
        squares = np.einsum("ij,ij->i", points, points)
        if not squares.max() < screen.CEILING:
            return None
        starts = np.full(k + POINTS_AT_ONCE, np.inf, np.float32)
        starts[:k] = squares / 4 if products else 0
        starts[hidden] = np.inf
        return screen.Targets(points, starts, screen.rounding(centers.shape[1]))
