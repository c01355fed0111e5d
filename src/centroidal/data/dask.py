"""The source for a Dask collection, whose chunks are worked on where they are."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler

from ..arrays import Array, float_type, is_sparse
from ..blocks.block import UNWEIGHTED, Block
from ..blocks.dense import DenseBlock
from ..slabs import runs
from .files import CACHE_BYTES
from .inputs import check_weights, column_names, dataframe_values, native_type, read_rows, weight_unit
from .rows import MemoryRows, PerRow
from .source import Kept, Source, merge_all

_FAN_IN = 32  # results merged by one task, or by the client
_GUESSED_ROWS = 10_000  # in a chunk of unknown size
_LOCAL_BYTES = 4 * CACHE_BYTES  # of rows as float64, that a scheduler which cannot spill may keep
_JOBS_A_BLOCK = 1  # the scheduler runs a task on each of its threads


class DaskSource(Source):
    """Nothing is computed until a fit or a score needs it."""

    is_lazy = True

    def __init__(self, X: Any, sample_weight: Any, n_jobs: int | None) -> None:
        meta = dataframe_values(X._meta_nonempty) if hasattr(X, "columns") else X
        if meta.ndim != 2 or meta.dtype.kind not in "biuf" or not meta.shape[1] > 0:
            raise ValueError(
                "Expected a 2D array of numbers with a known width, "
                f"but got {meta.dtype} of shape {meta.shape}."
            )
        dtype = native_type(meta.dtype)
        super().__init__(meta.shape[1], float_type(np.empty(0, dtype)), column_names(X), n_jobs)
        if isinstance(X, da.Array):
            X = X.rechunk({1: -1})
            chunks = list(X.to_delayed().ravel())
            self._sizes = list(X.chunks[0])
        else:
            chunks = X.to_delayed()
            self._sizes = [np.nan] * X.npartitions
        clean = _task(functools.partial(_clean, dtype))
        self._chunks = [clean(chunk) for chunk in chunks]
        self._counted = self._chunks  # or what a cluster kept of them when they were counted
        self._unweighted = [UNWEIGHTED] * len(chunks)
        self._weights = self._unweighted if sample_weight is None else self._cut_weights(sample_weight)

    @property
    def n(self) -> int:
        if np.isnan(self._sizes).any():
            if _is_on_a_cluster():
                self._counted = list(dask.persist(*self._chunks))
            self._sizes = list(dask.compute(*map(dask.delayed(len), self._counted)))
        return int(sum(self._sizes))

    def rough_count(self) -> float:
        return float(np.nan_to_num(max(self._sizes), nan=_GUESSED_ROWS))

    def reduce(self, function: Callable[[Block], Any]) -> Any:
        return _reduce(self._blocks(self._counted, self._weights), function)

    def map(self, function: Callable[[Block], Array], each: PerRow) -> Any:
        empty: Array = np.empty((0, *each.shape), each.dtype)
        run = _task(functools.partial(_unless_empty, function, empty))
        blocks = self._blocks(self._chunks, self._unweighted)
        arrays = [
            da.from_delayed(run(block), (size, *each.shape), meta=empty)
            for block, size in zip(blocks, self._sizes, strict=True)
        ]
        return da.concatenate(arrays, allow_unknown_chunksizes=True)

    def keep(self, open_block: Callable[[Block], MemoryRows]) -> Kept:
        """A cluster keeps the blocks, and spills them if it must."""
        has_room = _is_on_a_cluster() or 8 * self.n * self.d < _LOCAL_BYTES
        opened = list(map(_task(open_block), self._blocks(self._counted, self._weights)))
        self._counted = self._chunks
        return functools.partial(_reduce, list(dask.persist(*opened)) if has_room else opened)

    def _blocks(self, chunks: list[Any], weights: list[Any]) -> list[Any]:
        """Where the sizes are unknown, a block's rows count from 0."""
        offsets = np.nan_to_num(np.cumsum([0, *self._sizes[:-1]])).astype(int).tolist()
        return list(map(dask.delayed(_make_block), chunks, weights, offsets))

    def _cut_weights(self, weights: Any) -> list[Any]:
        """Cut weights as the rows are cut, and divide them by a unit that suits the largest."""
        n = self.n
        if hasattr(weights, "to_dask_array"):
            weights = weights.to_dask_array(lengths=True)
        weights = da.asarray(weights)
        if np.isnan(weights.size):
            weights = weights.copy().compute_chunk_sizes()
        if weights.shape not in ((), (n,)):
            raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n} rows.")
        parts = da.broadcast_to(weights, (n,)).rechunk((tuple(self._sizes),)).to_delayed()
        offsets = itertools.accumulate(self._sizes, initial=0)
        checked = list(map(dask.delayed(check_weights), parts, offsets))
        self.is_weighted = True
        self.weight_unit = weight_unit(max(dask.compute(*(part.max(initial=0) for part in checked))))
        return [part / self.weight_unit for part in checked]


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


def _clean(dtype: np.dtype, chunk: Any) -> Array:
    if is_sparse(chunk):
        raise ValueError("The chunks of a Dask array must be dense. Sparse rows work in memory.")
    return read_rows(chunk).astype(dtype, copy=False) if len(chunk) else np.empty(chunk.shape, dtype)


def _make_block(X: Array, weights: Array, offset: int) -> Block:
    return DenseBlock(X, weights, _JOBS_A_BLOCK, offset=offset)


def _unless_empty(function: Callable[[Block], Array], empty: Array, block: Block) -> Array:
    return function(block) if block.n else empty
