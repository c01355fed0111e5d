"""Sources that hold another's rows under other weights."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array
from ..blocks.block import Block
from .rows import MemoryRows, PerRow
from .source import Kept, Source


class _Reweighted(Source):
    def __init__(self, source: Source) -> None:
        super().__init__(source.d, source.center_type, source.names, source.n_jobs)
        self.is_resident = source.is_resident
        self.is_lazy = source.is_lazy
        self.is_weighted = True
        self.weight_unit = source.weight_unit
        self._source = source

    @property
    def n(self) -> int:
        return self._source.n

    def reduce(self, function: Callable[[Block], Any]) -> Any:
        return self._source.reduce(function)

    def map(self, function: Callable[[Block], Array], each: PerRow) -> Any:
        return self._source.map(function, each)


class Without(_Reweighted):
    """The rows of these `numbers` have weight 0. All rows keep their numbers."""

    def __init__(self, source: Source, numbers: Array) -> None:
        super().__init__(source)
        self._numbers = numbers

    def reduce(self, function: Callable[[Block], Any]) -> Any:
        return super().reduce(functools.partial(_run_without, self._numbers, function))

    def keep(self, open_block: Callable[[Block], MemoryRows]) -> Kept:
        return self._source.keep(functools.partial(_run_without, self._numbers, open_block))


def _run_without(numbers: Array, function: Callable[[Block], Any], block: Block) -> Any:
    places = numbers - block.offset
    places = places[(places >= 0) & (places < block.n)]
    if not len(places):
        return function(block)
    weights = np.array(block.row_weights())
    weights[places] = 0
    return function(type(block)(block.X, weights, block.n_jobs, offset=block.offset))


class Lifted(_Reweighted):
    """Once a block is open, each row's weight is multiplied by the factor of the nearest of some points."""

    def __init__(self, source: Source, points: Array, factors: Array) -> None:
        super().__init__(source)
        self._points = points
        self._factors = factors

    def keep(self, open_block: Callable[[Block], MemoryRows]) -> Kept:
        return self._source.keep(functools.partial(_open_lifted, self._points, self._factors, open_block))


def _open_lifted(
    points: Array, factors: Array, open_block: Callable[[Block], MemoryRows], block: Block
) -> MemoryRows:
    rows = open_block(block)
    if not rows.n:
        return rows
    nearest = rows.assigner.labels(points, False)
    lifted = rows.block.with_weights(rows.block.weights * factors[nearest])
    return MemoryRows(lifted, rows.metric, rows.blank_weight)
