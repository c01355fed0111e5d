"""The distances of `scipy.spatial.distance`, by name."""

from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..threads import spread
from .metric import Entry, Training
from .pairwise import Pairwise

_COLUMN_WORK = 2  # cycles for each column of a pair
_POWER_WORK = 40  # and where each is raised to a power


class UnusableMetricError(ValueError):
    """SciPy does not know the name, or does not take the parameters. The message is SciPy's."""


class FromScipy(Pairwise):
    def __init__(self, entry: Entry, params: dict[str, Any]) -> None:
        super().__init__(entry)
        self.params = params

    @classmethod
    def learn(cls, entry: Entry, params: dict[str, Any], training: Training) -> Self:
        if entry.name == "seuclidean" and "V" not in params:  # SciPy would take it anew from each table
            variances = training.glimpse()[0].var(axis=0, ddof=1, dtype=np.float64)
            params = {"V": np.where(variances > 0, variances, 1)}
        return cls.from_state(entry, params, training.d)

    def state(self) -> dict[str, Any]:
        return self.params

    @classmethod
    def from_state(cls, entry: Entry, state: dict[str, Any], d: int) -> Self:
        metric = cls(entry, dict(state))
        try:
            metric.measure(np.ones((1, d)), np.ones((1, d)), 1)
        except (TypeError, ValueError) as error:
            raise UnusableMetricError(str(error).splitlines()[0]) from None
        return metric

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        from scipy.spatial.distance import cdist

        out = np.empty((len(X), len(points)))

        def job(start: int, stop: int) -> None:
            rows = X[start:stop].astype(np.float64, copy=False)
            out[start:stop] = cdist(rows, points, self.entry.name, **self.params)

        column_work = _POWER_WORK if "p" in self.params else _COLUMN_WORK
        spread(job, len(X), out.size * X.shape[1] * column_work, n_jobs)
        return out
