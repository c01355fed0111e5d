"""From a `metric` option to a metric."""

from typing import Any

from ..arrays import Array
from .metric import EUCLIDEAN, Metric


def make_metric(metric: Any, params: dict[str, Any] | None, X: Any, weights: Array) -> Metric:
    if metric != "euclidean":
        raise ValueError(f'metric must be "euclidean", not {metric!r}.')
    return EUCLIDEAN
