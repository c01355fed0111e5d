"""The rows of one call, and the way from the algorithms' results back to the user's terms."""

import math
from types import TracebackType
from typing import Any, Self

import numpy as np

from ..arrays import Array, float_type
from ..metrics.metric import Metric
from ..metrics.table import make_metric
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
        self._blank: Array | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, _: TracebackType | None) -> None:
        if isinstance(error, BadValueError):
            try:
                check_values(self.X)
            except BadValueError as found:
                error.value, error.row, error.column = found.args
                error.column = error.column if self.names is None else self.names[found.args[2]]

    def learn_metric(self, metric: Any, params: dict[str, Any] | None, needs_center: bool = True) -> Metric:
        if isinstance(metric, str) and metric in ("mahalanobis", "seuclidean"):
            check_values(self.X)  # these learn from the values before any block has checked them
        return make_metric(metric, params, self.X, self.weights * self.weight_unit, needs_center)

    def open(self, metric: Metric) -> Rows:
        """The rows that count. One of weight zero is left out, so it can change nothing."""
        X = self._embedded = metric.embed(self.X, self.n_jobs)
        self._blank = metric.blank_rows(X)
        weights = self.weights if self._blank is None else np.where(self._blank, 0, self.weights)
        if weights is UNWEIGHTED or weights.all():
            return MemoryRows(open_block(X, weights, metric, self.n_jobs))
        kept = np.flatnonzero(weights)
        if not len(kept):
            raise ValueError(f"Every row is all zeros, so none has a direction for the {metric.name} metric.")
        block = open_block(X[kept], weights[kept], metric, self.n_jobs)
        block.numbers = kept
        return MemoryRows(block)

    def fetch(self, numbers: Array) -> Array:
        """Some rows, as the user gets centers."""
        return np.asarray(self.X[numbers], self.dtype)

    def labels(self, rows: Rows, centers: Array) -> Any:
        """The label of every row, with those that `open` left out."""
        if rows.n < self.n:
            return label_once(self._embedded, centers, rows.metric, self.n_jobs)
        return rows.labels(centers)

    def sizes(self, weights: Array) -> Array:
        """The rows in each cluster, or their total weight where weights were given."""
        sizes = weights * self.weight_unit
        sizes[0] += self.blank_weight()
        return sizes if self.is_weighted else sizes.astype(np.intp)

    def blank_weight(self) -> float:
        """The weight of the rows that lie at distance 1 from every center, and so in cluster 0."""
        return 0.0 if self._blank is None else float((self._blank * self.weights).sum()) * self.weight_unit

    def inertia(self, rows: Rows, cost: float) -> float:
        """A cost in the frame, in the user's units. It alone may overflow or underflow."""
        exponent = round(math.log2(self.weight_unit) - rows.metric.power * math.log2(rows.frame.scale))
        try:
            return rows.metric.inertia(math.ldexp(cost, exponent)) + self.blank_weight()
        except OverflowError:
            return math.inf
