"""Opening a table in any of the formats."""

import contextlib
import gzip
import itertools
import re
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..shards import NPY_SUFFIX, PARQUET_SUFFIXES
from .cells import as_text
from .decoding import read_blocks
from .endings import MOST_FOOTNOTES, drop_footnotes
from .frames import read_npy
from .parquet_table import ParquetTable
from .stored import Batches
from .survey import Survey
from .table import ReadOptions, Table
from .text import TextReader
from .totals import drop_totals

STANDARD_INPUT = "-"
_WORKBOOKS = ".xlsx", ".xlsm", ".xls", ".ods"
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.gz)?$", re.IGNORECASE)


def open_table(file: str, options: ReadOptions, known: Sequence[str] = ()) -> Survey:
    """The table, with what has been seen of its columns. `known` is a header that is expected."""
    name = "standard input" if file == STANDARD_INPUT else file
    if file != STANDARD_INPUT:
        Path(file).stat()
    try:
        table = _read(file, options, known)
    except (ValueError, LookupError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        reason = str(error)
        is_named = reason.startswith("Cannot read")
        raise ValueError(reason if is_named else f"Cannot read {name}. {reason}") from None
    if not table.n:
        raise ValueError(f"{name} has no rows of data.")
    survey = Survey(table)
    if table.array is None:
        drop_totals(survey)
    return survey


def _read(file: str, options: ReadOptions, known: Sequence[str]) -> Table:
    path = Path(file)
    suffix = path.suffix.lower()
    if suffix == NPY_SUFFIX:
        return read_npy(path)
    table: Table
    if suffix in PARQUET_SUFFIXES or (file != STANDARD_INPUT and path.is_dir()):
        table = ParquetTable(path)
        table.decimal = options.decimal
        return table
    if suffix in _WORKBOOKS:
        from .workbook import read_workbook  # imports calamine

        table, batches = read_workbook(path, options, known)
        drop_footnotes(table, batches, None)
    else:
        table = _read_text(file, options, known)
    _drop_unused_columns(table)
    return table


def _read_text(file: str, options: ReadOptions, known: Sequence[str]) -> Table:
    reader = TextReader(options, known, is_json=bool(_JSON_NAME.search(file)))
    batches = Batches()
    first_bad = None  # the first row that has a problem
    problem = ""
    with contextlib.nullcontext(sys.stdin.buffer) if file == STANDARD_INPUT else open(file, "rb") as source:
        for block in itertools.chain(read_blocks(source), [b""]):  # type: ignore[arg-type]
            reader.add(block)
            batch = reader.take() if not block or reader.waiting >= reader.batch_size else None
            if batch is None:
                continue
            if batch.problems and first_bad is None:
                first_bad = batches.n + min(batch.problems)
                problem = batch.problems[min(batch.problems)]
            batches.add(batch)
            if first_bad is not None and batches.n - first_bad > MOST_FOOTNOTES:
                break
    if reader.rows is None:
        raise ValueError("The file is empty.")
    table = reader.table(batches)
    if table.dialect and not block:
        drop_footnotes(table, batches, first_bad)
    if first_bad is not None and first_bad < table.n:
        advice = "Mend or remove it" + (", or give the right --separator." if table.dialect else ".")
        raise ValueError(f"Its {table.place(first_bad)} {problem}. {advice}")
    if not table.names:
        raise ValueError("Its objects have no keys.")
    return table


def _drop_unused_columns(table: Table) -> None:
    """Those at the right with no name and no value, as when every line ends in a separator."""
    while table.n and len(table.names) > 1 and not (table.has_header and table.header[-1].strip()):
        last = len(table.names) - 1
        for part in () if table.types[last] == pa.null() else table.parts([last]):
            if pc.max(pc.binary_length(pc.utf8_trim_whitespace(as_text(part.cells[last])))).as_py():
                return
        table.drop_last_column()
