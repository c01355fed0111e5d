"""The source for rows that this process reads in turn, each block while the one before is worked on."""

import functools
import itertools
import mmap
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..arrays import Array, float_type
from ..blocks.block import Block
from ..blocks.dense import DenseBlock
from ..blocks.kinds import block_type
from ..threads import Task
from .gpu import Gpu
from .rows import MemoryRows, PerRow
from .source import Kept, Source, merge_all
from .stores import Store, spooled

CACHE_BYTES = 350e6  # for blocks and their scratch, from one pass to the next
_ANSWER_BYTES_A_ROW = 12  # a label and a cost


class FileSource(Source):
    """With a `gpu`, each block is sent there to be worked on, and the cache is there too."""

    def __init__(self, store: Store, sample_weight: Any, n_jobs: int | None, gpu: Gpu | None = None) -> None:
        super().__init__(store.d, float_type(store), store.names, n_jobs)
        self._store = store
        self._gpu = gpu
        self._spans = list(itertools.pairwise(store.cuts))
        self._weights = self._read_weights(sample_weight)

    @property
    def n(self) -> int:
        return self._store.n

    def reduce(self, function: Callable[[Block], Any]) -> Any:
        return merge_all(map(function, self._read(self._spans)))

    def map(self, function: Callable[[Block], Array], each: PerRow) -> Array:
        out: Array = np.empty((self.n, *each.shape), each.dtype)
        for block in self._read(self._spans):
            out[block.offset :][: block.n] = function(self._place(block))
        return out

    def keep(self, open_block: Callable[[Block], MemoryRows]) -> Kept:
        if self._store.is_slow:
            self._store = spooled(self._store)
        budget = self._gpu.room() if self._gpu else CACHE_BYTES
        kept: dict[int, MemoryRows] = {}  # by the first row

        def results(function: Callable[[MemoryRows], Any]) -> Iterator[Any]:
            unkept = self._read([span for span in self._spans if span[0] not in kept])
            room = budget
            for start, _ in self._spans:
                rows = kept.pop(start, None) or open_block(self._place(next(unkept)))
                yield function(rows)
                self._store.release()
                # Labels and costs save the most for their size, so every block keeps room for those.
                reserved = _ANSWER_BYTES_A_ROW * (self.n - start)
                if self._footprint(rows) > room - reserved:
                    rows.trim()
                size = self._footprint(rows)
                if size <= room:
                    kept[start] = rows
                    room -= size

        return lambda function: merge_all(results(function))

    def _read(self, spans: list[tuple[int, int]]) -> Iterator[Block]:
        reads = (Task(functools.partial(self._store.read, *span)) for span in spans)
        coming = next(reads, None)
        try:
            for start, stop in spans:
                assert coming is not None
                X = coming.result()
                coming = next(reads, None)
                weights = self._weights[start:stop] if self.is_weighted else self._weights
                yield DenseBlock(X, weights, self.n_jobs, offset=start)
                self._store.release()
        finally:
            if coming is not None:
                coming.cancel()  # the user may close the file as soon as the call is over

    def _place(self, block: Block) -> Block:
        if self._gpu is None:
            return block
        X = self._gpu.send(block.X)
        return block_type(X)(X, block.weights, block.n_jobs, offset=block.offset)

    def _footprint(self, rows: MemoryRows) -> int:
        """The bytes that keeping a block takes. The weights are held anyway, and a mapped file is free."""
        owners = {id(owner): owner for owner in map(_owner, rows.kept_arrays())}
        owners.pop(id(self._weights), None)
        return sum(getattr(owner, "nbytes", 0) for owner in owners.values())


def _owner(array: Any) -> Any:
    """The array or mapped file whose memory a view shows."""
    while isinstance(array, np.ndarray) and isinstance(array.base, np.ndarray | mmap.mmap):
        array = array.base
    return array
