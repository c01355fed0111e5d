"""The rows of Parquet files, end to end. Element j of a column of vectors is the column `name[j]`."""

import bisect
import itertools
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import parquet
from ..arrays import Array
from ..parquet import Shard, element_type, is_list
from ..shards import no_rows
from .inputs import read_rows

_EXACT_IN_FLOAT32 = {pa.bool_(), pa.int8(), pa.uint8(), pa.int16(), pa.uint16()}
_BATCH_VALUES = 2**20  # decoded at a time, which then are still in the cache when they are copied
_LEAST_BATCH_ROWS = 1024  # to hide the fixed cost of each column


class _Field(NamedTuple):
    """A column of the files, and its place in the rows."""

    name: str
    start: int
    length: int | None  # of its vectors, if it holds any


class ParquetRows:
    """Columns are in the order of the first file. A saved index, and files with no rows, are passed over."""

    def __init__(self, files: list[Path], values: int) -> None:
        """The files are read in pieces of about so many `values`, which begin and end at `cuts`."""
        self._shards = [shard for shard in map(parquet.describe, files) if shard.n]
        if not self._shards:
            raise no_rows(files)
        _check_columns(self._shards)
        self._firsts = [0, *itertools.accumulate(shard.n for shard in self._shards)]
        self._fields: list[_Field] = []
        names: list[str] = []
        for name, kind in _data_types(self._shards[0]).items():
            length = self._first_length(name) if is_list(kind) else None
            self._fields.append(_Field(name, len(names), length))
            names += [name] if length is None else [f"{name}[{j}]" for j in range(length)]
        self.names = np.array(names, object)
        piece_rows = max(1, values // len(names))
        spans = itertools.pairwise(self._firsts)
        self.cuts = [cut for start, stop in spans for cut in range(start, stop, piece_rows)]
        self.cuts.append(self._firsts[-1])
        types = [kind for shard in self._shards for kind in _data_types(shard).values()]
        self.dtype = np.dtype(np.float32 if _are_float32(types) else np.float64)
        self._batch_rows = min(piece_rows, max(_LEAST_BATCH_ROWS, _BATCH_VALUES // len(names)))
        # A row group can only be read from its start, so a read goes on from where the last one ended.
        self._lock = threading.Lock()
        self._batches: Iterator[Array] = iter(())
        self._left_over: Array = np.empty((0, len(names)), self.dtype)
        self._position = -1

    def read(self, start: int, stop: int) -> Array:
        """A clean array of some rows, with NaN for a missing number."""
        out = np.empty((stop - start, len(self.names)), self.dtype)
        with self._lock:
            if start != self._position:
                self._batches = self._read_from(start)
                self._left_over = self._left_over[:0]
            self._position = -1  # in case of an error
            filled = 0
            while filled < len(out):
                rows = self._left_over if len(self._left_over) else next(self._batches)
                count = min(len(rows), len(out) - filled)
                out[filled : filled + count] = rows[:count]
                self._left_over = rows[count:]
                filled += count
            if stop == self._firsts[-1]:
                self._batches = iter(())  # which closes the file
            self._position = stop
        return out

    def _read_from(self, start: int) -> Iterator[Array]:
        first_shard = bisect.bisect_right(self._firsts, start) - 1
        row = start - self._firsts[first_shard]
        for shard in self._shards[first_shard:]:
            place_of = {name: place for place, name in enumerate(_unique_names(shard))}
            places = [place_of[field.name] for field in self._fields]
            for columns in parquet.read_batches(shard, places, self._batch_rows, row):
                yield self._as_rows(columns, shard, row)
                row += len(columns[0])
            row = 0

    def _as_rows(self, columns: list[Any], shard: Shard, first_row: int) -> Array:
        if all(field.length is None for field in self._fields):
            rows: Array = read_rows(np.array(list(map(parquet.as_floats, columns)), self.dtype).T)
            return rows
        blocks = [
            self._read_vectors(cells, field, shard, first_row)
            if field.length
            else parquet.as_floats(cells)[:, None]
            for field, cells in zip(self._fields, columns, strict=True)
        ]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)

    def _read_vectors(self, lists: Any, field: _Field, shard: Shard, first_row: int) -> Array:
        lengths = _lengths(lists)
        if (lengths != field.length).any():
            row = int((lengths != field.length).argmax())
            raise ValueError(
                f"{_describe_vector(shard, field.name, first_row + row, lengths[row])} Every row needs a "
                f"vector of length {field.length}, as in row 0 of {self._shards[0].file}."
            )
        return parquet.vector_elements(lists).reshape(len(lists), -1)

    def _first_length(self, name: str) -> int:
        shard = self._shards[0]
        (lists,) = next(parquet.read_batches(shard, [_unique_names(shard).index(name)], 1))
        length = int(_lengths(lists)[0])
        if length < 1:
            vector = _describe_vector(shard, name, 0, length)
            raise ValueError(f"{vector} Every row needs one with numbers in it.")
        return length


def _lengths(lists: Any) -> Array:
    """-1 for a missing vector."""
    return np.asarray(pc.list_value_length(lists).fill_null(-1))


def _describe_vector(shard: Shard, name: str, row: int, length: int) -> str:
    vector = "no vector" if length < 0 else f"a vector of length {length}"
    return f"Column {name!r} of {shard.file} has {vector} at row {row}."


def _unique_names(shard: Shard) -> list[str]:
    """A name that is repeated gets its place after it."""
    names: dict[str, None] = {}
    for place, name in enumerate(shard.schema.names):
        names[f"{name}_{place}" if name in names else name] = None
    return list(names)


def _data_types(shard: Shard) -> dict[str, Any]:
    types = zip(_unique_names(shard), shard.schema.types, strict=True)
    return {name: kind for name, kind in types if name not in shard.index_columns}


def _are_float32(types: list[Any]) -> bool:
    """As in a frame, a flag beside vectors does not widen them."""
    kinds = set(map(element_type, types))
    if any(map(is_list, types)):
        kinds -= _EXACT_IN_FLOAT32
    return bool(kinds) and all(map(parquet.is_single_precision, kinds))


def _check_columns(shards: list[Shard]) -> None:
    """All have the same names, and under each name either numbers or vectors of numbers."""
    first = shards[0]
    first_types = _data_types(first)
    if not first_types:
        raise ValueError(f"{first.file} has an index, but no columns.")
    parquet.check_same_columns({shard.file: set(_data_types(shard)) for shard in shards})
    for shard in shards:
        for name, kind in _data_types(shard).items():
            subject = f"Column {name!r} of {shard.file}"
            if kind == pa.null():
                raise ValueError(f"{subject} has no value at row 0, or at any other.")
            element = element_type(kind)
            if not parquet.holds_numbers(element) and element not in (pa.bool_(), pa.null()):
                raise ValueError(f"{subject} holds {kind} values, not numbers or vectors of numbers.")
            if is_list(kind) != is_list(first_types[name]):
                raise ValueError(f"{subject} holds {kind} values, but {first_types[name]} in {first.file}.")
