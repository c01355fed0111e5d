"""A block: rows in memory, their weights, and a cache of what was last worked out for them."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays import Array
from ..metrics.metric import Metric
from .frame import Frame

UNWEIGHTED = np.ones(1)
_BLUR = 1e-4  # distances below this share of a row's size keep few of float32's digits


def group_rows(labels: Array, k: int) -> list[Array]:
    """The rows of each cluster, in order."""
    order = labels.astype(np.min_scalar_type(k)).argsort(kind="stable")  # small types get a radix sort
    return np.split(order, np.bincount(labels, minlength=k).cumsum()[:-1])


def same_centers(a: Array, b: Array | None) -> bool:
    """A worker gets a new copy of the centers with each step."""
    return a is b or (b is not None and a[-1].tobytes() == b[-1].tobytes() and np.array_equal(a, b))


class Sweep(NamedTuple):
    """What one pass of Lloyd's iteration finds."""

    centers: Array  # (k, d) the best center for each cluster; undefined for an empty one
    weights: Array  # (k,)
    cost: float  # about those centers; infinite where the pass does not find it
    old_cost: float = 0.0  # about the centers given, for a metric whose mean may not lower it

    def merge(self, other: "Sweep") -> "Sweep":
        weights = self.weights + other.weights
        share = np.divide(other.weights, weights, out=np.zeros_like(weights), where=weights > 0)
        base = np.where(self.weights[:, None] > 0, self.centers, other.centers)
        return Sweep(
            base + share[:, None] * (other.centers - base), weights, np.inf, self.old_cost + other.old_cost
        )


