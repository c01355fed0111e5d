"""Opening a table in any of the formats."""

import codecs
import csv
import glob
import gzip
import io
import re
import sys
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from .delimited import read_delimited
from .options import ReadOptions
from .spelling import unique_names
from .table import Table, Workspace, identifier, literal

# Among all the encodings, a few accents in a Western file are often taken for another code page.
_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "cp1252",
    "cp1251",
    "cp932",
    "gb18030",
    "cp949",
]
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
        if suffix in (".parquet", ".pq") or (options.file != "-" and path.is_dir()):
            table = _read_parquet(space, path)
        elif suffix == ".npy":
            table = _read_array(space, path)
        elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            table = _read_workbook(space, path, options)
        else:
            table = _read_text(
                space, sys.stdin.buffer.read() if options.file == "-" else path.read_bytes(), options
            )
    except (duckdb.Error, ValueError, EOFError, gzip.BadGzipFile) as error:
        reason = re.split(r"Possible (fixes|Solution)|\n\s*\n|LINE \d", str(error))[0]
        raise ValueError(
            f"Cannot read {name}. {re.sub(re.escape(str(space.folder)) + r'[^ ]*', name, reason)}"
        ) from None
    if not table.n:
        raise ValueError(f"{name} has no rows of data.")
    table.decimal = options.decimal or table.decimal
    return table


def _read_text(space: Workspace, data: bytes, options: ReadOptions) -> Table:
    from charset_normalizer import from_bytes

    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    if options.encoding:
        text, encoding = codecs.decode(data, options.encoding), "utf_8"
    elif match := from_bytes(data, cp_isolation=_ENCODINGS, threshold=0.6).best():
        text, encoding = str(match), match.encoding
    else:
        raise ValueError("It is not text in a common encoding. If it is text, pass --encoding.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    is_json = re.match(r'\s*(\[\s*)?\{\s*["}]', text)
    table = _read_json(space, text) if is_json else read_delimited(space, text, options)
    if not encoding.startswith(("utf", "ascii")):
        table.notes.append(f"Read the text as {encoding}. If it looks wrong, pass --encoding.")
    return table


def _typed_table(space: Workspace, names: list[str], source: str, columns: list[str]) -> Table:
    selection = ", ".join(f"{column} AS c{place}" for place, column in enumerate(columns))
    space.run(f"CREATE VIEW cells AS SELECT {selection} FROM {source}")
    return Table(space, unique_names(names), space.run("SELECT count(*) FROM cells").fetchone()[0])


def _read_parquet(space: Workspace, path: Path) -> Table:
    files = (
        sorted(
            file for file in path.rglob("*") if file.suffix.lower() in (".parquet", ".pq") and file.is_file()
        )
        if path.is_dir()
        else [path]
    )
    if not files:
        raise ValueError("It is a folder with no Parquet files.")
    # DuckDB would expand a name as a pattern, and make columns of folders named like k=5.
    source = (
        f"read_parquet([{', '.join(literal(glob.escape(str(file.resolve()))) for file in files)}], "
        "hive_partitioning=false)"
    )
    names = [row[0] for row in space.run(f"DESCRIBE FROM {source}").fetchall()]
    return _typed_table(space, names, source, list(map(identifier, names)))


def _read_json(space: Workspace, text: str) -> Table:
    path, layout = (
        space.folder / "rows.json",
        "array" if text.lstrip().startswith("[") else "newline_delimited",
    )
    path.write_text(text, "utf-8")
    space.run(
        "CREATE TABLE objects AS SELECT json::MAP(VARCHAR, JSON) AS row "
        f"FROM read_json_objects({literal(path)}, format='{layout}')"
    )
    entries = (
        "SELECT rowid AS number, unnest(map_keys(row)) AS key, generate_subscripts(map_keys(row), "
        "1) AS place, json_type(unnest(map_values(row))) AS kind FROM objects"
    )
    found = space.run(
        f"SELECT key, list(DISTINCT kind) FROM ({entries}) GROUP BY key ORDER BY min((number, place))"
    ).fetchall()
    if not found:
        raise ValueError("Its objects have no keys.")
    columns = []
    for key, kinds in found:  # a column of mixed kinds stays JSON, so that each cell keeps its own
        kind = next((name for allowed, name in _JSON_TYPES if set(kinds) - {"NULL", None} <= allowed), None)
        columns.append(f"(row[{literal(key)}] ->> '$')::{kind}" if kind else f"row[{literal(key)}]")
    table = _typed_table(space, [key for key, _ in found], "objects", columns)
    if layout != "array":
        table.place = lambda row: (
            f"line {[number for number, line in enumerate(text.split(chr(10)), 1) if line.strip()][row]}"
        )
    return table


def _read_array(space: Workspace, path: Path) -> Table:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(f"It must hold rows of numbers, not {array.dtype} of shape {array.shape}.")
    array = np.asarray(array).reshape(len(array), -1)
    columns = np.array(
        array.T,
        np.float32
        if array.dtype == np.float16
        else np.uint8
        if array.dtype == bool
        else array.dtype.newbyteorder("="),
        order="C",
    )
    space.db.register("columns", {f"c{place}": column for place, column in enumerate(columns)})
    table = _typed_table(
        space, [""] * len(columns), "columns", [f"c{place}" for place in range(len(columns))]
    )
    table.array = columns.T
    return table


def _cell_text(cell: Any) -> Any:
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
    text, (top, _) = io.StringIO(), sheet.start or (0, 0)
    csv.writer(text, lineterminator="\n").writerows(
        [[]] * top + [list(map(_cell_text, row)) for row in sheet.to_python()]
    )
    table = read_delimited(space, text.getvalue().replace("\r\n", "\n"), options._replace(separator=","))
    table.separator = None
    if len(book.sheet_names) > 1:
        table.notes.append(f"Read the sheet {sheet.name!r}. For another, pass --sheet.")
    return table
