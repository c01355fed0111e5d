"""The table of metrics, and the way from the `metric` and `metric_params` options to one of them."""

import dataclasses
import functools
from typing import Any

import numpy as np

from ..assign import shortlist
from ..assign.kinds import kernel_assigner
from ..assign.pairwise import PairwiseAssigner
from ..blocks.block import Storage
from ..centers.direction import Direction
from ..centers.mean import Mean
from ..centers.median import Median
from ..centers.rule import Descent
from .from_scipy import Correlation, FromScipy, Minkowski, Standardized, UnusableMetricError
from .function import ObjectFunction, UserFunction
from .mahalanobis import Mahalanobis
from .metric import Entry, Metric, RowKind, Training
from .norms import Euclidean, Manhattan
from .precomputed import Precomputed
from .spherical import Cosine, Haversine

_ANY_STORAGE = tuple(Storage)

# The metrics that go by a name, and have a center.
TABLE = [
    Entry(
        "euclidean",
        Euclidean,
        kernel_assigner,
        Mean(),
        storages=_ANY_STORAGE,
        aliases=("l2",),
        minkowski_p=2,
        has_optimal_1d=True,
        score_few=shortlist.by_distance,
    ),
    Entry(
        "cosine",
        Cosine,
        kernel_assigner,
        Direction(),
        storages=_ANY_STORAGE,
        rows=RowKind.VECTORS,
        score_few=shortlist.by_direction,
    ),
    Entry(
        "manhattan",
        Manhattan,
        kernel_assigner,
        Median(),
        aliases=("l1", "cityblock"),
        minkowski_p=1,
        score_few=shortlist.by_distance,
    ),
    Entry("mahalanobis", Mahalanobis, kernel_assigner, Mean()),
    Entry("haversine", Haversine, kernel_assigner, Direction(), rows=RowKind.COORDINATES),
]

# The others.
FUNCTION = Entry("function", UserFunction, PairwiseAssigner, Mean(Descent.NON_MONOTONE))
OBJECTS = Entry("function", ObjectFunction, PairwiseAssigner, None, rows=RowKind.OBJECTS)
PRECOMPUTED = Entry("precomputed", Precomputed, PairwiseAssigner, None, rows=RowKind.DISTANCES)
_ANY_OF_SCIPY = Entry("", FromScipy, PairwiseAssigner, None)
_SCIPY_CLASSES = {"seuclidean": Standardized, "correlation": Correlation, "minkowski": Minkowski}

EUCLIDEAN = Euclidean(TABLE[0])


def resolve(option: Any, params: dict[str, Any] | None = None) -> tuple[Entry, dict[str, Any]]:
    """The entry that the options ask for, and the parameters of its metric."""
    params = params or {}
    if callable(option):
        return FUNCTION, {"function": functools.partial(option, **params) if params else option}
    if not isinstance(option, str):
        raise ValueError(f"metric must be a name or a function, not {option!r}.")
    if option == "minkowski" and set(params) <= {"p"}:
        p = params.get("p", 2)
        for entry in TABLE:
            if entry.minkowski_p is not None and p == entry.minkowski_p:
                return entry, {}
        if p == np.inf:
            return resolve("chebyshev")
    for entry in [*TABLE, PRECOMPUTED]:
        if option == entry.name or option in entry.aliases:
            return entry, params
    return dataclasses.replace(
        _ANY_OF_SCIPY, name=option, metric=_SCIPY_CLASSES.get(option, FromScipy)
    ), params


def entry_for(option: Any, params: dict[str, Any] | None = None) -> Entry:
    return resolve(option, params)[0]


def names_for(storage: Storage) -> str:
    """The metrics that take rows in some storage, for a message."""
    return " or ".join(f'"{entry.name}"' for entry in TABLE if storage in entry.storages)


def make_metric(
    option: Any, params: dict[str, Any] | None, training: Training, needs_center: bool = True
) -> Metric:
    entry, params = resolve(option, params)
    names = ", ".join(f'"{known.name}"' for known in TABLE)
    try:
        metric = entry.metric.learn(entry, params, training)
    except UnusableMetricError as error:
        raise ValueError(
            f"metric {entry.name!r} is not usable ({error}). Use {names}, or a function."
        ) from None
    if needs_center and entry.center_rule is None:
        raise ValueError(
            f"metric {entry.name!r} has no center that minimizes it. Use KMedoids for it, or one of {names}."
        )
    return metric


def restore_metric(
    name: str, state: dict[str, Any], option: Any, params: dict[str, Any] | None, d: int
) -> Metric:
    """The metric of a saved model. A function is not saved, so it comes from the model's options."""
    entry, state = resolve(option, params) if name == FUNCTION.name else resolve(name, state)
    return entry.metric.from_state(entry, state, d)
