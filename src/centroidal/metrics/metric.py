"""The Euclidean metric, which the others change where they differ."""

from typing import Any

import numpy as np

from ..arrays import Array, plain
from ..kernels.costs import measure_rows
from ..kernels.distance_kinds import SQUARES, DistanceKind


class Metric:
    """A metric embeds rows in coordinates where its kernel form keeps the order of distances.

    A row's *cost* is that form, and a center is what minimizes the cost of its rows.
    """

    name = "euclidean"
    form: DistanceKind = SQUARES
    power = 2  # a cost is this power of a length
    is_flat = True  # whether the user's distance is simply the length in the embedding
    uses_median = False
    descends = True  # whether moving to the new centers always lowers the cost

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        return X

    def embed_centers(self, centers: Array) -> Array:
        return np.ascontiguousarray(self.embed(np.ascontiguousarray(centers, np.float64)))

    def restore(self, centers: Array) -> Array:
        """Centers back in the user's coordinates."""
        return centers

    def blank_rows(self, X: Any) -> Array | None:
        """Which embedded rows, if any, lie at distance 1 from every center."""
        return None

    def center(self, means: Array, old: Array) -> Array:
        """The centers for clusters whose rows have these means. May overwrite `means`."""
        return means

    def report(self, lengths: Array) -> Array:
        """The user's distances, from lengths in the embedding. May overwrite its input."""
        return lengths

    def distance_of(self, costs: Array, scale: float) -> Array:
        return self.report((np.sqrt(costs) if self.power == 2 else costs) / scale)

    def inertia(self, cost: float) -> float:
        """The user's cost, from the cost in the embedding."""
        return cost

    def between(self, a: Array, b: Array, scale: float) -> Array:
        """The cost between each point of `a` and the matching point of `b`."""
        costs = np.empty(len(a))
        measure_rows(self.form, plain(a), np.arange(len(a), dtype=np.int32), b, scale, 0, len(a), costs)
        return costs

    def for_job(self, pairs: float) -> "Metric":
        """The metric to use for a job of about so many distances."""
        return self

    def state(self) -> dict[str, Any]:
        """What was learned from the rows, as the arguments that build the metric again."""
        return {}


EUCLIDEAN = Metric()
