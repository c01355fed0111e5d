"""The Euclidean metric, which the others change where they differ."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels.exact import measure_rows
from ..kernels.forms import SQUARES, Form


class Metric:
    """A metric embeds rows in coordinates where its kernel form keeps the order of distances.

    A row's *cost* is that form, and a center is what minimizes the cost of its rows.
    """

    name = "euclidean"
    form: Form = SQUARES
    power = 2  # costs grow as this power of the frame's scale
    descends = True  # whether moving to the new centers always lowers the cost

    def embed(self, X: Any) -> Any:
        return X

    def blank_rows(self, X: Any) -> Array | None:
        """Which embedded rows, if any, lie equally far from every center."""
        return None

    def restore(self, centers: Array) -> Array:
        """Centers back in the user's coordinates."""
        return centers

    def center(self, means: Array, old: Array) -> Array:
        """The centers for clusters whose rows have these means."""
        return means

    def report(self, lengths: Array) -> Array:
        """The user's distances, from lengths in the embedding. May overwrite its input."""
        return lengths

    def inertia(self, cost: float) -> float:
        """The user's cost, from the cost in the embedding."""
        return cost

    def between(self, a: Array, b: Array, scale: float) -> Array:
        """The cost between each point of `a` and the matching point of `b`."""
        costs, view = np.empty(len(a)), a.view()
        view.flags.writeable = False
        measure_rows(self.form, view, np.arange(len(a), dtype=np.int32), b, scale, 0, len(a), costs)
        return costs

    def tells_apart(self, a: Array, b: Array) -> Array:
        """Which matching points differ, though their cost is zero."""
        return np.asarray((a != b).any(axis=1))


EUCLIDEAN = Metric()
