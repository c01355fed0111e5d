"""Rows that are too many for memory, in a file that has no name, so that nothing can be left behind."""

import functools
import mmap
import tempfile
import weakref
from typing import Any

import numpy as np

from ..arrays import Array
from ..slabs import runs

_TAKEN_ROWS = 1024  # at a time. The system maps some 64 KB around each.


class FileRows:
    """First they are appended, and then they are indexed by rows, as an array is."""

    ndim = 2

    def __init__(self, width: int, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        self.shape = 0, width
        self._file = tempfile.TemporaryFile(prefix="centroidal-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def append(self, rows: Array) -> None:
        self._file.write(np.ascontiguousarray(rows, self.dtype).reshape(-1).data)
        self.shape = len(self) + len(rows), self.shape[1]

    @functools.cached_property
    def _map(self) -> mmap.mmap:
        self._file.flush()
        return mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """All of them, mapped. What is read of that counts as this process's memory until `release`."""
        return np.array(np.ndarray(self.shape, self.dtype, self._map), dtype, copy=copy)

    def release(self) -> None:
        """The system still caches the pages, so reading them again costs little."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)

    def __getitem__(self, rows: slice | Array) -> Array:
        """A copy of a run of rows, or of those of some numbers."""
        mapped = np.asarray(self)
        if isinstance(rows, slice):
            out = mapped[rows].copy()
            self.release()
            return out
        out = np.empty((len(rows), self.shape[1]), self.dtype)
        for run in runs(0, len(rows), _TAKEN_ROWS):
            out[run] = mapped[rows[run]]
            self.release()
        return out
