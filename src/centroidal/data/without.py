"""A source with some of its rows left out."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array
from ..blocks.block import Block
from .rows import MemoryRows, PerRow
from .source import Kept, Source


class Without(Source):
    """The rows of these `numbers` have weight 0. All rows keep their numbers."""

    def __init__(self, source: Source, numbers: Array) -> None:
        super().__init__(source.d, source.center_type, source.names, source.n_jobs)
        self.is_resident = source.is_resident
        self.is_lazy = source.is_lazy
        self.is_weighted = True
        self.weight_unit = source.weight_unit
        self._source = source
        self._numbers = numbers

    @property
    def n(self) -> int:
        return self._source.n

    def reduce(self, function: Callable[[Block], Any]) -> Any:
        return self._source.reduce(functools.partial(_run_without, self._numbers, function))

    def map(self, function: Callable[[Block], Array], each: PerRow) -> Any:
        return self._source.map(function, each)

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
