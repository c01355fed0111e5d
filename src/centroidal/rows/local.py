"""Chunks that this process reads in turn, each while the one before is worked on."""

import itertools
import mmap
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, is_tensor
from .chunked import Chunk, Chunks, Opened, Opener, Runner, merge_all

CACHE_BYTES = 350e6  # for blocks and their scratch, from one pass to the next


class Source(NamedTuple):
    """Rows that can be read a run at a time."""

    read: Callable[[int, int], Array]  # a clean array of the rows between two cuts
    cuts: list[int]  # from 0 to the number of rows
    d: int
    dtype: np.dtype
    is_slow: bool  # whether reading decodes or converts
    names: Array | None = None


def _spooled(source: Source) -> Source:
    """Keep what has been decoded in a private temporary file, if that takes under half the room."""
    shape, row_bytes = (source.cuts[-1], source.d), source.d * source.dtype.itemsize
    try:
        if 2 * shape[0] * row_bytes > shutil.disk_usage(tempfile.gettempdir()).free:
            return source
        file = tempfile.TemporaryFile(prefix="centroidal-")  # noqa: SIM115
    except OSError:  # nowhere to write
        return source
    file.truncate(shape[0] * row_bytes)
    rows, done = np.asarray(np.memmap(file, source.dtype, "r", shape=shape)), set()

    def read(start: int, stop: int) -> Array:
        if start not in done:
            file.seek(start * row_bytes)
            file.write(source.read(start, stop).data)
            file.flush()
            done.add(start)
        return rows[start:stop]

    weakref.finalize(read, file.close)
    return source._replace(read=read, is_slow=False)


def _footprint(thing: Any, seen: set[int]) -> int:
    """The bytes of the arrays that something holds, but for those mapped from a file."""
    while isinstance(thing, np.ndarray) and isinstance(thing.base, np.ndarray | mmap.mmap):
        thing = thing.base
    if id(thing) in seen:
        return 0
    seen.add(id(thing))
    if isinstance(thing, np.ndarray) or is_tensor(thing):
        return int(thing.nbytes)
    is_ours = type(thing).__module__.startswith(__package__)
    parts = thing if isinstance(thing, tuple) else vars(thing).values() if is_ours else ()
    return sum(_footprint(part, seen) for part in parts)


class LocalChunks(Chunks):
    def __init__(self, source: Source, weights: Array, n_jobs: int | None, budget: float = 0) -> None:
        self._source, self._weights, self.n_jobs = source, weights, n_jobs
        self._budget = budget or CACHE_BYTES
        self._spans = list(itertools.pairwise(source.cuts))

    def _read(self, spans: list[tuple[int, int]]) -> Iterator[Chunk]:
        read, weights = self._source.read, self._weights
        with ThreadPoolExecutor(1, "centroidal-reader") as reader:
            pending = (reader.submit(read, *span) for span in spans)
            coming = next(pending, None)
            for start, stop in spans:
                assert coming is not None
                X, coming = coming.result(), next(pending, None)
                yield Chunk(X, weights[start:stop] if len(weights) > 1 else weights, start)

    def reduce(self, function: Callable[[Chunk], Any]) -> Any:
        return merge_all(map(function, self._read(self._spans)))

    def map(self, function: Callable[[Chunk], Array], dtype: type, shape: tuple[int, ...]) -> Array:
        out: Array = np.empty((self._source.cuts[-1], *shape), dtype)
        for chunk in self._read(self._spans):
            out[chunk.offset :][: len(chunk.X)] = function(chunk)
        return out

    def open(self, opener: Opener) -> Runner:
        self._source = _spooled(self._source) if self._source.is_slow else self._source
        kept: dict[int, Opened] = {}

        def results(function: Callable[[Opened], Any]) -> Iterator[Any]:
            fresh, room = self._read([span for span in self._spans if span[0] not in kept]), self._budget
            for start, _ in self._spans:
                opened = kept.pop(start, None) or opener(next(fresh))
                yield function(opened)
                # Labels and costs save the most for their size, so every block keeps room for those.
                spare = room - 12 * (self._source.cuts[-1] - start)
                if opened.block and _footprint(opened, {id(self._weights)}) > spare:
                    opened.block.trim()
                if (size := _footprint(opened, {id(self._weights)})) <= room:
                    kept[start], room = opened, room - size

        return lambda function: merge_all(results(function))
