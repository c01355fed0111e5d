"""Rows on disk: memory maps, Zarr and HDF5 arrays, and .npy or Parquet files, one or many."""

import itertools
import mmap
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import shards
from ..arrays import Array, native_type
from .file_rows import FileRows
from .inputs import read_rows
from .npy_rows import NpyRows

CHUNK_VALUES = 2**23  # in one block: enough to hide the cost of a call, at any k
MOST_CHUNK_ROWS = 2**20  # narrow rows take less memory than their scratch
HELD_BYTES = 2**28  # a store up to this size is simply read into memory
_MOST_STRETCH = 4  # a block may be this many times its usual size, to hold one of the file's own chunks
_JOBLIB_FOLDER = "joblib_memmapping_folder_"  # begins the name of the one that its maps are in


class Store(NamedTuple):
    """Rows that can be read a run at a time."""

    read: Callable[[int, int], Array]  # a clean array of the rows between two cuts
    cuts: list[int]  # from 0 to the number of rows
    d: int
    dtype: np.dtype
    is_slow: bool  # whether reading decodes or converts
    names: Array | None = None
    release: Callable[[], None] = lambda: None  # lets go of the pages of a mapped file that have been read

    @property
    def n(self) -> int:
        return self.cuts[-1]

    @property
    def nbytes(self) -> int:
        return self.n * self.d * self.dtype.itemsize


def is_store(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return is_large_map(X)
    if isinstance(X, FileRows) or shards.names_files(X):
        return True
    return type(X).__module__.partition(".")[0] in ("zarr", "h5py")


def is_large_map(X: Array) -> bool:
    """Whether `X` shows rows of a file of the user's, and too many to be taken as rows in memory.

    It goes by the memory behind `X`, which is the same inside a joblib worker, whereas its type is not.
    """
    if 8 * X.size <= HELD_BYTES:  # even as float64; the usual case, quickly
        return False
    if type(X) not in (np.ndarray, np.memmap) or _users_map(X) is None:
        return False
    return X.ndim == 2 and X.dtype.kind in "biuf" and X.size * native_type(X.dtype).itemsize > HELD_BYTES


def _users_map(X: Array) -> np.memmap | None:
    """The mapped file behind `X`, unless joblib made it to hand a worker an array that was in memory."""
    owner: Any = X
    while (base := getattr(owner, "base", None)) is not None and not isinstance(base, mmap.mmap):
        owner = base
    if base is None or not isinstance(owner, np.memmap):
        return None
    return None if Path(owner.filename or "").parent.name.startswith(_JOBLIB_FOLDER) else owner


def open_store(X: Any) -> Store:
    if isinstance(X, np.ndarray):
        return array_store(X, getattr(_users_map(X), "filename", None) or "X")
    if isinstance(X, FileRows):
        return array_store(np.asarray(X))._replace(release=X.release)
    if not shards.names_files(X):
        return array_store(X, X)
    files = shards.find_shards(X)
    return _parquet_store(files) if _are_parquet(files) else _npy_store(files)


def _are_parquet(files: list[Path]) -> bool:
    """Otherwise they are all .npy."""
    npy = [file for file in files if file.suffix.lower() == shards.NPY_SUFFIX]
    parquet = [file for file in files if file.suffix.lower() in shards.PARQUET_SUFFIXES]
    if len(npy) + len(parquet) < len(files):
        other = min(set(files) - {*npy, *parquet})
        raise ValueError(
            f"Cannot read {other}: X may name .npy or Parquet. For tables, run `centroidal fit`."
        )
    if npy and parquet:
        raise ValueError(
            f"The files must be all .npy or all Parquet, not both as {npy[0]} and {parquet[0]} are."
        )
    return bool(parquet)


def _usual_rows(d: int) -> int:
    return max(1, min(CHUNK_VALUES // d, MOST_CHUNK_ROWS))


def _block_rows(X: Any) -> int:
    """Where a file has chunks of its own, a block is a whole number of them."""
    usual = _usual_rows(X.shape[1])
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


def _npy_store(files: list[Path]) -> Store:
    rows = NpyRows(files)
    name = files[0] if len(files) == 1 else f"the files from {files[0]} to {files[-1]}"
    return array_store(rows, name)._replace(is_slow=not rows.is_read_in_place)


def _parquet_store(files: list[Path]) -> Store:
    from .parquet_rows import ParquetRows  # imports Arrow

    rows = ParquetRows(files, CHUNK_VALUES)
    d = len(rows.names)
    return Store(rows.read, _join_small(rows.cuts, _usual_rows(d)), d, rows.dtype, True, rows.names)


def _join_small(cuts: list[int], most: int) -> list[int]:
    """The cuts that are left when neighbors are joined into blocks of up to `most` rows."""
    kept = [0]
    for cut, following in itertools.pairwise(cuts[1:]):
        if following - kept[-1] > most:
            kept.append(cut)
    return [*kept, cuts[-1]]


def read_whole(store: Store) -> Array:
    if not store.is_slow or len(store.cuts) == 2:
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
