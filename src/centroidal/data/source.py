"""A source: where the user's rows are, and who runs a function on each block of them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..arrays import Array, float_type, to_host
from ..blocks.block import UNWEIGHTED, Block, Storage
from ..blocks.kinds import block_type
from ..blocks.sampling import thinned
from ..blocks.values import check_values
from ..metrics.metric import Training
from .inputs import read_weights, weight_unit
from .rows import Each, MemoryRows, PerRow

_GLIMPSE_VALUES = 2**23  # that medians are read from, or that an `init` function is shown

# Runs a function on every kept block, and merges the results.
Kept = Callable[[Callable[[MemoryRows], Any]], Any]


def merge_all(results: Iterable[Any]) -> Any:
    """In order, and passing over None."""
    merged = None
    for result in results:
        if result is not None:
            merged = result if merged is None else merged.merge(result)
    return merged


class Source(ABC):
    """Its blocks hold the rows as the user gave them, but clean. It knows nothing of metrics or centers."""

    is_resident = False  # whether it is a single block, in this process's memory
    is_lazy = False  # whether `map` only promises its result

    def __init__(self, d: int, center_type: type, names: Array | None, n_jobs: int | None) -> None:
        self.d = d
        self.center_type = center_type  # in which the user gets centers and distances
        self.names = names
        self.n_jobs = n_jobs
        self.is_weighted = False
        self.weight_unit = 1.0  # the blocks' weights are the user's, divided by this

    @property
    @abstractmethod
    def n(self) -> int: ...

    @abstractmethod
    def reduce(self, function: Callable[[Block], Any]) -> Any:
        """The results for every block, merged in order."""

    @abstractmethod
    def map(self, function: Callable[[Block], Array], each: PerRow) -> Any:
        """The results for every block that has rows, end to end."""

    @abstractmethod
    def keep(self, open_block: Callable[[Block], MemoryRows]) -> Kept:
        """Open the blocks for many passes, and keep as many of them open as is wise."""

    def rough_count(self) -> float:
        """The rows that one process works on, without computing anything."""
        return self.n

    def array(self) -> Array | None:
        """All the rows, unchecked, if they are one dense array in this process's memory."""
        return None

    def glimpse(self) -> tuple[Any, Array]:
        """Rows on the host, with the user's weights: all of them, or an even selection."""
        share = _GLIMPSE_VALUES / (self.n * self.d)
        parts = self.reduce(functools.partial(_thin, share, self.names)).items
        X, weights = map(np.concatenate, zip(*parts, strict=True))
        return X, weights * self.weight_unit

    def training(self) -> Training:
        """What a metric may learn from."""

        def checked_glimpse() -> tuple[Array, Array]:
            X, weights = self.glimpse()
            check_values(X, 0, self.names)  # no block has checked them yet
            return X, weights

        return Training(
            d=self.d,
            glimpse=checked_glimpse,
            names=self.names,
            reduce=self.reduce,
            weight_unit=self.weight_unit,
            center_type=self.center_type,
            n_jobs=self.n_jobs,
        )

    def fetch(self, numbers: Array) -> Array:
        """Some rows, as the user gets centers."""
        wanted, places = np.unique(numbers, return_inverse=True)
        parts = self.reduce(functools.partial(_pick, wanted)).items
        return np.concatenate(parts, dtype=self.center_type)[places]

    def _read_weights(self, sample_weight: Any) -> Array:
        if sample_weight is None:
            return UNWEIGHTED
        weights = read_weights(sample_weight, self.n)
        self.is_weighted = True
        self.weight_unit = weight_unit(weights.max())
        weights /= self.weight_unit
        return weights


def _thin(share: float, names: Array | None, block: Block) -> Each:
    weights = block.row_weights()
    check_values(np.where(weights[:, None] > 0, block.X, 0), block.offset, names)
    rows, weights = thinned(weights, share)
    return Each([(block.X[rows], weights)])


def _pick(numbers: Array, block: Block) -> Each:
    rows = numbers - block.offset
    return Each([block.points(rows[(rows >= 0) & (rows < block.n)])])


class MemorySource(Source):
    """`X` is a clean array, a canonical CSR matrix, or a tensor on a GPU."""

    is_resident = True

    def __init__(self, X: Any, sample_weight: Any, n_jobs: int | None, names: Array | None = None) -> None:
        super().__init__(X.shape[1], float_type(X), names, n_jobs)
        self._n: int = X.shape[0]
        self._block = block_type(X)(X, self._read_weights(sample_weight), n_jobs)

    @property
    def n(self) -> int:
        return self._n

    def reduce(self, function: Callable[[Block], Any]) -> Any:
        return function(self._block)

    def map(self, function: Callable[[Block], Array], each: PerRow) -> Array:
        return function(self._block)

    def keep(self, open_block: Callable[[Block], MemoryRows]) -> Kept:
        rows = open_block(self._block)
        return lambda function: function(rows)

    def array(self) -> Array | None:
        return self._block.X if self._block.storage is Storage.DENSE else None

    def glimpse(self) -> tuple[Any, Array]:
        return to_host(self._block.X), self._block.weights * self.weight_unit
