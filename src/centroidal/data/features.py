"""Input to the online classes: rows as dicts, and batches as arrays or frames."""

import itertools
import math
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np

from ..arrays import Array, is_dask, is_sparse, to_host
from ..kernels.reach import LIMIT
from .inputs import dataframe_values, read_weights

Row = Mapping[Any, Any]
LARGEST_WEIGHT = 1e308  # that the quick way takes: below this, even an integer is a finite float
_MOST_PACKED = 4096  # rows with more features than this are seldom whole


class Features:
    """Numbers the features in the order that they were first learned."""

    def __init__(self, names: Iterable[Hashable] = ()) -> None:
        self.numbers: dict[Hashable, int] = {}
        self.whole = -1  # the length of a row that `get` and `pack` can read, if they are ready
        self.get: Callable[[Row], tuple[Any, ...]]
        self.pack: Callable[..., bytes]
        self.add(names)

    def add(self, names: Iterable[Hashable]) -> None:
        for name in names:
            self.numbers[name] = len(self.numbers)
        self.whole = -1

    def expect(self, count: int) -> None:
        """Make the quick reader ready, if a row of `count` features is a whole one."""
        if self.whole < 0 and 0 < count == len(self.numbers) <= _MOST_PACKED:
            names = list(self.numbers)
            self.get = itemgetter(*names) if count > 1 else lambda x: (x[names[0]],)
            self.pack = Struct(f"{count}d").pack
            self.whole = count

    def select(self, names: list[Hashable], X: Array) -> tuple[Array, Array]:
        """The columns of `X` that are known features, and their numbers."""
        numbers = np.array([self.numbers.get(name, -1) for name in names], np.intp)
        if -1 not in numbers.tolist():
            return X, numbers
        known = numbers >= 0
        return X.compress(known, axis=1), numbers[known]

    def stretches(
        self, names: list[Hashable], X: Array, weights: Array
    ) -> Iterator[tuple[list[Hashable], slice]]:
        """Cut the rows wherever one brings new features. Gives those, and the rows up to the next."""
        arrivals: dict[int, list[Hashable]] = {0: []}
        for column, name in enumerate(names):
            if name in self.numbers or not len(X):
                continue
            if not math.isnan(X[0, column]) and weights[0] > 0:  # the usual case needs no scan
                arrivals[0].append(name)
                continue
            present = ~np.isnan(X[:, column]) & (weights > 0)
            if present.any():
                arrivals.setdefault(int(present.argmax()), []).append(name)
        cuts = [*sorted(arrivals), len(X)]
        return ((arrivals[start], slice(start, stop)) for start, stop in itertools.pairwise(cuts))


def _number(name: Hashable, value: Any, place: str = "") -> float:
    try:
        if isinstance(value, str | bytes):
            raise TypeError
        number = math.nan if value is None else float(value)
    except (TypeError, OverflowError):
        raise ValueError(f"Feature {name!r} is {value!r}{place}, which is not a number.") from None
    if abs(number) > LIMIT:
        raise ValueError(
            f"Feature {name!r} is {value!r}{place}. Values must be finite, and within {LIMIT:g}."
        )
    return number


def read_row(x: Row) -> tuple[list[Hashable], Array]:
    """A dict as a batch of one row. None becomes NaN."""
    if not hasattr(x, "items"):
        raise TypeError(f"A row must be a dict from feature to number, not {type(x).__name__}.")
    values = [v if type(v) is float and not abs(v) > LIMIT else _number(name, v) for name, v in x.items()]
    return list(x.keys()), np.array([values])


def read_weight(w: float) -> Array:
    if not 0 <= w < math.inf:
        raise ValueError(f"The weight w must be finite and not negative, not {w!r}.")
    return np.array([w], np.float64)


def read_batch(X: Any, known: Features) -> tuple[list[Hashable], Array]:
    """A frame's features are its columns, and an array's are 0, 1, and so on.

    For a model with other names, an array of its width holds those features in order.
    """
    if is_sparse(X):
        raise ValueError("The online classes take sparse rows as dicts, one at a time, or as X.toarray().")
    if isinstance(X, str | os.PathLike) or is_dask(X):
        raise ValueError(
            "The online classes take batches in memory. KMeans takes files and Dask collections."
        )
    names = list(X.columns) if hasattr(X, "columns") else None
    values = np.asarray(to_host(X) if names is None else dataframe_values(X))
    if values.ndim != 2:
        if values.size:
            raise ValueError(f"A batch must have 2 dimensions, rows and features, not shape {values.shape}.")
        values = values.reshape(0, 0)
    if names is None:
        names = list(range(values.shape[1]))
        if values.size and not all(type(name) is int for name in known.numbers):
            if len(known.numbers) != len(names):
                raise ValueError(
                    f"The array has {len(names)} columns, "
                    f"but the model has {len(known.numbers)} named features."
                )
            names = list(known.numbers)
    elif len(set(names)) < len(names):
        raise ValueError("The frame has two columns of the same name.")
    if values.dtype.kind in "biuf":
        values = np.ascontiguousarray(values, np.float64)
        if not values.size or not max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > LIMIT:
            return names, values
    cells = np.array(X, object) if values.dtype.kind in "SU" else values
    rows = [
        [_number(name, v, f" at row {i}") for name, v in zip(names, row, strict=True)]
        for i, row in enumerate(cells.tolist())
    ]
    return names, np.array(rows).reshape(values.shape)


def batch_weights(w: Any, n: int, name: str = "w") -> Array:
    return np.ones(n) if w is None else read_weights(w, n, name)


def like_batch(labels: Array, X: Any) -> Any:
    """A pandas frame gets a Series with its index, as River gives. All else gets the array."""
    if hasattr(X, "iloc"):
        from pandas import Series

        return Series(labels, index=X.index)
    return labels
