"""Rows on disk: memory maps, Zarr and HDF5 arrays, .npy files, and Parquet files or folders."""

import itertools
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from .inputs import native_type, read_rows

CHUNK_VALUES = 2**23  # in one block: enough to hide the cost of a call, at any k
MOST_CHUNK_ROWS = 2**20  # narrow rows take less memory than their scratch
HELD_BYTES = 2**28  # a store up to this size is simply read into memory
_MOST_STRETCH = 4  # a block may be this many times its usual size, to hold one of the file's own chunks
_PARQUET_SUFFIXES = ".parquet", ".pq"


class Store(NamedTuple):
    """Rows that can be read a run at a time."""

    read: Callable[[int, int], Array]  # a clean array of the rows between two cuts
    cuts: list[int]  # from 0 to the number of rows
    d: int
    dtype: np.dtype
    is_slow: bool  # whether reading decodes or converts
    names: Array | None = None

    @property
    def n(self) -> int:
        return self.cuts[-1]

    @property
    def nbytes(self) -> int:
        return self.n * self.d * self.dtype.itemsize


def is_store(X: Any) -> bool:
    if isinstance(X, os.PathLike | np.memmap):
        return True
    if isinstance(X, str):
        return X.lower().endswith((".npy", *_PARQUET_SUFFIXES)) or os.path.exists(X)
    return type(X).__module__.partition(".")[0] in ("zarr", "h5py")


def open_store(X: Any) -> Store:
    if not isinstance(X, str | os.PathLike):
        return array_store(X, getattr(X, "filename", None) or X)
    path = Path(X)
    if path.is_dir() or path.suffix.lower() in _PARQUET_SUFFIXES:
        return _parquet_store(path)
    if path.suffix.lower() != ".npy":
        raise ValueError(f"Cannot read {path}: X may name .npy or Parquet. For tables, run `centroidal fit`.")
    try:
        return array_store(np.load(path, mmap_mode="r"), path)
    except (ValueError, EOFError) as error:
        raise ValueError(f"Cannot read {path}. {error}") from None


def _block_rows(X: Any) -> int:
    """Where a file has chunks of its own, a block is a whole number of them."""
    usual = max(1, min(CHUNK_VALUES // X.shape[1], MOST_CHUNK_ROWS))
    stored: int = (getattr(X, "chunks", None) or (1,))[0]
    if stored <= usual:
        return usual // stored * stored
    return stored if stored < _MOST_STRETCH * usual else usual


def array_store(X: Any, name: object = "X") -> Store:
    if len(X.shape) != 2 or not all(X.shape) or X.dtype.kind not in "biuf":
        raise ValueError(f"Expected a 2D array of numbers, but got {X.dtype} of shape {X.shape}.")
    n, d = X.shape
    dtype = native_type(X.dtype)

    def read(start: int, stop: int) -> Array:
        try:
            rows: Array = read_rows(np.asarray(X[start:stop]))
        except MemoryError:
            raise
        except Exception as error:  # each codec has errors of its own
            raise OSError(f"Cannot read rows {start} to {stop} of {name}. {error}") from error
        return rows

    is_clean = isinstance(X, np.ndarray) and X.dtype == dtype and X.flags.c_contiguous
    return Store(read, [*range(0, n, _block_rows(X)), n], d, dtype, not is_clean)


def _parquet_store(path: Path) -> Store:
    import duckdb

    from .. import parquet

    db = parquet.connect(temp_directory="")
    layout = parquet.survey(db, path, CHUNK_VALUES)
    types = {name: kind for name, kind in layout.types.items() if not name.startswith(parquet.SAVED_INDEX)}
    for name, kind in types.items():
        if not parquet.is_numeric(kind) and kind != "BOOLEAN":
            raise ValueError(f"Column {name!r} of {path} holds {kind} values, not numbers.")
    if not layout.pieces or not types:
        raise ValueError(f"{path} has no rows.")
    is_float32 = set(types.values()) == {"FLOAT"}
    cast = "FLOAT" if is_float32 else "DOUBLE"
    columns = ", ".join(f"{parquet.identifier(name)}::{cast}" for name in types)
    cuts = [0, *itertools.accumulate(piece.n for piece in layout.pieces)]
    pieces = dict(zip(cuts, layout.pieces, strict=False))

    def read(start: int, stop: int) -> Array:
        try:
            found = db.execute(f"SELECT {columns} FROM {pieces[start].source}").fetchnumpy()
        except duckdb.Error as error:
            raise parquet.unreadable(pieces[start].file, error) from None
        rows: Array = read_rows(np.array([np.ma.filled(values, np.nan) for values in found.values()]).T)
        return rows

    dtype = np.dtype(np.float32 if is_float32 else np.float64)
    return Store(read, cuts, len(types), dtype, True, np.array(list(types), object))


def read_whole(store: Store) -> Array:
    if not store.is_slow:
        return store.read(0, store.n)
    out = np.empty((store.n, store.d), store.dtype)
    for start, stop in itertools.pairwise(store.cuts):
        out[start:stop] = store.read(start, stop)
    return out


def spooled(store: Store) -> Store:
    """Keep what has been decoded in a private temporary file, if that takes under half the room."""
    try:
        if 2 * store.nbytes > shutil.disk_usage(tempfile.gettempdir()).free:
            return store
        file = tempfile.TemporaryFile(prefix="centroidal-")  # noqa: SIM115
    except OSError:  # nowhere to write
        return store
    file.truncate(store.nbytes)
    rows = np.asarray(np.memmap(file, store.dtype, "r", shape=(store.n, store.d)))
    decoded = set()

    def read(start: int, stop: int) -> Array:
        if start not in decoded:
            file.seek(start * rows.strides[0])
            file.write(store.read(start, stop).data)
            file.flush()
            decoded.add(start)
        return rows[start:stop]

    weakref.finalize(read, file.close)
    return store._replace(read=read, is_slow=False)
