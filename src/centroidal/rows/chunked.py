"""Rows in many blocks, which are never all in this process's memory at once."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..metrics.metric import Metric
from . import steps
from .block import Block, same_centers
from .frame import BadValueError, Frame, check_values
from .opening import open_counted
from .rows import M, Rows


class Chunk(NamedTuple):
    """A run of the user's rows, as a clean array."""

    X: Any
    weights: Array
    offset: int

    @contextlib.contextmanager
    def locating(self, names: Array | None) -> Iterator[None]:
        """Word an error about these rows in the user's rows and columns."""
        try:
            yield
        except BadValueError:
            check_values(self.X, self.offset, names)
            raise
        except ValueError as error:
            if self.offset and "at row" in str(error):
                error.args = (f"{error} That counts from row {self.offset}.",)
            raise


class Opened(NamedTuple):
    block: Block | None  # None where no row counts
    blank_weight: float

    def census(self) -> steps.Each:
        block = self.block
        facts = block and (block.offset, block.n, block.row_weights().sum(), block.frame)
        return steps.Each([(self.blank_weight, facts)])


@dataclass
class Opener:
    metric: Metric
    n_jobs: int | None
    names: Array | None
    send: Callable[[Array], Any]  # to the device, if there is one
    frame: Frame | None = None  # until it is known, each block measures its own

    def __call__(self, chunk: Chunk) -> Opened:
        if not len(chunk.X):
            return Opened(None, 0.0)
        with chunk.locating(self.names):
            X = self.send(chunk.X)
            return Opened(*open_counted(X, chunk.weights, self.metric, self.n_jobs, self.frame, chunk.offset))


@dataclass
class _Call:
    """A step, with all that a block elsewhere needs to run it."""

    step: Callable[..., Any]
    args: tuple[Any, ...]
    frame: Frame
    renumbering: tuple[Array, Array] | None

    def __call__(self, opened: Opened) -> Any:
        if (block := opened.block) is None:
            return None
        block.frame = self.frame
        if self.renumbering:
            order, centers = self.renumbering
            if same_centers(centers[order.argsort()], block.last_centers):
                block.renumber(order, centers)
        return self.step(block, *self.args)


def merge_all(results: Iterable[Any]) -> Any:
    """In order, and passing over None."""
    merged = None
    for result in results:
        merged = result if merged is None else merged if result is None else merged.merge(result)
    return merged


Runner = Callable[[Callable[[Opened], Any]], Any]  # runs a function on every block, and merges


class Chunks(ABC):
    """Where the user's rows are, and who runs a function on each run of them."""

    n_jobs: int | None  # the threads for one chunk

    @abstractmethod
    def reduce(self, function: Callable[[Chunk], Any]) -> Any:
        """The merged results."""

    @abstractmethod
    def map(self, function: Callable[[Chunk], Array], dtype: type, shape: tuple[int, ...]) -> Any:
        """A value of that type and shape for each row."""

    @abstractmethod
    def open(self, opener: Opener) -> Runner:
        """Turn the chunks into blocks, and keep as many of those as is wise."""


class ChunkedRows(Rows):
    def __init__(self, chunks: Chunks, opener: Opener, n_jobs: int | None, center_type: type) -> None:
        self.metric, self.center_type, self._n_jobs = opener.metric, center_type, n_jobs
        self._run = chunks.open(opener)
        self._renumbering: tuple[Array, Array] | None = None
        census = self._run(Opened.census).items
        self.blank_weight = sum(weight for weight, _ in census)
        found = [facts for _, facts in census if facts]
        self.n = sum(facts[1] for facts in found)
        if found:
            offsets, _, totals, frames = zip(*found, strict=True)
            self.offsets, self.totals = np.array(offsets), np.array(totals)
            middle = np.sort([frame.shift for frame in frames], axis=0)[len(frames) // 2]
            self.frame = opener.frame = functools.reduce(Frame.merge, frames, Frame(middle, 0.0))
            self.d = len(middle)

    def reduce(self, step: Callable[..., M], *args: Any) -> M:
        call, self._renumbering = _Call(step, args, self.frame, self._renumbering), None
        result: M = self._run(call)
        return result

    def take(self, step: Callable[..., steps.Each], *args: Any) -> Block:
        first, *others = self.reduce(step, *args).items
        block: Block = first.join(others, self._n_jobs)
        return block

    def renumber(self, order: Array, centers: Array) -> None:
        self._renumbering = order, centers
