"""Metrics known only by the distances that they give: no kernel, and no embedding."""

from abc import ABC, abstractmethod

import numpy as np

from ..arrays import Array
from ..assign.pairwise import PairError
from ..blocks.block import Block
from ..blocks.frame import Frame
from .metric import Metric

_ROUNDED_BELOW_ZERO = -1e-6  # a distance such as 1 - cos may round to a little below zero


class Pairwise(Metric, ABC):
    """Its cost is a power of the distance, in the user's own units."""

    power = 2
    is_length = False
    pair_work = 30.0  # cycles for one distance, beside those for its columns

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

    def coordinates(self, block: Block) -> None:
        return None

    def scale_in(self, frame: Frame) -> float:
        return 1.0

    def largest_cost(self, frame: Frame) -> float:
        return np.inf

    def between(self, a: Array, b: Array, scale: float) -> Array:
        try:
            distances = [self.table(x[None], y[None], 1).item() for x, y in zip(a, b, strict=True)]
        except PairError as failure:
            failure.error.add_note("It came from the distance between two centers.")
            raise failure.error from None
        return np.array(distances) ** self.power
