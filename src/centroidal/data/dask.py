"""The source for a Dask array, whose chunks are worked on where they are."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler

from ..arrays import Array, float_type, is_dask, is_sparse, native_type
from ..blocks.block import UNWEIGHTED, Block
from ..blocks.dense import DenseBlock
from ..slabs import runs
from .files import CACHE_BYTES
from .inputs import check_weights, read_rows, read_table, weight_unit
from .rows import MemoryRows, PerRow
from .source import Kept, Source, merge_all

_FAN_IN = 32  # results merged by one task, or by the client
_GUESSED_ROWS = 10_000  # in a chunk of unknown size
_LOCAL_BYTES = 4 * CACHE_BYTES  # of rows as float64, that a scheduler which cannot spill may keep
_JOBS_A_BLOCK = 1  # the scheduler runs a task on each of its threads


def dask_source(X: Any, sample_weight: Any, n_jobs: int | None) -> Source:
    if isinstance(X, da.Array):
        _check_shape(X)
        X = X.rechunk({1: -1})
        source = DaskSource(list(X.to_delayed().ravel()), list(X.chunks[0]), X, None, n_jobs)
        source.weigh(sample_weight)
        return source
    if not hasattr(X, "index"):
        raise ValueError(f"X must be a Dask array or frame, not a {type(X).__name__}.")
    from .dask_frames import frame_source  # imports pandas

    return frame_source(X, sample_weight, n_jobs)


class DaskSource(Source):
    """Nothing is computed until a fit or a score needs it."""

    is_lazy = True

    def __init__(
        self, chunks: list[Any], sizes: list[Any], example: Any, names: Array | None, n_jobs: int | None
    ) -> None:
        """`chunks` are delayed, and like the array `example` in width and type. An unknown size is NaN."""
        dtype = native_type(example.dtype)
        super().__init__(example.shape[1], float_type(np.empty(0, dtype)), names, n_jobs)
        self._sizes = sizes
        self._clean = functools.partial(_clean, self.d, dtype)
        self._chunks = list(map(_task(self._clean), chunks))
        self._counted = self._chunks  # or what a cluster kept of them when they were counted
        self._unweighted = [UNWEIGHTED] * len(chunks)
        self._weights = self._unweighted

    def weigh(self, weights: Any) -> None:
        """Take the user's weights, if any, however they are cut."""
        if weights is not None:
            self._scale_weights(self._cut_weights(weights))

    def weigh_chunks(self, parts: list[Any]) -> None:
        """Take delayed weights, a part for each chunk, that are computed along with it."""
        if _is_on_a_cluster():
            self._counted, parts = dask.persist(self._chunks, parts)
        self._scale_weights(parts)

    @property
    def n(self) -> int:
        if np.isnan(self._sizes).any():
            if _is_on_a_cluster():
                self._counted = list(dask.persist(*self._counted))
            self._sizes = list(dask.compute(*map(dask.delayed(len), self._counted)))
        return int(sum(self._sizes))

    def rough_count(self) -> float:
        return float(np.nan_to_num(max(self._sizes), nan=_GUESSED_ROWS))

    def reduce(self, function: Callable[[Block], Any]) -> Any:
        return _reduce(self._blocks(self._counted, self._weights), function)

    def map(self, function: Callable[[Block], Array], each: PerRow) -> Any:
        run = _task(_mapper(function, each))
        blocks = self._blocks(self._chunks, self._unweighted)
        arrays = [
            da.from_delayed(run(block), (size, *each.shape), meta=_no_values(each))
            for block, size in zip(blocks, self._sizes, strict=True)
        ]
        return _end_to_end(arrays)

    def chunk_mapper(self, function: Callable[[Block], Array], each: PerRow) -> Callable[[Any], Array]:
        """What `map` does, as a function of one of the user's chunks."""
        return functools.partial(_map_chunk, _mapper(function, each), self._clean)

    def keep(self, open_block: Callable[[Block], MemoryRows]) -> Kept:
        """A cluster keeps the blocks, and spills them if it must."""
        has_room = _is_on_a_cluster() or 8 * self.n * self.d < _LOCAL_BYTES
        opened = list(map(_task(open_block), self._blocks(self._counted, self._weights)))
        self._counted = self._chunks
        return functools.partial(_reduce, list(dask.persist(*opened)) if has_room else opened)

    def _blocks(self, chunks: list[Any], weights: list[Any]) -> list[Any]:
        """Where the sizes are unknown, a block's rows count from 0."""
        offsets = np.nan_to_num(np.cumsum([0, *self._sizes[:-1]])).astype(int).tolist()
        return list(map(dask.delayed(_make_block), chunks, weights, offsets, strict=True))

    def _cut_weights(self, weights: Any) -> list[Any]:
        """Cut weights as the rows are cut."""
        n = self.n
        if hasattr(weights, "to_dask_array") and weights.ndim == 1:  # that method miscounts joined partitions
            parts = map(dask.delayed(_as_weights), weights.to_delayed())
            weights = _end_to_end([da.from_delayed(part, (np.nan,), np.float64) for part in parts])
        elif hasattr(weights, "to_dask_array"):
            raise ValueError("sample_weight is a frame. Give one of its columns.")
        weights = da.asarray(weights if is_dask(weights) else _as_weights(weights))
        if np.isnan(weights.size):
            weights = weights.copy().compute_chunk_sizes()
        if weights.shape not in ((), (n,)):
            raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n} rows.")
        return list(da.broadcast_to(weights, (n,)).rechunk((tuple(self._sizes),)).to_delayed())

    def _scale_weights(self, parts: list[Any]) -> None:
        """Check each chunk's weights, and divide them by a unit that suits the largest."""
        if not self.n:
            raise ValueError("X has no rows.")
        offsets = itertools.accumulate(self._sizes[:-1], initial=0)
        arrays = map(dask.delayed(_as_weights), parts)
        checked = list(map(dask.delayed(check_weights), arrays, offsets, strict=True))
        self.is_weighted = True
        self.weight_unit = weight_unit(max(dask.compute(*(part.max(initial=0) for part in checked))))
        self._weights = [part / self.weight_unit for part in checked]