class Block(ABC):
    """Rows in the metric's own coordinates. Costs are in the units of `frame`.

    Centers are float64 arrays that nobody changes afterwards: the cache keeps no copy of them.
    """

    rough_type: type = np.float32  # what the search computes in
    numbers: Array | None = None  # the user's number for each row, where these are a selection

    def __init__(
        self,
        X: Any,
        weights: Array,
        metric: Metric,
        n_jobs: int | None,
        frame: Frame | None = None,
        offset: int = 0,
    ) -> None:
        self.X, self.weights, self.metric = X, weights, metric
        self.n_jobs, self.offset = n_jobs, offset
        self.n, self.d = X.shape
        self.frame = self._measure() if frame is None else frame
        self.forget()

    def forget(self) -> None:
        """Drop the cache."""
        self._centers: Array | None = None
        self._costs: Array | None = None
        self._rough_weights: Array | None = None

    def release(self) -> None:
        """Drop the cache, and the last labels with it."""
        self.forget()
        vars(self).pop("_labels", None)

    @property
    def last_centers(self) -> Array | None:
        """Those that the cache holds labels for."""
        return self._centers

    def trim(self) -> None:
        """Drop the part of the cache that only serves nearby centers."""
        kept = self._centers, self._costs
        self.forget()
        self._centers, self._costs = kept

    def __reduce__(self) -> tuple[Any, ...]:
        """The cache does not travel."""
        arguments = self.X, self.weights, self.metric, self.n_jobs, self.frame, self.offset
        return type(self), arguments, {"numbers": self.numbers}

    def __sizeof__(self) -> int:
        """Dask decides by this what to move and to spill."""
        return int(self.X.nbytes) + 32 * self.n

    def labels(self, centers: Array, repeated: bool = True) -> Array:
        """Each row's nearest center. `repeated` says that calls with nearby centers will follow."""
        if not same_centers(centers, self._centers):
            self._centers = self._costs = None
            self._labels = self._label(centers, repeated)
            self._centers = centers
        return self._labels

    def costs(self, centers: Array, repeated: bool = True) -> Array:
        """Each row's cost at its nearest center, unweighted."""
        labels = self.labels(centers, repeated)
        if self._costs is None:
            self._costs = self.costs_under(labels, centers)
        return self._costs

    def renumber(self, order: Array, centers: Array) -> None:  # noqa: B027
        """A hint that `centers` are the last ones in a new order. Ties may change sides."""

    @property
    def unit(self) -> float:
        """The distance that `fill_table` writes as 1."""
        return 1 / self.frame.scale if self.metric.is_flat else 1.0

    def fill_table(self, points: Array, power: int, start: int, stop: int, out: Array) -> Array:
        """Write a power of the distances from points to the rows `start:stop` to the left of `out`."""
        raise NotImplementedError

    def row_weights(self) -> Array:
        return self.weights if len(self.weights) == self.n else np.broadcast_to(self.weights, self.n)

    def rough_weights(self) -> Array:
        if self._rough_weights is None or self._rough_weights.dtype != self.rough_type:
            self._rough_weights = np.full(self.n, self.weights, self.rough_type)
        return self._rough_weights

    def subset(self, rows: Array, weights: Array) -> Self:
        block = type(self)(self.X[rows], weights, self.metric, self.n_jobs, self.frame)
        block.numbers = self.row_numbers(rows)
        if self.rough_type is np.float64:
            block.sharpen()
        return block

    def join(self, others: list[Self], n_jobs: int | None) -> Self:
        parts, weights = [self, *others], UNWEIGHTED
        if any(part.weights[:2].tolist() != [1] for part in parts):
            weights = np.concatenate([part.row_weights() for part in parts])
        block = type(self)(self._stack([part.X for part in parts]), weights, self.metric, n_jobs, self.frame)
        block.numbers = np.concatenate([part.row_numbers(np.arange(part.n)) for part in parts])
        return block

    def _stack(self, parts: list[Any]) -> Any:
        return np.concatenate(parts)

    def row_numbers(self, rows: Array) -> Array:
        """The user's numbers for some of these rows."""
        return rows + self.offset if self.numbers is None else self.numbers[rows]

    def like(self, points: Array) -> "Block":
        """Points as a block of the same metric and frame."""
        return type(self)(points, UNWEIGHTED, self.metric, self.n_jobs, self.frame)

    def on_host(self, most_values: float = np.inf) -> "Block":
        """These rows in the host's memory, if they are there already or are not too many to copy."""
        return self

    def for_search(self) -> "Block":
        """These rows in the form in which many small descents are quickest."""
        return self

    def sharpen(self) -> bool:
        """Make rough costs more precise. Say whether that was possible."""
        return False

    def sharpen_for(self, centers: Array, labels: Array, cost: float) -> bool:
        """Sharpen, if a `cost` found with these centers is too small for float32 to have seen."""
        sizes = (np.abs(self.frame.place(centers, np.float64)) ** self.metric.power).sum(axis=1)
        return cost < _BLUR**self.metric.power * (sizes[labels] * self.weights).sum() and self.sharpen()

    @abstractmethod
    def sweep_work(self, k: int) -> float:
        """Roughly the cycles that it takes to measure every row against k points."""

    @abstractmethod
    def _measure(self) -> Frame:
        """The rows' frame. Raises for a value that cannot be clustered."""

    @abstractmethod
    def _label(self, centers: Array, repeated: bool) -> Array: ...

    @abstractmethod
    def points(self, rows: Array) -> Array:
        """Some rows, as centers."""

    @abstractmethod
    def sweep(self, centers: Array) -> Sweep: ...

    @abstractmethod
    def costs_under(self, labels: Array, centers: Array) -> Array:
        """Each row's cost at the center that `labels` gives it, unweighted."""

    @abstractmethod
    def differs(self, labels: Array, centers: Array) -> Array:
        """Which rows are not equal to their centers. A difference may be too small to square."""

    @abstractmethod
    def rough_costs(self, points: Array) -> Array:
        """The (points, rows) table of costs, good enough to search with."""

    @abstractmethod
    def distances(self, points: Array) -> Array:
        """The (rows, points) table of distances, in the user's units."""

    def nearest(self, centers: Array) -> Array:
        """Roughly each row's few nearest centers, in order: (n, 2 or more)."""
        table, rows = self.rough_costs(centers), np.arange(self.n)
        first = table.argmin(axis=0)
        table[first, rows] = np.inf
        return np.column_stack([first, table.argmin(axis=0)]).astype(np.int32)
