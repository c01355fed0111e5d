"""Norms: metrics whose distance is a length, which depends on nothing but the difference of two rows."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..blocks.frame import Frame
from ..kernels.distance_kinds import ABSOLUTES, SQUARES
from .bridges import BRIDGE_RADII, Bridges
from .metric import Metric

# Of the frame's reach. A typical row's distance then keeps five digits in a float64 sum of whole rows.
_FINEST_DETAIL = 2.0**-36


class Norm(Metric):
    def is_in_focus(self, cost_a_row: float, frame: Frame) -> bool:
        return bool(cost_a_row >= (_FINEST_DETAIL * frame.reach * frame.scale) ** self.power)

    def focused_on(self, anchors: Array, radius: float) -> Metric | None:
        bridges = Bridges(self.embed_centers(anchors), radius)
        return Bridged(self, bridges, anchors) if len(bridges) else None

    def unembed_near(self, centers: Array, anchors: Array) -> Array:
        """As `unembed`, for far centers that each lie near one of the user's rows."""
        return self.unembed(centers)


class Euclidean(Norm):
    kind = SQUARES
    power = 2


class Manhattan(Norm):
    kind = ABSOLUTES
    power = 1


class Bridged(Norm):
    """Another norm, with far islands of rows drawn together. Within an island it is that very norm."""

    crossing_radii = BRIDGE_RADII

    def __init__(self, norm: Norm, bridges: Bridges, anchors: Array) -> None:
        super().__init__(norm.entry)
        self.kind = norm.kind
        self.power = norm.power
        self._norm = norm
        self._bridges = bridges
        self._anchors = anchors

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        return self._bridges.close(self._norm.embed(X, n_jobs))

    def unembed(self, centers: Array) -> Array:
        return self._norm.unembed_near(self._bridges.open(centers), self._anchors)

    def focused_on(self, anchors: Array, radius: float) -> Metric | None:
        return self._norm.focused_on(anchors, radius)

    def stretches(self, anchors: Array, home: int) -> Array:
        true = _largest_half_gaps(self._norm.embed_centers(anchors), home)
        seen = _largest_half_gaps(self.embed_centers(anchors), home)
        stretches: Array = np.divide(true, seen, out=np.ones_like(true), where=seen > 0)
        return stretches

    def for_any_rows(self) -> Metric:
        return self._norm

    def for_model(self) -> Metric:
        return self._norm.for_model()


def _largest_half_gaps(points: Array, home: int) -> Array:
    """From one point to each, over the columns. A whole gap could overflow."""
    halves = points / 2
    gaps: Array = np.abs(halves - halves[home]).max(axis=1)
    return gaps
