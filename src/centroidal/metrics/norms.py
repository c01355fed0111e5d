"""Norms: metrics whose distance is a length, which depends on nothing but the difference of two rows."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..blocks.frame import Frame
from ..kernels.distance_kinds import ABSOLUTES, SQUARES
from .bridges import Bridges
from .metric import Metric

# Of the frame's reach. A typical row's distance then keeps five digits in a float64 sum of whole rows.
_FINEST_DETAIL = 2.0**-36


class Norm(Metric):
    def is_in_focus(self, cost_a_row: float, frame: Frame) -> bool:
        return bool(cost_a_row >= (_FINEST_DETAIL * frame.reach * frame.scale) ** self.power)

    def focused_on(self, anchors: Array, radius: float) -> Metric | None:
        bridges = Bridges(anchors, self._column_radii(radius, anchors.shape[1]))
        return Bridged(self, bridges) if len(bridges) else None

    def across(self, bridges: Bridges) -> Metric:
        """The same metric, for rows that these bridges have moved."""
        return self

    def _column_radii(self, radius: float, d: int) -> Array:
        """The most by which two rows can differ in each column, if they are `radius` apart."""
        return np.full(d, radius)


class Euclidean(Norm):
    kind = SQUARES
    power = 2


class Manhattan(Norm):
    kind = ABSOLUTES
    power = 1


class Bridged(Norm):
    """Another norm, with far islands of rows drawn together. Within an island it is that very norm."""

    def __init__(self, norm: Norm, bridges: Bridges) -> None:
        super().__init__(norm.entry)
        self.kind = norm.kind
        self.power = norm.power
        self._norm = norm
        self._bridges = bridges
        self._moved = norm.across(bridges)

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        return self._moved.embed(self._bridges.close(X), n_jobs)

    def unembed(self, centers: Array) -> Array:
        return self._bridges.open(self._moved.unembed(centers))

    def focused_on(self, anchors: Array, radius: float) -> Metric | None:
        return self._norm.focused_on(anchors, radius)

    def for_any_rows(self) -> Metric:
        return self._norm

    def for_model(self) -> Metric:
        return self._norm.for_model()
