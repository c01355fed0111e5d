"""Hamerly's bounds (2010): two for each row, carried from one pass to the next.

A row whose upper bound, on the distance to its own center, stays under its lower bound, on the
distance to any other, keeps its label unscored. A subclass says how the other rows are scored.
"""

from abc import abstractmethod
from typing import Any

import numpy as np

from ...arrays import Array
from ...blocks.frame import Frame
from ...kernels import float_screen
from ...kernels.cpu import TILE_ROWS
from ...threads import spread
from ..nearest import EVERY_ROW, Labeling, repeats
from .screen import Outcome, Screen

_MOST_PICKED = 0.8  # past this share, all the rows in order are quicker than a selection
_ROWS_FOR_GAPS = 60  # rows a center, above which measuring every pair of centers repays itself
_LEAST_SHARE = 0.1  # of the rows, assumed to be scored when the work is cut up for threads

# The bounds count as loose if they leave this share of the rows to be scored, and nearly none in doubt.
_LOOSE_SHARE = 0.6
_FEW_DOUBTS = 0.01
_JUDGED_PASS = 4  # by which the centers have slowed, and the bounds have shown what they can do


class HamerlyScreen(Screen):
    """It keeps bounds only if `repeated`."""

    most_doubts: float  # the share of rows in doubt, past which finer arithmetic would be quicker

    def __init__(self, labeling: Labeling, frame: Frame, repeated: bool) -> None:
        super().__init__(labeling, frame)
        size = len(labeling.padded) if repeated else 0
        upper = np.zeros(size, np.float32)
        lower = np.zeros(size, np.float32)
        self._bounds = float_screen.Bounds(labeling.padded, upper, lower)
        self._centers: Array | None = None  # those that the bounds hold for
        self._scored_share = 1.0  # of the rows, in the last pass
        self._passes = 0

    def kept_arrays(self) -> list[Array]:
        return list(self._bounds)

    def _screen(self, centers: Array) -> Outcome | None:
        n, d = self._labeling.X.shape
        old = self._centers
        self._centers = None
        hidden = repeats(centers) if old is None else EVERY_ROW
        targets = self._lay_out(centers, hidden)
        if targets is None:
            return None
        moves = self._describe_moves(old, centers)

        def job(start: int, stop: int) -> tuple[int, int]:
            return self._screen_run(centers, targets, moves, start, stop)

        cycles = n * (3 + self._scored_share * (d + 8 + len(centers) * (d + 3) / 16))
        results = spread(job, n, cycles, self._labeling.n_jobs, TILE_ROWS)
        self._scored_share = max(_LEAST_SHARE, sum(scored for scored, _ in results) / n)
        self._passes += 1
        if not len(hidden):  # the bounds leave hidden centers out
            self._centers = centers
        return self._judge(sum(doubts for _, doubts in results) / n, moves is not None)

    def _describe_moves(self, old: Array | None, centers: Array) -> Array | None:
        """What the bounds must be loosened by, or None if there are none to carry."""
        if old is None or not len(self._bounds.upper):
            return None
        moves = np.empty((len(centers), 4), np.float32)
        with_gaps = len(self._labeling.X) > _ROWS_FOR_GAPS * len(centers)
        float_screen.describe_moves(self._labeling.kind, old, centers, self._frame.scale, with_gaps, moves)
        return moves

    def _screen_run(
        self, centers: Array, targets: Any, moves: Array | None, start: int, stop: int
    ) -> tuple[int, int]:
        """Label a run of rows. Returns how many were scored, and how many were left in doubt."""
        picks = EVERY_ROW
        span = start, stop
        rows = np.empty(stop - start + TILE_ROWS, np.int32)
        if moves is not None:
            count = float_screen.loosen_bounds(self._bounds, moves, start, stop, rows)
            if count < _MOST_PICKED * (stop - start):
                picks = rows
                span = 0, count
        # Doubts are written behind the picks that have been read, so one array holds both.
        doubts = self._score(picks, span, targets, rows)
        self._labeling.settle(centers, rows, 0, doubts)
        return span[1] - span[0], doubts

    def _judge(self, doubted_share: float, had_bounds: bool) -> Outcome:
        # A start may be full of ties that the first move breaks, so its doubts do not count.
        if had_bounds and doubted_share > self.most_doubts:
            return Outcome.MANY_DOUBTS
        if self._passes == _JUDGED_PASS and self._scored_share > _LOOSE_SHARE and doubted_share < _FEW_DOUBTS:
            return Outcome.LOOSE_BOUNDS
        return Outcome.FINE

    @abstractmethod
    def _lay_out(self, centers: Array, hidden: Array) -> Any:
        """The centers as `_score` reads them, or None if one is too far. No row may get a `hidden` one."""

    @abstractmethod
    def _score(self, picks: Array, span: tuple[int, int], targets: Any, doubts: Array) -> int:
        """Label the picked rows and set their bounds. List those in `doubts`, and return their number."""
