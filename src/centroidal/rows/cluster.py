"""Chunks of a Dask collection, worked on where they are."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler

from ..arrays import Array
from .block import UNWEIGHTED
from .chunked import Chunk, Chunks, Opener, Runner, merge_all
from .local import CACHE_BYTES

_FAN_IN = 32  # results merged by one task, or by the client


def _on_a_cluster() -> bool:
    return hasattr(getattr(get_scheduler(), "__self__", None), "scheduler_info")


def _reduce(parts: list[Any], function: Callable[[Any], Any]) -> Any:
    results = list(map(dask.delayed(_Opaque(function)), parts))
    while len(results) > _FAN_IN:
        results = [dask.delayed(merge_all)(results[a : a + _FAN_IN]) for a in range(0, len(results), _FAN_IN)]
    return merge_all(dask.compute(*results, optimize_graph=False))


def _unless_empty(function: Callable[[Chunk], Array], empty: Array, chunk: Chunk) -> Array:
    return function(chunk) if len(chunk.X) else empty


class _Opaque:
    """Dask looks inside tuples and data classes for keys and collections, but not inside this."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.__name__ = function, "centroidal"

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)


class DaskChunks(Chunks):
    """`clean` turns a partition into a clean array. Sizes are NaN until `count` has found them."""

    n_jobs = 1  # the scheduler runs a task on each of its threads

    def __init__(self, X: Any, clean: Callable[[Any], Array]) -> None:
        if isinstance(X, da.Array):
            X = X.rechunk({1: -1})
            self._parts, self.sizes = list(X.to_delayed().ravel()), list(X.chunks[0])
        else:
            self._parts, self.sizes = X.to_delayed(), [np.nan] * X.npartitions
        self._parts = [dask.delayed(_Opaque(clean))(part) for part in self._parts]
        self._held, self._row_bytes = (
            self._parts,
            8 * X.shape[1] if isinstance(X, da.Array) else 8 * len(X.columns),
        )
        self._weights: list[Any] = [UNWEIGHTED] * len(self._parts)

    def count(self) -> int:
        if np.isnan(self.sizes).any():
            self._held = list(dask.persist(*self._parts)) if _on_a_cluster() else self._parts
            self.sizes = list(dask.compute(*map(dask.delayed(len), self._held)))
        return int(sum(self.sizes))

    def weigh(
        self, weights: Any, check: Callable[[Array, int], Array], choose_unit: Callable[[float], float]
    ) -> float:
        """Cut weights as the rows are cut, and divide them by a unit that suits the largest."""
        n = self.count()
        if hasattr(weights, "to_dask_array"):
            weights = weights.to_dask_array(lengths=True)
        weights = da.asarray(weights)
        weights = weights.copy().compute_chunk_sizes() if np.isnan(weights.size) else weights
        if weights.shape not in ((), (n,)):
            raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n} rows.")
        weights = da.broadcast_to(weights, (n,)).rechunk((tuple(self.sizes),)).to_delayed()
        parts = list(map(dask.delayed(check), weights, itertools.accumulate(self.sizes, initial=0)))
        unit = choose_unit(max(dask.compute(*(part.max(initial=0) for part in parts))))
        self._weights = [part / unit for part in parts]
        return unit

    def _chunks(self, parts: list[Any], weighted: bool = True) -> list[Any]:
        offsets = np.nan_to_num(np.cumsum([0, *self.sizes[:-1]])).astype(int).tolist()
        weights = self._weights if weighted else [UNWEIGHTED] * len(parts)
        return list(map(dask.delayed(Chunk), parts, weights, offsets))

    def reduce(self, function: Callable[[Chunk], Any]) -> Any:
        return _reduce(self._chunks(self._held), function)

    def map(self, function: Callable[[Chunk], Array], dtype: type, shape: tuple[int, ...]) -> Any:
        empty: Array = np.empty((0, *shape), dtype)
        run = dask.delayed(_Opaque(functools.partial(_unless_empty, function, empty)))
        parts = zip(self._chunks(self._parts, False), self.sizes, strict=True)
        arrays = [da.from_delayed(run(chunk), (size, *shape), meta=empty) for chunk, size in parts]
        return da.concatenate(arrays, allow_unknown_chunksizes=True)

    def open(self, opener: Opener) -> Runner:
        """A cluster keeps the blocks, and spills them if it must. Other schedulers cannot spill."""
        keep = _on_a_cluster() or self.count() * self._row_bytes < 4 * CACHE_BYTES
        blocks = list(map(dask.delayed(_Opaque(opener)), self._chunks(self._held)))
        self._held = self._parts
        return functools.partial(_reduce, list(dask.persist(*blocks)) if keep else blocks)
