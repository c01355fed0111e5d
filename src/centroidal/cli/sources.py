"""Opening a table in any of the formats."""

import csv
import gzip
import itertools
import re
import sys
import zlib
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from .. import parquet
from ..parquet import identifier, literal
from ..shards import PARQUET_SUFFIXES
from . import table as tables
from .decoding import transcode
from .delimited import read_delimited
from .options import ReadOptions
from .spelling import unique_names
from .table import ArrayTable, Table, Workspace, make_parts, stored_table

_JSON_TYPES = [
    ({"BIGINT", "UBIGINT"}, "HUGEINT"),
    ({"BIGINT", "UBIGINT", "DOUBLE"}, "DOUBLE"),
    ({"BOOLEAN"}, "BOOLEAN"),
    ({"VARCHAR"}, "VARCHAR"),
]


def open_table(space: Workspace, options: ReadOptions) -> Table:
    path, name = Path(options.file), "standard input" if options.file == "-" else options.file
    suffix = path.suffix.lower()
    if options.file != "-":
        path.stat()
    try:
        if suffix in PARQUET_SUFFIXES or (options.file != "-" and path.is_dir()):
            table = _read_parquet(space, path)
        elif suffix == ".npy":
            table = _read_array(space, path)
        elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            table = _read_workbook(space, path, options)
        else:
            table = _read_text(space, options)
    except (duckdb.Error, ValueError, LookupError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        reason = re.split(r"Possible (fixes|Solution)|\n\s*\n|LINE \d", str(error))[0]
        reason = re.sub(re.escape(str(space.folder)) + r"[^ ]*", lambda _: name, reason)
        raise ValueError(
            reason if reason.startswith("Cannot read") else f"Cannot read {name}. {reason}"
        ) from None
    if not table.n:
        raise ValueError(f"{name} has no rows of data.")
    table.decimal = options.decimal or table.decimal
    return table


def _read_text(space: Workspace, options: ReadOptions) -> Table:
    path = space.folder / "text"
    with sys.stdin.buffer if options.file == "-" else open(options.file, "rb") as file:
        encoding = transcode(file, options.encoding, path)
    with path.open(encoding="utf-8") as text:
        opening = re.match(r'\s*(\[\s*)?\{\s*["}]', text.read(2**16))
    if opening or re.search(r"(?i)\.(jsonl?|ndjson)(\.gz)?$", options.file):
        table = _read_json(space, path, bool(opening and opening[1]))
    else:
        table = read_delimited(space, path, options)
    if not options.encoding and not encoding.startswith("utf"):
        table.notes.append(f"Read the text as {encoding}. If it looks wrong, pass --encoding.")
    return table


def _read_parquet(space: Workspace, path: Path) -> Table:
    layout = parquet.survey(space.db, path, tables.PART_CELLS)
    selection = ", ".join(
        f"{identifier(name)}::{kind} AS c{c}" for c, (name, kind) in enumerate(layout.types.items())
    )
    space.run(f"CREATE VIEW cells AS SELECT {selection} FROM {layout.source}")
    pieces = ((piece.n, f"(SELECT {selection} FROM {piece.source})", piece.file) for piece in layout.pieces)
    table = Table(space, unique_names(list(layout.types)), make_parts(list(pieces)))
    table.index = frozenset(
        column for column, name in enumerate(layout.types) if name in layout.index_columns
    )
    return table


def _json_line(path: Path, row: int) -> str:
    with path.open(encoding="utf-8") as text:
        numbers = (number for number, line in enumerate(text, 1) if line.strip())
        return f"line {next(itertools.islice(numbers, row, None))}"


def _read_json(space: Workspace, path: Path, is_array: bool) -> Table:
    layout = "array" if is_array else "newline_delimited"
    space.run(
        "CREATE TABLE objects AS SELECT json::MAP(VARCHAR, JSON) AS row "
        f"FROM read_json_objects({literal(path)}, format='{layout}', hive_partitioning=false)"
    )
    entries = (
        "SELECT rowid AS number, unnest(map_keys(row)) AS key, "
        "generate_subscripts(map_keys(row), 1) AS place, "
        "json_type(unnest(map_values(row))) AS kind FROM objects"
    )
    found = space.run(
        f"SELECT key, list(DISTINCT kind) FROM ({entries}) "
        "GROUP BY key ORDER BY min(number * 1000000 + place)"
    ).fetchall()
    if not found:
        raise ValueError("Its objects have no keys.")
    columns = []
    for key, kinds in found:  # a column of mixed kinds stays JSON, so that each cell keeps its own
        kind = next((name for allowed, name in _JSON_TYPES if set(kinds) - {"NULL", None} <= allowed), None)
        columns.append(f"(row[{literal(key)}] ->> '$')::{kind}" if kind else f"row[{literal(key)}]")
    table = stored_table(space, unique_names([key for key, _ in found]), columns, "objects WHERE true")
    if not is_array:
        table.place = lambda row: _json_line(path, row)
    return table


def _read_array(space: Workspace, path: Path) -> Table:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if not isinstance(array, np.ndarray):
        raise ValueError("It holds several arrays. Save one with numpy.save.")
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(f"It must hold rows of numbers, not {array.dtype} of shape {array.shape}.")
    array = array.reshape(len(array), -1)
    return ArrayTable(space, unique_names([""] * array.shape[1]), array)


def _cell_text(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n").replace("\r", "\n")
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell


def _read_workbook(space: Workspace, path: Path, options: ReadOptions) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(str(path))
        if options.sheet and options.sheet not in book.sheet_names:
            raise ValueError(f"It has no sheet {options.sheet!r}. Its sheets are {book.sheet_names}.")
        sheets = map(book.get_sheet_by_name, [options.sheet] if options.sheet else book.sheet_names)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except CalamineError as error:
        raise ValueError(str(error)) from None
    with (space.folder / "text").open("w", encoding="utf-8", newline="") as text:
        text.write("\n" * (sheet.start or (0, 0))[0])
        csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in sheet.to_python())
    table = read_delimited(space, space.folder / "text", options._replace(separator=","))
    table.separator = None
    if len(book.sheet_names) > 1:
        table.notes.append(f"Read the sheet {sheet.name!r}. For another, pass --sheet.")
    return table
