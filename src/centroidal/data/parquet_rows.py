"""The rows of Parquet files, end to end. Element j of a column of vectors is the column `name[j]`."""

import bisect
import itertools
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from .. import parquet
from ..arrays import Array
from ..parquet import Column, Piece, Shard, identifier
from ..shards import no_rows
from .inputs import read_rows

_LIST = "[]"  # ends the SQL type of a list, a large list and a fixed-size list alike
_ALL_NULL = '"NULL"'  # the type of a column that was saved with no value in it
_EXACT_IN_FLOAT32 = {"BOOLEAN", "TINYINT", "UTINYINT", "SMALLINT", "USMALLINT"}


class _Field(NamedTuple):
    """A column of the files, and its place in the rows."""

    name: str
    start: int
    length: int | None  # of its vectors, if it holds any


class _Part(NamedTuple):
    """A piece of a file."""

    piece: Piece
    first_row: int  # within the file
    columns: dict[str, str]  # the SQL for each, by name


class ParquetRows:
    """Columns are in the order of the first file. A saved index, and files with no rows, are passed over."""

    def __init__(self, files: list[Path], cells: int) -> None:
        """The files are read in pieces of about `cells` values, which begin and end at `cuts`."""
        self._db = parquet.connect(temp_directory="")
        described = (parquet.describe(self._db, file, cells) for file in files)
        shards = [_without_index(shard) for shard in described if shard.pieces]
        if not shards:
            raise no_rows(files)
        _check_columns(shards)
        self._first_file = shards[0].file
        self._parts = [part for shard in shards for part in _parts_of(shard)]
        self._fields: list[_Field] = []
        names: list[str] = []
        for column in shards[0].columns:
            length = self._first_length(column.name) if _is_list(column) else None
            self._fields.append(_Field(column.name, len(names), length))
            names += [column.name] if length is None else [f"{column.name}[{j}]" for j in range(length)]
        self.names = np.array(names, object)
        self.cuts = [0, *itertools.accumulate(part.piece.n for part in self._parts)]
        is_float32 = _are_float32([column for shard in shards for column in shard.columns])
        self.dtype = np.dtype(np.float32 if is_float32 else np.float64)
        self._cast = "FLOAT" if is_float32 else "DOUBLE"

    def read(self, start: int, stop: int) -> Array:
        """A clean array of the rows between two cuts, with NaN for a missing number."""
        parts = self._parts[bisect.bisect_left(self.cuts, start) : bisect.bisect_left(self.cuts, stop)]
        pieces = list(map(self._read_part, parts))
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def _read_part(self, part: _Part) -> Array:
        scalars = [field for field in self._fields if field.length is None]
        vectors = [field for field in self._fields if field.length is not None]
        if not vectors:
            return self._read_scalars(part, scalars)
        if len(self._fields) == 1:
            return self._read_vectors(part, vectors[0])
        out = np.empty((part.piece.n, len(self.names)), self.dtype)
        if scalars:
            out[:, [field.start for field in scalars]] = self._read_scalars(part, scalars)
        for field in vectors:
            out[:, field.start :][:, : field.length] = self._read_vectors(part, field)
        return out

    def _read_scalars(self, part: _Part, fields: list[_Field]) -> Array:
        found = self._select(part, ", ".join(f"{part.columns[field.name]}::{self._cast}" for field in fields))
        rows: Array = read_rows(np.array([np.ma.filled(values, np.nan) for values in found]).T)
        return rows

    def _read_vectors(self, part: _Part, field: _Field) -> Array:
        """They come as one flat array. A vector of another length gives nothing, which leaves that short."""
        column = part.columns[field.name]
        vectors = f"CASE WHEN len({column}) = {field.length} THEN {column} END"
        (values,) = self._select(part, f"unnest({vectors})::{self._cast}")
        assert field.length is not None
        if len(values) != part.piece.n * field.length:
            lengths = self._lengths(part, field.name)
            row = int((lengths != field.length).argmax())
            raise ValueError(
                f"{_describe_vector(part, field.name, row, lengths[row])} Every row needs a vector of "
                f"length {field.length}, as in row 0 of {self._first_file}."
            )
        rows: Array = np.ma.filled(values, np.nan).reshape(part.piece.n, field.length)
        return rows

    def _first_length(self, name: str) -> int:
        part = self._parts[0]
        first_row = part._replace(piece=part.piece._replace(source=f"(FROM {part.piece.source} LIMIT 1)"))
        length = int(self._lengths(first_row, name)[0])
        if length < 1:
            raise ValueError(
                f"{_describe_vector(part, name, 0, length)} Every row needs one with numbers in it."
            )
        return length

    def _lengths(self, part: _Part, name: str) -> Array:
        """-1 for a missing vector."""
        return self._select(part, f"coalesce(len({part.columns[name]}), -1)")[0]

    def _select(self, part: _Part, expressions: str) -> list[Array]:
        try:
            found: dict[str, Any] = self._db.execute(
                f"SELECT {expressions} FROM {part.piece.source}"
            ).fetchnumpy()
        except duckdb.Error as error:
            raise parquet.unreadable(part.piece.file, error) from None
        return list(found.values())


def _describe_vector(part: _Part, name: str, row: int, length: int) -> str:
    vector = "no vector" if length < 0 else f"a vector of length {length}"
    return f"Column {name!r} of {part.piece.file} has {vector} at row {part.first_row + row}."


def _is_list(column: Column) -> bool:
    return column.kind.endswith(_LIST)


def _element(column: Column) -> str:
    return column.kind.removesuffix(_LIST)


def _are_float32(columns: list[Column]) -> bool:
    """DuckDB reads half precision as FLOAT too. As in a frame, a flag beside vectors does not widen them."""
    kinds = set(map(_element, columns))
    if any(map(_is_list, columns)):
        kinds -= _EXACT_IN_FLOAT32
    return kinds == {"FLOAT"}


def _without_index(shard: Shard) -> Shard:
    return shard._replace(columns=[column for column in shard.columns if not column.is_index])


def _parts_of(shard: Shard) -> list[_Part]:
    columns = {column.name: identifier(column.alias) for column in shard.columns}
    first_rows = itertools.accumulate((piece.n for piece in shard.pieces), initial=0)
    return [_Part(piece, row, columns) for piece, row in zip(shard.pieces, first_rows, strict=False)]


def _check_columns(shards: list[Shard]) -> None:
    """All have the same names, and under each name either numbers or vectors of numbers."""
    first = shards[0]
    if not first.columns:
        raise ValueError(f"{first.file} has an index, but no columns.")
    parquet.check_same_columns({shard.file: {column.name for column in shard.columns} for shard in shards})
    first_columns = {column.name: column for column in first.columns}
    for shard in shards:
        for column in shard.columns:
            subject = f"Column {column.name!r} of {shard.file}"
            if column.kind == _ALL_NULL:
                raise ValueError(f"{subject} has no value at row 0, or at any other.")
            if not parquet.is_numeric(_element(column)) and _element(column) not in ("BOOLEAN", _ALL_NULL):
                raise ValueError(f"{subject} holds {column.kind} values, not numbers or vectors of numbers.")
            expected = first_columns[column.name]
            if _is_list(column) != _is_list(expected):
                raise ValueError(
                    f"{subject} holds {column.kind} values, but {expected.kind} in {first.file}."
                )
