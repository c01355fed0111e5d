"""The rows of one call, and the way from the algorithms' results back to the user's terms."""

import math
from types import TracebackType
from typing import Any, Self

import numpy as np

from ..arrays import Array, float_type
from ..metrics.metric import Metric
from ..rows.block import UNWEIGHTED
from ..rows.frame import BadValueError, check_values
from ..rows.opening import label_once, open_block
from ..rows.rows import MemoryRows, Rows
from .inputs import column_names, read_rows, read_weights


class Dataset:
    """Used as a context, it words an error about a value in the user's rows and columns."""

    def __init__(self, X: Any, sample_weight: Any, n_jobs: int | None) -> None:
        self.names, self.X, self.n_jobs = column_names(X), read_rows(X), n_jobs
        self.n, self.d = self.X.shape
        self.dtype = float_type(self.X)
        self.weights, self.weight_unit = UNWEIGHTED, 1.0
        self.is_weighted = sample_weight is not None
        if self.is_weighted:
            # Scaled by a power of two, so that no weight's size can overflow a sum.
            weights = read_weights(sample_weight, self.n)
            self.weight_unit = 2.0 ** (math.frexp(weights.max())[1] - 1)
            self.weights = weights / self.weight_unit
        self._kept: Array | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if isinstance(error, BadValueError):
            try:
                check_values(self.X)
            except BadValueError as found:
                error.value, error.row, error.column = found.args
                error.column = error.column if self.names is None else self.names[found.column]

    def open(self, metric: Metric) -> Rows:
        """The rows that count. One of weight zero is left out, so it can change nothing."""
        X, weights = metric.embed(self.X), self.weights
        if (blank := metric.blank_rows(X)) is not None:
            weights = np.where(blank, 0, weights)
        if not weights.all():
            self._kept = np.flatnonzero(weights)
            if not len(self._kept):
                raise ValueError(
                    f"Every row is all zeros, so none has a direction for the {metric.name} metric."
                )
            self._embedded, X, weights = X, X[self._kept], weights[self._kept]
        return MemoryRows(open_block(X, weights, metric, self.n_jobs))

    def labels(self, rows: Rows, centers: Array) -> Any:
        """The label of every row, with those that `open` left out."""
        if self._kept is not None:
            return label_once(self._embedded, centers, rows.metric, self.n_jobs)
        return rows.labels(centers)

    def row_numbers(self, numbers: Array) -> Array:
        return numbers if self._kept is None else np.where(numbers < 0, -1, self._kept[numbers])

    def sizes(self, rows: Rows, weights: Array, labels: Any) -> Array:
        """The rows in each cluster, or their total weight where weights were given."""
        if self._kept is not None and rows.metric.blank_rows(self._embedded) is not None:
            weights = np.bincount(labels, np.broadcast_to(self.weights, self.n), len(weights))
        return weights * self.weight_unit if self.is_weighted else weights.astype(np.intp)

    def inertia(self, rows: Rows, cost: float) -> float:
        """A cost in the frame, in the user's units. It alone may overflow or underflow."""
        power = (
            rows.metric.power * (1 - math.frexp(rows.frame.scale)[1])
            + math.frexp(self.weight_unit)[1]
            - 1
        )
        try:
            cost = rows.metric.inertia(math.ldexp(cost, power))
        except OverflowError:
            return math.inf
        if self._kept is not None and (blank := rows.metric.blank_rows(self._embedded)) is not None:
            cost += (
                float((blank * self.weights).sum()) * self.weight_unit
            )  # each lies at distance 1
        return cost
