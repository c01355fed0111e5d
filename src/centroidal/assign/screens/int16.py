"""The screen in 16-bit integers, with Hamerly's bounds."""

import numpy as np

from ...arrays import Array, aligned, plain
from ...blocks.frame import Frame
from ...blocks.tiles import make_tile
from ...kernels.cpu import POINTS_AT_ONCE, TILE_ROWS
from ...kernels.int16_screen import Int16Codes, screen_int16
from ...kernels.int_screen import BASE, STEP, Codes
from ...threads import spread
from ..nearest import Labeling
from .codes import encode, some_codes
from .hamerly import HamerlyScreen


def _encode_all(view: Array, shift: Array, scale: float, n_jobs: int | None) -> Int16Codes:
    n, d = view.shape
    stats = np.empty((n + POINTS_AT_ONCE, 3), np.float32)
    stats[n:] = 0
    stats[n:, BASE] = np.inf  # so that a point past the end is never the nearest
    codes = Codes(np.empty((n, len(shift)), np.int16), stats, np.empty(n, np.int32))

    def job(start: int, stop: int) -> None:
        encode(view[start:stop], shift, scale, some_codes(codes, slice(start, stop)))

    spread(job, n, n * (60 + d), n_jobs)
    return Int16Codes(codes.codes.view(np.int32), stats)


class Int16Screen(HamerlyScreen):
    """It encodes all the rows at once, which only repeated passes repay."""

    most_doubts = 0.07  # lower than float32's, since scoring a row here takes less time

    def __init__(self, labeling: Labeling, frame: Frame) -> None:
        super().__init__(labeling, frame, repeated=True)
        self._rows = _encode_all(labeling.view, self._shift, frame.scale, labeling.n_jobs)

    def kept_arrays(self) -> list[Array]:
        return [*super().kept_arrays(), *self._rows]

    def _lay_out(self, centers: Array, hidden: Array) -> Int16Codes | None:
        points = self._place_for_coding(centers)
        if points is None:
            return None
        targets = _encode_all(plain(points), np.zeros_like(self._shift), 1.0, 1)
        targets.stats[:, STEP] *= -2
        targets.stats[hidden, BASE] = np.inf
        return targets

    def _score(self, picks: Array, span: tuple[int, int], targets: Int16Codes, doubts: Array) -> int:
        lanes = aligned((targets.codes.shape[1], TILE_ROWS), np.int32)
        tile = make_tile(self._shift, 1, np.float32)
        return int(screen_int16(self._rows, picks, span, targets, (lanes, tile), self._bounds, doubts))
