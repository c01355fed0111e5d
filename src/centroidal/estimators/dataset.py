"""The rows of one call, and the way from the algorithms' results back to the user's terms."""

import math
from collections.abc import Callable
from types import TracebackType
from typing import Any, Self

import numpy as np

from ..arrays import Array, float_type, to_host
from ..metrics.metric import Metric
from ..metrics.table import learns_from_rows, make_metric
from ..rows.block import UNWEIGHTED
from ..rows.frame import BadValueError, check_values
from ..rows.opening import label_once, open_counted
from ..rows.rows import MemoryRows, Rows
from .inputs import column_names, read_rows, read_weights, weight_unit


class Dataset:
    """Used as a context, it words an error about a value in the user's rows and columns."""

    weights, weight_unit, is_weighted = UNWEIGHTED, 1.0, False
    home: Any = None  # the device of a tensor, where its results go
    _blank_weight = 0.0

    def __init__(self, X: Any, sample_weight: Any, n_jobs: int | None) -> None:
        self.names, self.X, self.n_jobs = column_names(X), read_rows(X, n_jobs), n_jobs
        self.n, self.d = self.X.shape
        self.dtype = float_type(self.X)
        self._weigh(sample_weight)

    def _weigh(self, sample_weight: Any) -> None:
        if sample_weight is not None:
            self.weights, self.is_weighted = read_weights(sample_weight, self.n), True
            self.weight_unit = weight_unit(self.weights.max())
            self.weights /= self.weight_unit

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, _: TracebackType | None) -> None:
        if isinstance(error, BadValueError):
            check_values(self.X, 0, self.names)

    def give(self, result: Any) -> Any:
        """A tensor in gives tensors out."""
        if self.home is None or not isinstance(result, np.ndarray) or result.dtype == object:
            return result
        import torch

        return torch.as_tensor(result, device=self.home)

    def rough_count(self) -> float:
        """The rows that one process works on, without computing anything."""
        return self.n

    def glimpse(self) -> "Dataset":
        """Rows in memory: these, or an even selection of them."""
        return self

    def learn_metric(self, metric: Any, params: dict[str, Any] | None, needs_center: bool = True) -> Metric:
        data = self
        if learns_from_rows(metric):
            data = self.glimpse()
            check_values(data.X)  # no block has checked them yet
        return make_metric(metric, params, data.X, data.weights * data.weight_unit, needs_center)

    def open(self, metric: Metric) -> Rows:
        """The rows that count. One of weight zero is left out, so it can change nothing."""
        rows = self._open(metric)
        if rows is None:
            raise ValueError(f"Every row is all zeros, so none has a direction for the {metric.name} metric.")
        return rows

    def _open(self, metric: Metric) -> Rows | None:
        block, self._blank_weight = open_counted(self.X, self.weights, metric, self.n_jobs)
        return None if block is None else MemoryRows(block)

    def fetch(self, numbers: Array) -> Array:
        """Some rows, as the user gets centers."""
        return np.asarray(to_host(self.X[numbers]), self.dtype)

    def apply(self, function: Callable[..., Array], args: tuple[Any, ...], dtype: type, *shape: int) -> Any:
        """`function(X, n_jobs, *args)`, which gives each row a value of that type and shape."""
        return function(self.X, self.n_jobs, *args)

    def labels(self, rows: Rows, centers: Array) -> Any:
        """The label of every row, with those that `open` left out."""
        if rows.block is None or rows.n < self.n:
            return self.apply(label_once, (rows.metric, centers), np.int32)
        return rows.block.labels(centers, False)

    def sizes(self, weights: Array) -> Array:
        """The rows in each cluster, or their total weight where weights were given."""
        sizes = weights * self.weight_unit
        sizes[0] += self.blank_weight()
        return sizes if self.is_weighted else sizes.astype(np.intp)

    def blank_weight(self) -> float:
        """The weight of the rows that lie at distance 1 from every center, and so in cluster 0."""
        return self._blank_weight * self.weight_unit

    def inertia(self, rows: Rows, cost: float) -> float:
        """A cost in the frame, in the user's units. It alone may overflow or underflow."""
        exponent = round(math.log2(self.weight_unit) - rows.metric.power * math.log2(rows.frame.scale))
        try:
            return rows.metric.inertia(math.ldexp(cost, exponent)) + self.blank_weight()
        except OverflowError:
            return math.inf
