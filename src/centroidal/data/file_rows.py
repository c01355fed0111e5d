"""Rows that are too many for memory, in a file that has no name, so that nothing can be left behind."""

import tempfile
import threading
import weakref
from typing import Any

import numpy as np

from ..arrays import Array
from ..slabs import slabs


class FileRows:
    """Indexed by rows, as an array is. They are read and not mapped, so they never count as memory."""

    ndim = 2

    def __init__(self, width: int, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        self.shape = 0, width
        self._file = tempfile.TemporaryFile(prefix="centroidal-")  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def append(self, rows: Array) -> None:
        with self._lock:
            self._file.seek(self.size * self.dtype.itemsize)
            self._file.write(np.ascontiguousarray(rows, self.dtype).reshape(-1).data)
            self._file.flush()
            self.shape = len(self) + len(rows), self.shape[1]

    def __getitem__(self, rows: slice | Array) -> Array:
        """A run of rows, or those of some numbers."""
        if not isinstance(rows, slice):
            return self._take(rows)
        start, stop, _ = rows.indices(len(self))
        out = np.empty((max(0, stop - start), self.shape[1]), self.dtype)
        with self._lock:
            self._file.seek(start * self.shape[1] * self.dtype.itemsize)
            self._file.readinto(out.reshape(-1).data)
        return out

    def _take(self, numbers: Array) -> Array:
        out = np.empty((len(numbers), self.shape[1]), self.dtype)
        order = np.argsort(numbers)
        ordered = numbers[order]
        for run in slabs(*self.shape):
            wanted = slice(*np.searchsorted(ordered, [run.start, run.stop]))
            if wanted.start < wanted.stop:
                out[order[wanted]] = self[run][ordered[wanted] - run.start]
        return out

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """All of them, mapped."""
        return np.array(np.memmap(self._file, self.dtype, "r", shape=self.shape), dtype, copy=copy)