class _Opaque:
    """Dask looks inside tuples and data classes for keys and collections, but not inside this."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.__name__ = "centroidal"

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)


def _task(function: Callable[..., Any]) -> Any:
    return dask.delayed(_Opaque(function))


def _is_on_a_cluster() -> bool:
    return hasattr(getattr(get_scheduler(), "__self__", None), "scheduler_info")


def _reduce(parts: list[Any], function: Callable[[Any], Any]) -> Any:
    results = list(map(_task(function), parts))
    while len(results) > _FAN_IN:
        results = [dask.delayed(merge_all)(results[run]) for run in runs(0, len(results), _FAN_IN)]
    return merge_all(dask.compute(*results, optimize_graph=False))


def _end_to_end(arrays: list[Any]) -> Any:
    return da.concatenate(arrays, allow_unknown_chunksizes=True)


def _snapshot(value: Any) -> Any:
    """A function with its own copies of the arrays that are bound to it, as the user may edit the centers."""
    if isinstance(value, functools.partial):
        return functools.partial(value.func, *map(_snapshot, value.args), **value.keywords)
    if type(value) is tuple:
        return tuple(map(_snapshot, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def _check_shape(X: Any) -> None:
    if X.ndim != 2 or X.dtype.kind not in "biuf" or not X.shape[1] > 0:
        raise ValueError(
            f"Expected a 2D array of numbers with a known width, but got {X.dtype} of shape {X.shape}."
        )


def _clean(d: int, dtype: np.dtype, chunk: Any) -> Array:
    if is_sparse(chunk):
        raise ValueError("The chunks of a Dask array must be dense. Sparse rows work in memory.")
    if not len(chunk):
        return np.empty((0, d), dtype)
    rows: Array = read_rows(chunk)
    if rows.shape[1] != d:
        raise ValueError(
            f"A chunk's rows have {rows.shape[1]} values, where {d} were expected. "
            "The vectors of a column must be equally long."
        )
    if dtype.kind != "f" and rows.dtype != dtype:  # pandas reads integers as floats where one is missing
        return rows.astype(np.float64, copy=False)
    return rows.astype(dtype, copy=False)


def _as_weights(part: Any) -> Array:
    return np.asarray(read_table(part, "sample_weight").values, np.float64)


def _make_block(X: Array, weights: Array, offset: int) -> Block:
    return DenseBlock(X, weights, _JOBS_A_BLOCK, offset=offset)


def _no_values(each: PerRow) -> Array:
    return np.empty((0, *each.shape), each.dtype)


def _mapper(function: Callable[[Block], Array], each: PerRow) -> Callable[[Block], Array]:
    return functools.partial(_unless_empty, _snapshot(function), _no_values(each))


def _unless_empty(function: Callable[[Block], Array], empty: Array, block: Block) -> Array:
    return function(block) if block.n else empty


def _map_chunk(function: Callable[[Block], Array], clean: Callable[[Any], Array], chunk: Any) -> Array:
    return function(_make_block(clean(chunk), UNWEIGHTED, 0))
