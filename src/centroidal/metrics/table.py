"""From the `metric` and `metric_params` options to a metric."""

from typing import Any

import numpy as np

from ..arrays import Array
from .function import UserFunction
from .mahalanobis import Mahalanobis
from .manhattan import Manhattan
from .metric import Metric
from .pairwise import FromScipy
from .spherical import Cosine, Haversine

# The metrics that have a center.
METRICS: dict[str, Any] = {kind.name: kind for kind in (Metric, Cosine, Manhattan, Mahalanobis, Haversine)}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_MINKOWSKI = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


def _canonical(metric: Any, params: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    if not isinstance(metric, str):
        raise ValueError(f"metric must be a name or a function, not {metric!r}.")
    if metric == "minkowski" and set(params) <= {"p"} and params.get("p", 2) in _MINKOWSKI:
        return _MINKOWSKI[params.get("p", 2)], {}
    return _ALIASES.get(metric, metric), params


def learns_from_rows(metric: Any) -> bool:
    return isinstance(metric, str) and metric in ("mahalanobis", "seuclidean")


def make_metric(
    metric: Any, params: dict[str, Any] | None, X: Any, weights: Array | None, needs_center: bool = True
) -> Metric:
    """Learn what the metric needs from the rows `X`. With no `weights`, those are only centers."""
    name, params = (metric, params or {}) if callable(metric) else _canonical(metric, params or {})
    if callable(name):
        return UserFunction(name, params)
    if name not in METRICS:
        return _from_scipy(name, params, X, needs_center)
    if unknown := set(params) - ({"VI"} if name == "mahalanobis" else set()):
        raise ValueError(f"metric_params holds {sorted(unknown)}, which metric {name!r} does not take.")
    if name != "mahalanobis":
        return METRICS[name]()
    counted = X if weights is None or weights.all() else X[weights > 0]
    origin = np.median(counted[:: len(counted) // 1024 + 1].astype(np.float64), axis=0)
    if params.get("VI") is not None:
        return Mahalanobis.from_inverse(params["VI"], origin)
    if weights is None:
        raise ValueError('Without rows to learn it from, mahalanobis needs metric_params={"VI": ...}.')
    return Mahalanobis.from_rows(X, weights, origin)


def restore_metric(
    name: str, state: dict[str, Any], option: Any, params: dict[str, Any] | None, d: int
) -> Metric:
    """The metric of a saved model, from its name, its state, and the model's options."""
    if name == "function":
        return UserFunction(option, params or {})
    if name == "mahalanobis":
        rank = len(state["backward"])
        if not rank or [state[part].shape for part in ("origin", "forward", "backward")] != [
            (d,),
            (d, rank),
            (rank, d),
        ]:
            raise ValueError("its whitening is wrong")
    return (
        METRICS[name](**state) if name in METRICS else _from_scipy(name, dict(state), np.ones((2, d)), False)
    )


def _from_scipy(name: str, params: dict[str, Any], X: Any, needs_center: bool) -> Metric:
    from scipy.spatial.distance import cdist

    names = ", ".join(f'"{known}"' for known in METRICS)
    if name == "seuclidean" and "V" not in params:  # SciPy would take it anew from each table's rows
        params = {"V": np.where((variances := X.var(axis=0, ddof=1, dtype=np.float64)) > 0, variances, 1)}
    if name != "precomputed":
        try:
            cdist(np.ones((1, X.shape[1])), np.ones((1, X.shape[1])), name, **params)
        except (TypeError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise ValueError(
                f"metric {name!r} is not usable ({reason}). Use {names}, or a function."
            ) from None
    if needs_center:
        raise ValueError(
            f"metric {name!r} has no center that minimizes it. Use KMedoids for it, or one of {names}."
        )
    return FromScipy(name, params)
