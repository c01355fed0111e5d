"""Input to the online classes: rows as dicts, and batches as arrays or frames."""

import itertools
import math
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np

from ..arrays import Array, is_dask, is_sparse
from ..kernels.reach import LIMIT
from .cells import read_cell
from .dataframes import is_pandas
from .inputs import read_table, read_weights
from .stores import is_store

Row = Mapping[Any, Any]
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


def _too_large(name: Hashable, value: Any, place: str = "") -> ValueError:
    return ValueError(f"Feature {name!r} is {value!r}{place}. Values must be finite, and within {LIMIT:g}.")


def _number(name: Hashable, value: Any) -> float:
    try:
        number = read_cell(value)
    except TypeError:
        raise ValueError(f"Feature {name!r} is {value!r}, which is not a number.") from None
    if abs(number) > LIMIT:
        raise _too_large(name, value)
    return number


def read_row(x: Row) -> tuple[list[Hashable], Array]:
    """A dict as a batch of one row. A missing value becomes NaN."""
    if not hasattr(x, "items"):
        raise TypeError(f"A row must be a dict from feature to number, not {type(x).__name__}.")
    values = [v if type(v) is float and not abs(v) > LIMIT else _number(name, v) for name, v in x.items()]
    return list(x.keys()), np.array([values])


def read_weight(w: float) -> Array:
    try:
        is_valid = 0 <= w < math.inf
    except TypeError:  # text, None, or one of pandas's missing values
        raise TypeError(f"The weight w must be a number, not {w!r}.") from None
    if not is_valid:
        raise ValueError(f"The weight w must be finite and not negative, not {w!r}.")
    return np.array([w], np.float64)


def read_batch(X: Any, known: Features) -> tuple[list[Hashable], Array]:
    """A frame's features are its columns, and an array's are 0, 1, and so on.

    For a model with other names, an array of its width holds those features in order. So does a frame
    of its width, for a model that has only an array's features, unless the frame names one of those.
    """
    if is_sparse(X):
        raise ValueError("The online classes take sparse rows as dicts, one at a time, or as X.toarray().")
    if isinstance(X, str | os.PathLike) or is_dask(X) or (isinstance(X, list | tuple) and is_store(X)):
        raise ValueError(
            "The online classes take batches in memory. KMeans takes files and Dask collections."
        )
    table = read_table(X)
    values = table.values
    names = None if table.names is None else table.names.tolist()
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
    elif known.numbers.keys().isdisjoint(names) and list(known.numbers) == list(range(len(names))):
        names = list(known.numbers)
    values = np.ascontiguousarray(values, np.float64)
    if values.size and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > LIMIT:
        row, column = np.argwhere(np.abs(values) > LIMIT)[0].tolist()
        raise _too_large(names[column], float(values[row, column]), f" at row {row}")
    return names, values


def batch_weights(w: Any, n: int, name: str = "w") -> Array:
    return np.ones(n) if w is None else read_weights(w, n, name)


def like_batch(labels: Array, X: Any) -> Any:
    """A pandas frame or Series gets a Series with its index, as River gives. All else gets the array."""
    if is_pandas(X):
        from pandas import Series

        return Series(labels, index=X.index)
    return labels
