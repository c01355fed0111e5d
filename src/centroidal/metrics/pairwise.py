"""Metrics known only by the distances that they give: no kernel, and no embedding."""

import copy
import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from ..arrays import Array
from ..assign.pairwise import PairError
from ..blocks.block import Block
from ..blocks.frame import Frame
from .metric import Metric

_ROUNDED_BELOW_ZERO = -1e-6  # a distance such as 1 - cos may round to a little below zero

# Distances, times the metric's scale. Between the ends of the focus, float32 holds them and their sums.
_FOCUS = 2.0**-60, 2.0**60
_LONGEST = 2.0**90  # any longer one counts as this, which still dwarfs those in focus
_LARGEST_EXPONENT = 1000  # of the scale, either way: it and its inverse must be ordinary floats


class Pairwise(Metric, ABC):
    """Its cost is a power of the distance times `scale`, which is 1 unless the distances are extreme."""

    power = 2
    is_length = False
    pair_work = 30.0  # cycles for one distance, beside those for its columns
    scale = 1.0
    crossing_radii = _LONGEST

    @abstractmethod
    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        """The (rows, points) table of distances, in float64 and unchecked."""

    def table(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        table = self.measure(X, points, n_jobs)
        if not table.size or (table.min() >= 0 and table.max() < np.inf):
            return table
        bad = np.argwhere(~((table >= _ROUNDED_BELOW_ZERO) & (table < np.inf)))
        if len(bad):
            row, point = bad[0].tolist()
            message = f"A distance must be finite and not negative, but the metric gave {table[row, point]}"
            raise PairError(row, point, ValueError(message))
        return np.maximum(table, 0, out=table)

    def in_scale(self, distances: Array, power: int) -> Array:
        """A power of distances, as the search sees them."""
        if self.scale != 1:
            with np.errstate(over="ignore"):
                distances = distances * self.scale
        seen: Array = np.minimum(distances, _LONGEST)
        if power != 1:
            seen **= power
        return seen

    def is_in_focus(self, cost_a_row: float, frame: Frame) -> bool:
        shortest, longest = _FOCUS
        return bool(shortest**self.power < cost_a_row < longest**self.power)

    def focused_on(self, anchors: Array, radius: float) -> Self:
        focused = copy.copy(self)
        focused.scale = 2.0 ** -min(max(math.frexp(radius)[1], -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
        return focused

    def stretches(self, anchors: Array, home: int) -> Array:
        points = self.embed_centers(anchors)
        distances: Array = self.table(points, points[home : home + 1], 1)[:, 0]
        return np.maximum(distances / self.ceiling, 1)

    @property
    def ceiling(self) -> float:
        return _LONGEST / self.scale

    def coordinates(self, block: Block) -> None:
        return None

    def scale_in(self, frame: Frame) -> float:
        return self.scale

    def largest_cost(self, frame: Frame) -> float:
        return np.inf

    def between(self, a: Array, b: Array, scale: float) -> Array:
        try:
            distances = [self.table(x[None], y[None], 1).item() for x, y in zip(a, b, strict=True)]
        except PairError as failure:
            failure.error.add_note("It came from the distance between two centers.")
            raise failure.error from None
        return self.in_scale(np.array(distances), self.power)
