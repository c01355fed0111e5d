"""The screen in float32, with Hamerly's bounds."""

import numpy as np

from ...arrays import Array
from ...blocks.frame import Frame
from ...blocks.tiles import make_tile
from ...kernels import float_screen
from ...kernels.cpu import POINTS_AT_ONCE
from ...kernels.distance_kinds import PRODUCTS
from ..nearest import Labeling
from .hamerly import HamerlyScreen


class Float32Screen(HamerlyScreen):
    """Scores by the differences of the coordinates or, at half the work, `by_products`: |c|^2 - 2 x.c."""

    most_doubts = 0.1  # a row in doubt costs about five screened ones

    def __init__(self, labeling: Labeling, frame: Frame, repeated: bool, by_products: bool) -> None:
        super().__init__(labeling, frame, repeated)
        self._by_products = by_products

    def _lay_out(self, centers: Array, hidden: Array) -> float_screen.Targets | None:
        k, d = centers.shape
        points = self._frame.place(centers, np.float32, -2.0 if self._by_products else 1.0)
        squares = np.einsum("ij,ij->i", points, points)
        if not squares.max() < float_screen.CEILING:
            return None
        starts = np.full(k + POINTS_AT_ONCE, np.inf, np.float32)
        starts[:k] = squares / 4 if self._by_products else 0
        starts[hidden] = np.inf
        return float_screen.Targets(points, starts, float_screen.rounding(d))

    def _score(
        self, picks: Array, span: tuple[int, int], targets: float_screen.Targets, doubts: Array
    ) -> int:
        view = self._labeling.view
        kind = PRODUCTS if self._by_products else self._labeling.kind
        tile = make_tile(self._shift, view.shape[1], np.float32, self._frame.scale, span[1] - span[0])
        return int(float_screen.screen_rows(kind, view, picks, span, targets, tile, self._bounds, doubts))
