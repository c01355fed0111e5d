"""Parquet files and folders, read a run of rows at a time through DuckDB."""

import bisect
import glob
import itertools
import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from .shards import files_at

SAVED_INDEX = "__index_level_", "__null_dask_index__"  # columns that pandas and Dask add
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")
_NO_COLUMNS = (
    "at least one non-root column"  # in DuckDB's error for a frame that was saved with nothing in it
)


def connect(**settings: Any) -> Any:
    """A database that never downloads anything."""
    db = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, **settings}
    )
    db.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")
    db.execute("SET disable_parquet_prefetching = true")  # which holds a whole row group, however large
    return db


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def is_numeric(sql_type: str) -> bool:
    return _NUMERIC.fullmatch(sql_type) is not None


class Piece(NamedTuple):
    file: Path
    n: int
    source: str  # what follows FROM


class Column(NamedTuple):
    name: str  # as it was saved
    alias: str  # DuckDB's name for it, which is another where two differ only in case
    kind: str  # its SQL type
    is_index: bool  # whether it holds the index of the frame that was saved


class Shard(NamedTuple):
    """One file."""

    file: Path
    columns: list[Column]
    pieces: list[Piece]


class Layout(NamedTuple):
    """A file or a folder, as one table."""

    types: dict[str, str]  # of the columns, by name
    index_columns: set[str]  # that hold a saved frame's index
    pieces: list[Piece]
    source: str


def _exactly(file: Path) -> str:
    """DuckDB would expand a name as a pattern."""
    return literal(glob.escape(str(file.resolve())))


def _scan(files: list[Path]) -> str:
    """DuckDB would make columns of folders named like k=5."""
    return f"read_parquet([{', '.join(map(_exactly, files))}], hive_partitioning=false, union_by_name=true)"


def unreadable(file: object, error: Exception) -> ValueError:
    return ValueError(f"Cannot read {file}. {str(error).splitlines()[0]}")


def survey(db: Any, path: Path, cells: int) -> Layout:
    """The columns of a file or a folder, and its rows in pieces of about `cells` values."""
    files = files_at(path)
    shards = [describe(db, file, cells) for file in files]
    check_same_columns({shard.file: {column.alias for column in shard.columns} for shard in shards})
    types = {row[0]: row[1] for row in db.execute(f"DESCRIBE FROM {_scan(files)}").fetchall()}
    index = {column.alias for shard in shards for column in shard.columns if column.is_index}
    return Layout(types, index, [piece for shard in shards for piece in shard.pieces], _scan(files))


def check_same_columns(names: dict[Path, set[str]]) -> None:
    first = next(iter(names))
    for file, own in names.items():
        if own != names[first]:
            raise ValueError(f"{file} and {first} differ in the columns {sorted(own ^ names[first])}.")


def describe(db: Any, file: Path, cells: int) -> Shard:
    """A file's columns, and its rows in pieces of about `cells` values. Only its metadata is read."""
    try:
        columns = _columns(db, file)
        return Shard(file, columns, _pieces(db, file, columns, cells))
    except duckdb.Error as error:
        if _NO_COLUMNS in str(error):
            return Shard(file, [], [])
        raise unreadable(file, error) from None


def _columns(db: Any, file: Path) -> list[Column]:
    described = db.execute(f"DESCRIBE FROM {_scan([file])}").fetchall()
    names = _saved_names(db, file)
    if len(set(names)) != len(described):  # a name is repeated, and only DuckDB's tell the two apart
        names = [alias for alias, *_ in described]
    index = _index_names(db, file)
    return [
        Column(name, alias, kind, name in index or name.startswith(SAVED_INDEX))
        for name, (alias, kind, *_) in zip(names, described, strict=True)
    ]


def _saved_names(db: Any, file: Path) -> list[str]:
    """The schema is a tree, listed depth first. The columns are the children of its root."""
    _, *nodes = db.execute(f"SELECT name, num_children FROM parquet_schema({_exactly(file)})").fetchall()
    names = []
    nested = 0  # nodes still to come within the present column
    for name, children in nodes:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children or 0
    return names


def _index_names(db: Any, file: Path) -> list[Any]:
    """pandas and Dask save an index as ordinary columns, and mark them only in this note."""
    query = f"SELECT value FROM parquet_kv_metadata({_exactly(file)}) WHERE key = 'pandas'"
    notes = db.execute(query).fetchall()
    try:
        return [name for (note,) in notes for name in json.loads(note)["index_columns"]]
    except ValueError, LookupError, TypeError:  # it is not the note that they write
        return []


def _pieces(db: Any, file: Path, columns: list[Column], cells: int) -> list[Piece]:
    """The cuts fall between row groups where those are small. Each element of a list counts as a value."""
    groups = db.execute(
        f"SELECT any_value(row_group_num_rows), sum(num_values) FROM parquet_metadata({_exactly(file)}) "
        "WHERE row_group_num_rows > 0 GROUP BY row_group_id ORDER BY row_group_id"
    ).fetchall()
    if not groups:
        return []
    ends = list(itertools.accumulate(n for n, _ in groups))
    width = max(len(columns), *(math.ceil(values / n) for n, values in groups))
    most = max(1, cells // width)
    hides_numbers = any(column.alias.lower() == "file_row_number" for column in columns)  # DuckDB's own
    pieces = []
    start = 0
    while start < ends[-1]:
        after = ends[bisect.bisect_right(ends, start) : bisect.bisect_right(ends, start + 2 * most)]
        stop = max((end for end in after if end <= start + most), default=after[0] if after else start + most)
        rows = f"WHERE file_row_number >= {start} AND file_row_number < {stop}"
        if hides_numbers:
            rows = f"LIMIT {stop - start} OFFSET {start}"
        pieces.append(Piece(file, stop - start, f"(FROM {_scan([file])} {rows})"))
        start = stop
    return pieces
