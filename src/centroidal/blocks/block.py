"""A block: some rows in one array, with their weights and their numbers."""

from abc import ABC, abstractmethod
from enum import Enum
from typing import Any, ClassVar, Self

import numpy as np

from ..arrays import Array
from .frame import Frame

UNWEIGHTED = np.ones(1)  # a single weight stands for every row


class Storage(Enum):
    DENSE = "dense"
    SPARSE = "sparse"
    GPU = "gpu"


class Block(ABC):
    """A subclass knows one way of storing rows.

    The user's numbers for the rows count from `offset`, unless the rows are a selection: then
    `numbers` lists them. `n_jobs` is the threads that work on this block may use.
    """

    storage: ClassVar[Storage]

    def __init__(
        self,
        X: Any,
        weights: Array = UNWEIGHTED,
        n_jobs: int | None = 1,
        frame: Frame | None = None,
        offset: int = 0,
        numbers: Array | None = None,
    ) -> None:
        self.X = X
        self.n, self.d = X.shape
        self.weights = weights
        self.n_jobs = n_jobs
        self.known_frame = frame
        self.offset = offset
        self.numbers = numbers

    @property
    def frame(self) -> Frame:
        return self.known_frame or self.measure()

    def measure(self) -> Frame:
        """Find the frame, if it is not known. That takes a pass, which raises for a bad value."""
        if self.known_frame is None:
            self.known_frame = self._find_frame()
        return self.known_frame

    def in_frame(self, frame: Frame) -> Self:
        """The same rows, in a frame that covers other points too."""
        return type(self)(self.X, self.weights, self.n_jobs, frame, self.offset, self.numbers)

    def with_weights(self, weights: Array) -> Self:
        return type(self)(self.X, weights, self.n_jobs, self.known_frame, self.offset, self.numbers)

    @property
    def is_weighted(self) -> bool:
        """Whether each row has a weight of its own."""
        return len(self.weights) > 1

    @property
    def row_values(self) -> float:
        """The values that are stored for a row, on average."""
        return float(self.d)

    def row_weights(self, rows: Array | slice = slice(None)) -> Array:
        """One weight for each of some rows."""
        if len(self.weights) == self.n:
            return self.weights[rows]
        return np.broadcast_to(self.weights, self.n)[rows]

    def total_weight(self) -> float:
        return float(self.weights.sum() if self.is_weighted else self.weights.sum() * self.n)

    def row_numbers(self, rows: Array) -> Array:
        """The user's numbers for some of these rows."""
        return rows + self.offset if self.numbers is None else self.numbers[rows]

    def subset(self, rows: Array, weights: Array) -> Self:
        return type(self)(self.X[rows], weights, self.n_jobs, self.frame, numbers=self.row_numbers(rows))

    def join(self, others: list[Self], n_jobs: int | None) -> Self:
        """These rows and then the others', which share their frame."""
        parts = [self, *others]
        weights = UNWEIGHTED
        if any(part.is_weighted or part.weights[0] != 1 for part in parts):
            weights = np.concatenate([part.row_weights() for part in parts])
        X = self._stack([part.X for part in parts])
        numbers = np.concatenate([part.row_numbers(np.arange(part.n)) for part in parts])
        return type(self)(X, weights, n_jobs, self.frame, numbers=numbers)

    def like(self, points: Array) -> Self:
        """Points, such as centers, as a block of the same storage and frame."""
        return type(self)(self._store(points), UNWEIGHTED, self.n_jobs, self.frame)

    def on_host(self, most_values: float = np.inf) -> Block:
        """These rows in the host's memory, if they are there already or are not too many to copy."""
        return self

    def for_search(self) -> Block:
        """These rows in the storage in which many small descents are quickest."""
        return self

    def kept_arrays(self) -> list[Any]:
        """The arrays that count toward its memory."""
        return [self.X, self.weights, self.numbers]

    def __sizeof__(self) -> int:
        """Dask decides by this what to move and to spill."""
        return sum(getattr(array, "nbytes", 0) for array in self.kept_arrays())

    @abstractmethod
    def dense(self) -> Array | None:
        """All the rows as an array on the host, or None if they would swell in one."""

    @abstractmethod
    def points(self, rows: Array) -> Array:
        """Some rows as centers: dense, float64 and on the host."""

    @abstractmethod
    def differs(self, labels: Array, centers: Array) -> Array:
        """Which rows are not equal to their centers. A difference may be too small to square."""

    @abstractmethod
    def _find_frame(self) -> Frame: ...

    @abstractmethod
    def _store(self, points: Array) -> Any:
        """Dense points, in this storage."""

    @abstractmethod
    def _stack(self, arrays: list[Any]) -> Any: ...
