"""The distances of `scipy.spatial.distance`, by name."""

import functools
from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..kernels.nearest import SMALLEST_TRUSTED
from ..slabs import slabs
from ..threads import spread
from .metric import Entry, Training
from .moments import covariance, survey_columns
from .pairwise import Pairwise

_COLUMN_WORK = 2  # cycles for each column of a pair
_POWER_WORK = 40  # and where each is raised to a power
_LARGEST_PLAIN_UNIT = 2.0**300  # of a column: its square is still an ordinary float


class UnusableMetricError(ValueError):
    """SciPy does not know the name, or does not take the parameters. The message is SciPy's."""


class FromScipy(Pairwise):
    def __init__(self, entry: Entry, params: dict[str, Any]) -> None:
        super().__init__(entry)
        self.params = params

    @classmethod
    def learn(cls, entry: Entry, params: dict[str, Any], training: Training) -> Self:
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


# SciPy's own arithmetic would overflow or underflow for these three, where their distances do not.


class Minkowski(FromScipy):
    """A pair whose powers may have left float64's range is measured again, at its own scale."""

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        table = super().measure(X, points, n_jobs)
        shortest = SMALLEST_TRUSTED ** (1 / max(1, self.params.get("p", 2)))
        rows, columns = np.divmod(np.flatnonzero((table < shortest) | (table == np.inf)), len(points))
        origin = np.zeros((1, X.shape[1]))
        for part in slabs(len(rows), X.shape[1]):
            gaps, exponents = _near_one(X[rows[part]] - points[columns[part]])
            with np.errstate(over="ignore"):
                lengths = np.ldexp(super().measure(gaps, origin, n_jobs), exponents)
            table[rows[part], columns[part]] = lengths[:, 0]
        return table


class Standardized(Minkowski):
    """Euclidean, in units of each column's deviation. Its parameter `V` holds the variances."""

    def __init__(self, entry: Entry, params: dict[str, Any]) -> None:
        self._state = params
        self._units = params.get("units")  # powers of two that the columns are divided by first
        super().__init__(entry, {name: value for name, value in params.items() if name != "units"})

    @classmethod
    def learn(cls, entry: Entry, params: dict[str, Any], training: Training) -> Self:
        if "V" in params:
            return super().learn(entry, params, training)
        origin, units, *_ = survey_columns(training)
        variances = covariance(training, functools.partial(_in_units, origin, units), of_pairs=False)
        is_constant = variances <= 0
        variances[is_constant] = units[is_constant] = 1
        is_ordinary = units.min() > 1 / _LARGEST_PLAIN_UNIT and units.max() < _LARGEST_PLAIN_UNIT
        learned = {"V": variances * units**2} if is_ordinary else {"V": variances, "units": units}
        return cls.from_state(entry, params | learned, training.d)

    def state(self) -> dict[str, Any]:
        return self._state

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        if self._units is None:
            return super().measure(X, points, n_jobs)
        return super().measure(X / self._units, points / self._units, n_jobs)


def _in_units(origin: Array, units: Array, X: Array, weights: Array) -> tuple[Array, Array]:
    return (X - origin) / units, weights


class Correlation(FromScipy):
    """The size of a row does not matter to it."""

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        return super().measure(_near_one(X)[0], _near_one(points)[0], n_jobs)


def _near_one(X: Array) -> tuple[Array, Array]:
    """Each row over a power of two near its largest value, and a column of those exponents."""
    X = X.astype(np.float64, copy=False)
    _, exponents = np.frexp(np.abs(X).max(axis=1, keepdims=True))
    return np.ldexp(X, -exponents), exponents
