"""Parquet files and folders, read a run of rows at a time through DuckDB."""

import bisect
import glob
import itertools
import re
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

SUFFIXES = ".parquet", ".pq"
SAVED_INDEX = "__index_level_", "__null_dask_index__"  # columns that pandas and Dask add
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")


def connect(**settings: Any) -> Any:
    """A database that never downloads anything."""
    db = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, **settings}
    )
    db.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")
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


class Layout(NamedTuple):
    types: dict[str, str]  # of the columns, by name
    pieces: list[Piece]
    source: str


def _scan(files: list[Path]) -> str:
    """DuckDB would expand a name as a pattern, and make columns of folders named like k=5."""
    names = ", ".join(literal(glob.escape(str(file.resolve()))) for file in files)
    return f"read_parquet([{names}], hive_partitioning=false, union_by_name=true)"


def unreadable(file: object, error: Exception) -> ValueError:
    return ValueError(f"Cannot read {file}. {str(error).splitlines()[0]}")


def _natural(path: Path) -> list[Any]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.as_posix())]


def find_files(path: Path) -> list[Path]:
    """In the order of their names, with part.2 before part.10. Hidden and _named ones are not data."""
    if not path.is_dir():
        path.stat()
        return [path]
    found = (file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES and not file.is_dir())
    files = [file for file in found if not any(part[0] in "._" for part in file.relative_to(path).parts)]
    if not files:
        raise ValueError(f"{path} is a folder with no Parquet files.")
    return sorted(files, key=_natural)


def survey(db: Any, path: Path, cells: int) -> Layout:
    """Cut the rows into pieces of about `cells` values, between row groups where those are small."""
    files, pieces, first = find_files(path), [], None
    for file in files:
        try:
            names = {row[0] for row in db.execute(f"DESCRIBE FROM {_scan([file])}").fetchall()}
            metadata = f"parquet_metadata({literal(glob.escape(str(file.resolve())))})"
            query = f"SELECT DISTINCT row_group_id, row_group_num_rows FROM {metadata} ORDER BY 1"
            ends = list(itertools.accumulate(size for _, size in db.execute(query).fetchall()))
        except duckdb.Error as error:
            raise unreadable(file, error) from None
        if names != (first := first or names):
            raise ValueError(f"{file} and {files[0]} differ in the columns {sorted(names ^ first)}.")
        most, start = max(1, cells // len(names)), 0
        while ends and start < ends[-1]:
            after = ends[bisect.bisect_right(ends, start) : bisect.bisect_right(ends, start + 2 * most)]
            stop = max(
                (end for end in after if end <= start + most), default=after[0] if after else start + most
            )
            rows = f"WHERE file_row_number >= {start} AND file_row_number < {stop}"
            if "file_row_number" in map(str.lower, names):  # the user's column hides DuckDB's
                rows = f"LIMIT {stop - start} OFFSET {start}"
            pieces.append(Piece(file, stop - start, f"(FROM {_scan([file])} {rows})"))
            start = stop
    types = {row[0]: row[1] for row in db.execute(f"DESCRIBE FROM {_scan(files)}").fetchall()}
    return Layout(types, pieces, _scan(files))
