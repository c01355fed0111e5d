"""The seam between algorithms and data: steps run on blocks, and their results are merged."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from ..arrays import Array, float_type
from ..metrics.metric import Metric
from . import steps
from .block import Block
from .frame import Frame


class Mergeable(Protocol):
    def merge(self, other: Any) -> Self: ...


M = TypeVar("M", bound=Mergeable)


class Rows(ABC):
    """All the rows of a fit. A back end decides only who runs the blocks."""

    n: int
    d: int
    metric: Metric
    frame: Frame
    center_type: type  # float32 for rows of that type, and otherwise float64
    offsets: Array = np.zeros(1, np.intp)  # the first row of each block
    totals: Array = np.ones(1)  # and its share of the weight
    block: Block | None = None  # all the rows, where they are in memory
    stand_in: "Rows | None" = None  # or else a large sample of them, once one is drawn

    @abstractmethod
    def reduce(self, step: Callable[..., M], *args: Any) -> M:
        """Run `step(block, *args)` on every block, and merge the results in a fixed order."""

    def take(self, step: Callable[..., steps.Each], *args: Any) -> Block:
        """The rows that a step picks from the blocks, as one block in memory."""
        block: Block = self.reduce(step, *args).items[0]
        return block

    def widen(self, frame: Frame) -> None:
        """Before any step, make the frame cover other points too."""
        self.frame = self.frame.merge(frame)
        if self.block is not None:
            self.block.frame = self.frame

    @abstractmethod
    def renumber(self, order: Array, centers: Array) -> None:
        """A hint that `centers` are the last ones in a new order."""


class MemoryRows(Rows):
    """One block, whose kernels spread themselves over the threads."""

    block: Block

    def __init__(self, block: Block) -> None:
        self.block, self.n, self.d = block, block.n, block.d
        self.metric, self.frame = block.metric, block.frame
        self.center_type = float_type(block.X)

    def reduce(self, step: Callable[..., M], *args: Any) -> M:
        return step(self.block, *args)

    def renumber(self, order: Array, centers: Array) -> None:
        self.block.renumber(order, centers)
