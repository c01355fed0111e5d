"""Rows on disk: memory maps, Zarr and HDF5 arrays, .npy files, and Parquet files or folders."""

import itertools
import os
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..rows.local import Source
from .inputs import native_type, read_rows

CHUNK_VALUES = 2**23  # in one block: enough to hide the cost of a call, at any k
MOST_CHUNK_ROWS = 2**20  # narrow rows take less memory than their scratch
HELD_BYTES = 2**28  # a store up to this size is simply read into memory


def is_store(X: Any) -> bool:
    if isinstance(X, os.PathLike | np.memmap):
        return True
    if isinstance(X, str):
        return X.lower().endswith((".npy", ".parquet", ".pq")) or os.path.exists(X)
    return type(X).__module__.partition(".")[0] in ("zarr", "h5py")


def open_store(X: Any) -> Source:
    if not isinstance(X, str | os.PathLike):
        return array_source(X, getattr(X, "filename", None) or X)
    if (path := Path(X)).is_dir() or path.suffix.lower() in (".parquet", ".pq"):
        return _parquet_source(path)
    if path.suffix.lower() != ".npy":
        raise ValueError(f"Cannot read {path}: X may name .npy or Parquet. For tables, run `centroidal fit`.")
    try:
        return array_source(np.load(path, mmap_mode="r"), path)
    except (ValueError, EOFError) as error:
        raise ValueError(f"Cannot read {path}. {error}") from None


def array_source(X: Any, name: object = "X") -> Source:
    if len(X.shape) != 2 or not all(X.shape) or X.dtype.kind not in "biuf":
        raise ValueError(f"Expected a 2D array of numbers, but got {X.dtype} of shape {X.shape}.")
    (n, d), dtype = X.shape, native_type(X.dtype)
    step, stored = max(1, min(CHUNK_VALUES // d, MOST_CHUNK_ROWS)), (getattr(X, "chunks", None) or (1,))[0]
    step = step // stored * stored or (stored if stored < 4 * step else step)

    def read(start: int, stop: int) -> Array:
        try:
            rows: Array = read_rows(np.asarray(X[start:stop]))
        except MemoryError:
            raise
        except Exception as error:  # each codec has errors of its own
            raise OSError(f"Cannot read rows {start} to {stop} of {name}. {error}") from error
        return rows

    is_clean = isinstance(X, np.ndarray) and X.dtype == dtype and X.flags.c_contiguous
    return Source(read, [*range(0, n, step), n], d, dtype, not is_clean)


def _parquet_source(path: Path) -> Source:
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
    kind, dtype = (
        ("FLOAT", np.dtype("f4")) if set(types.values()) == {"FLOAT"} else ("DOUBLE", np.dtype("f8"))
    )
    columns = ", ".join(f"{parquet.identifier(name)}::{kind}" for name in types)
    cuts = [0, *itertools.accumulate(piece.n for piece in layout.pieces)]
    pieces = dict(zip(cuts, layout.pieces, strict=False))

    def read(start: int, stop: int) -> Array:
        try:
            found = db.execute(f"SELECT {columns} FROM {pieces[start].source}").fetchnumpy()
        except duckdb.Error as error:
            raise parquet.unreadable(pieces[start].file, error) from None
        rows: Array = read_rows(np.array([np.ma.filled(values, np.nan) for values in found.values()]).T)
        return rows

    return Source(read, cuts, len(types), dtype, True, np.array(list(types), object))


def read_whole(source: Source) -> Array:
    n = source.cuts[-1]
    if not source.is_slow:
        return source.read(0, n)
    out = np.empty((n, source.d), source.dtype)
    for start, stop in itertools.pairwise(source.cuts):
        out[start:stop] = source.read(start, stop)
    return out
