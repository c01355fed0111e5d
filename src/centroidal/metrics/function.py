"""A user's own `distance(x, y)`, compiled where that is possible and worth it."""

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import njit

from ..arrays import Array, plain
from ..threads import spread
from .pairwise import PairError, Pairwise

_WORTH_COMPILING = 200_000  # calls, which in Python take about as long as compiling does
_TRIAL = 12  # rows and points on which the compiled function must agree with the plain one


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
    """The function gets two read-only float64 rows. One of these serves one fit or prediction."""

    name, pair_work = "function", 200.0

    def __init__(self, function: Callable[..., float], params: dict[str, Any], pairs: float = 0) -> None:
        self.function = functools.partial(function, **params) if params else function
        self._source = getattr(self.function, "py_func", self.function)
        self._may_compile = pairs >= _WORTH_COMPILING and isinstance(self._source, types.FunctionType)
        self._compiled: Any = None

    def for_job(self, pairs: float) -> "UserFunction":
        return UserFunction(self.function, {}, pairs)

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        X, points = (plain(np.ascontiguousarray(a, np.float64)) for a in (X, points))
        if self._may_compile and len(X) >= _TRIAL:
            self._may_compile = False
            self._compiled = self._try_compiling(X, points)
        if self._compiled is not None:
            out = np.empty((len(X), len(points)))
            try:
                spread(
                    lambda a, b: self._compiled(X[a:b], points, out[a:b]),
                    len(X),
                    out.size * (100 + 2 * X.shape[1]),
                    n_jobs,
                )
                if np.isfinite(out).all():
                    return out
            except Exception:  # the plain function has the last word, and the better message
                pass
        return _call_each(self.function, list(X), list(points))

    def _try_compiling(self, X: Array, points: Array) -> Any:
        rows = plain(X[:: len(X) // _TRIAL].copy())
        points = plain(np.concatenate([points[:_TRIAL], rows[:_TRIAL]]))
        out = np.empty((len(rows), len(points)))
        try:
            compiled = _compile(self._source)
            compiled(rows, points, out)
            expected = _call_each(self.function, list(rows), list(points))
        except Exception:  # Numba can fail in many ways, and none is the user's concern
            return None
        return (
            compiled if np.allclose(out, expected, rtol=1e-9, atol=1e-7 * np.abs(expected).mean()) else None
        )


class ObjectFunction(Pairwise):
    """A function of any two objects. A row is its own number in `objects`, in one column."""

    name, pair_work = "function", 5000.0

    def __init__(
        self, function: Callable[..., float], params: dict[str, Any], objects: Sequence[Any]
    ) -> None:
        self.function, self.objects = functools.partial(function, **params) if params else function, objects

    def measure(self, X: Array, points: Array, n_jobs: int | None) -> Array:
        rows, others = ([self.objects[int(i)] for i in a[:, 0]] for a in (X, points))
        return _call_each(self.function, rows, others)
