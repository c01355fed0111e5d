"""Labels through the 16-bit screen, with the float screen's pair of bounds."""

from typing import Any

import numpy as np

from ..arrays import Array, plain
from ..kernels import int16_screen as words
from ..kernels import int_screen as coded
from ..kernels.cpu import POINTS_AT_ONCE, TILE_ROWS
from ..kernels.distance_kinds import PRODUCTS, SQUARES
from ..kernels.float_screen import CEILING, rounding
from ..threads import spread
from .float_labels import FloatLabeler
from .frame import Frame, aligned, make_tile


def _encode(view: Array, shift: Array, scale: float, n_jobs: int | None) -> words.Int16Codes:
    n, d = view.shape
    codes, stats = np.empty((n, len(shift)), np.int16), np.empty((n + POINTS_AT_ONCE, 3), np.float32)
    stats[n:] = 0, np.inf, 0

    def job(start: int, stop: int) -> None:
        out = coded.Codes(codes[start:stop], stats[start:stop], np.empty(stop - start, np.int32))
        coded.encode_rows(view[start:stop], shift, scale, rounding(d), np.empty(len(shift), np.float32), out)

    spread(job, n, n * (60 + d), n_jobs)
    return words.Int16Codes(codes.view(np.int32), stats)


class WordLabeler(FloatLabeler):
    most_doubts, patience = 0.07, -1

    def __init__(self, X: Array, n_jobs: int | None, frame: Frame) -> None:
        super().__init__(X, SQUARES, n_jobs, frame, PRODUCTS, True)
        self._rows = _encode(self.view, self._shift, frame.scale, n_jobs)

    def _aim(self, centers: Array, hidden: Array) -> Any:
        points = self._frame.place(centers, self._shift.dtype.type)
        if not np.einsum("ij,ij->i", points, points).max() < CEILING / 2:
            return None
        targets = _encode(plain(points), np.zeros_like(self._shift), 1.0, 1)
        targets.stats[:, coded.STEP] *= -2
        targets.stats[hidden, coded.BASE] = np.inf
        return targets

    def _score(self, picks: Array, span: tuple[int, int], targets: Any, doubts: Array) -> int:
        scratch = (
            aligned((targets.codes.shape[1], TILE_ROWS), np.int32),
            make_tile(self._shift, 1, np.float32),
        )
        return int(words.screen_int16(self._rows, picks, span, targets, scratch, self._bounds, doubts))
