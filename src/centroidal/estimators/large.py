"""Datasets that are worked on in chunks."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array, float_type, is_sparse
from ..metrics.metric import EUCLIDEAN, Metric
from ..rows.block import Block
from ..rows.chunked import Chunk, ChunkedRows, Chunks, Opener
from ..rows.frame import check_values
from ..rows.local import LocalChunks, Source
from ..rows.rows import Rows
from ..rows.steps import Each
from .dataset import Dataset
from .gpu import Gpu
from .inputs import check_weights, column_names, frame_values, native_type, read_rows, weight_unit

_GLIMPSE = 2**23  # values that a covariance is learned from, or that an `init` function is shown


def _thin(step: int, names: Array | None, chunk: Chunk) -> Each:
    weights = np.broadcast_to(chunk.weights, len(chunk.X))
    check_values(np.where(weights[:, None] > 0, chunk.X, 0), chunk.offset, names)
    rows = np.flatnonzero(weights)[::step]
    return Each([(chunk.X[rows], weights[rows] * step)])


def _pick(numbers: Array, chunk: Chunk) -> Each:
    rows = numbers - chunk.offset
    return Each([chunk.X[rows[(rows >= 0) & (rows < len(chunk.X))]]])


def _write_labels(block: Block, centers: Array, out: Array) -> Each:
    out[block.offset :][: block.n] = block.labels(centers, False)
    block.release()  # this is the last pass, and the labels need the room
    return Each([])


def _run(function: Callable[..., Array], args: tuple[Any, ...], opener: Opener, chunk: Chunk) -> Array:
    with chunk.locating(opener.names):
        return function(opener.send(chunk.X), opener.n_jobs, *args)


class _ChunkedDataset(Dataset):
    """`X` only shows the rows' width and type."""

    chunks: Chunks
    _send: Callable[[Array], Any] = staticmethod(np.asarray)

    def _describe(self, d: int, dtype: np.dtype, names: Array | None, n_jobs: int | None) -> None:
        self.X, self.d, self.names, self.n_jobs = np.zeros((1, d), dtype), d, names, n_jobs
        self.dtype = float_type(self.X)

    def glimpse(self) -> Dataset:
        step = 1 + self.n * self.d // _GLIMPSE
        parts = self.chunks.reduce(functools.partial(_thin, step, self.names)).items
        X, weights = map(np.concatenate, zip(*parts, strict=True))
        return Dataset(X, weights * self.weight_unit, self.n_jobs)

    def _opener(self, metric: Metric) -> Opener:
        return Opener(metric, self.chunks.n_jobs, self.names, self._send)

    def _open(self, metric: Metric) -> Rows | None:
        center_type = float_type(metric.embed(self.X))
        rows = ChunkedRows(self.chunks, self._opener(metric), self.n_jobs, center_type)
        self._blank_weight = rows.blank_weight
        return rows if rows.n else None

    def fetch(self, numbers: Array) -> Array:
        wanted, places = np.unique(numbers, return_inverse=True)
        return np.concatenate(self.chunks.reduce(functools.partial(_pick, wanted)).items, dtype=self.dtype)[
            places
        ]

    def apply(self, function: Callable[..., Array], args: tuple[Any, ...], dtype: type, *shape: int) -> Any:
        run = functools.partial(_run, function, args, self._opener(EUCLIDEAN))
        return self.chunks.map(run, dtype, shape)


class LocalDataset(_ChunkedDataset):
    def __init__(
        self, source: Source, sample_weight: Any, n_jobs: int | None, gpu: Gpu | None = None
    ) -> None:
        self._describe(source.d, source.dtype, source.names, n_jobs)
        self.n = source.cuts[-1]
        self._weigh(sample_weight)
        self.chunks = LocalChunks(source, self.weights, n_jobs, gpu.room() if gpu else 0)
        if gpu:
            self._send = gpu.send

    def labels(self, rows: Rows, centers: Array) -> Any:
        """From the blocks, which mostly know them already."""
        if rows.n < self.n:
            return super().labels(rows, centers)
        labels = np.empty(self.n, np.int32)
        rows.reduce(_write_labels, centers, labels)
        return labels


def _clean(dtype: np.dtype, part: Any) -> Array:
    if is_sparse(part):
        raise ValueError("The chunks of a Dask array must be dense. Sparse rows work in memory.")
    return read_rows(part).astype(dtype, copy=False) if len(part) else np.empty(part.shape, dtype)


class DaskDataset(_ChunkedDataset):
    """Nothing is computed until a fit or a score needs it."""

    def __init__(self, X: Any, sample_weight: Any, n_jobs: int | None) -> None:
        from ..rows.cluster import DaskChunks

        is_frame = hasattr(X, "columns")
        meta = frame_values(X._meta_nonempty) if is_frame else X
        if meta.ndim != 2 or meta.dtype.kind not in "biuf" or not meta.shape[1] > 0:
            raise ValueError(
                "Expected a 2D array of numbers with a known width, "
                f"but got {meta.dtype} of shape {meta.shape}."
            )
        self._describe(meta.shape[1], native_type(meta.dtype), column_names(X), n_jobs)
        self.chunks = self._dask = DaskChunks(X, functools.partial(_clean, self.X.dtype))
        if sample_weight is not None:
            self.weight_unit = self._dask.weigh(sample_weight, check_weights, weight_unit)
            self.is_weighted = True

    @functools.cached_property
    def n(self) -> int:
        return self._dask.count()

    def rough_count(self) -> float:
        return float(np.nan_to_num(max(self._dask.sizes), nan=10_000))

    def _open(self, metric: Metric) -> Rows | None:
        if not self.n:
            raise ValueError("X has no rows.")
        return super()._open(metric)
