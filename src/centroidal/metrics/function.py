"""A user's own `distance(x, y)`, compiled where that is possible and worth it."""

import types
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numba import njit

from ..arrays import Array, plain
from ..assign.pairwise import PairError
from ..blocks.sampling import evenly_spread
from ..threads import spread
from .metric import Entry, Training
from .pairwise import Pairwise

_WORTH_COMPILING = 200_000  # calls, which in Python take about as long as compiling does
_TRIAL = 12  # rows and points on which the compiled function must agree with the plain one
# They may sum in another order, which matters most where a distance is the root of a cancelled sum.
_AGREEMENT = 1e-9
_AGREEMENT_NEAR_ZERO = 1e-7  # of the median distance


def _call_each(function: Callable[..., float], rows: Sequence[Any], points: Sequence[Any]) -> Array:
    out = np.empty((len(rows), len(points)))
    for i, x in enumerate(rows):
        line = out[i]
        for j, point in enumerate(points):
            try:
                line[j] = function(x, point)
            except Exception as error:
                raise PairError(i, j, error) from None
    return out


def _compile(function: Any) -> Any:
    """Compiled afresh, since Numba freezes the globals that a function reads."""
    distance = njit(boundscheck=True, nogil=True)(function)

    @njit(nogil=True, no_cfunc_wrapper=True)
    def fill(X: Array, points: Array, out: Array) -> None:
        for i in range(len(X)):
            x = X[i]
            for j in range(len(points)):
                out[i, j] = distance(x, points[j])

    return fill


class UserFunction(Pairwise):
    """The function gets two read-only float64 rows. One of these serves a job of so many `pairs`."""

    pair_work = 200.0

    def __init__(self, entry: Entry, function: Callable[..., float], pairs: float = 0) -> None:
        super().__init__(entry)
        self.function = function
        self._source = getattr(function, "py_func", function)  # the user may have compiled it
        self._may_compile = pairs >= _WORTH_COMPILING and isinstance(self._source, types.FunctionType)
        self._compiled: Any = None

    @classmethod
    def learn(cls, entry: Entry, params: dict[str, Any], training: Training) -> Self:
        return cls(entry, **params)

    @classmethod
    def from_state(cls, entry: Entry, state: dict[str, Any], d: int) -> Self:
        return cls(entry, **state)

    def for_job(self, pairs: float) -> UserFunction:
        return UserFunction(self.entry, self.function, pairs)

    def for_model(self) -> UserFunction:
        return self.for_job(0)

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        X = plain(np.ascontiguousarray(X, np.float64))
        points = plain(np.ascontiguousarray(points, np.float64))
        if self._may_compile and len(X) >= _TRIAL:
            self._may_compile = False
            self._compiled = self._try_compiling(X, points)
        table = None if self._compiled is None else self._try_compiled(X, points, n_jobs)
        return _call_each(self.function, list(X), list(points)) if table is None else table

    def _try_compiled(self, X: Array, points: Array, n_jobs: int | None) -> Array | None:
        """None on any failure: the plain function has the last word, and the better message."""
        out = np.empty((len(X), len(points)))

        def job(start: int, stop: int) -> None:
            self._compiled(X[start:stop], points, out[start:stop])

        try:
            spread(job, len(X), out.size * (100 + 2 * X.shape[1]), n_jobs)
        except Exception:
            return None
        return out if np.isfinite(out).all() else None

    def _try_compiling(self, X: Array, points: Array) -> Any:
        rows = plain(evenly_spread(X, 2 * _TRIAL).copy())
        points = plain(np.concatenate([points[:_TRIAL], rows[:_TRIAL]]))
        out = np.empty((len(rows), len(points)))
        try:
            compiled = _compile(self._source)
            compiled(rows, points, out)
            expected = _call_each(self.function, list(rows), list(points))
        except Exception:  # Numba can fail in many ways, and none is the user's concern
            return None
        near_zero = _AGREEMENT_NEAR_ZERO * np.quantile(np.nan_to_num(np.abs(expected)), 0.5, method="higher")
        return compiled if np.allclose(out, expected, _AGREEMENT, near_zero) else None


class ObjectFunction(Pairwise):
    """A function of any two objects. A row is its own number in `objects`, in one column."""

    pair_work = 5000.0

    def __init__(self, entry: Entry, function: Callable[..., float], objects: Sequence[Any] = ()) -> None:
        super().__init__(entry)
        self.function = function
        self.objects = objects

    def for_model(self) -> ObjectFunction:
        return ObjectFunction(self.entry, self.function)

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        return _call_each(self.function, self._look_up(X), self._look_up(points))

    def _look_up(self, rows: Array) -> list[Any]:
        return [self.objects[int(number)] for number in rows[:, 0]]
