"""Writing a table's rows back, with columns added."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..files import replacing
from .cells import Cells, as_text
from .csv_output import CsvWriter
from .names import new_names
from .retyping import Retyping, columns_to_retype
from .splitting import NO_SEPARATOR, WHITE_SPACE
from .survey import Survey
from .table import Dialect, Part, Table
from .typed_output import SHEET_COLUMNS, SHEET_ROWS, write_json_lines, write_parquet, write_xlsx

STANDARD_OUTPUT = "-"
_TEXT_SUFFIXES = ".csv", ".tsv"
_JSON_SUFFIXES = ".jsonl", ".ndjson"
_SUFFIXES = *_TEXT_SUFFIXES, *_JSON_SUFFIXES, ".parquet", ".xlsx"


class Added(NamedTuple):
    """The new columns."""

    names: list[str]
    cells: Callable[[Part], list[Cells]]  # asked for each part, in order


def _suffix(out: str) -> str:
    return ".csv" if out == STANDARD_OUTPUT else Path(out).suffix.lower()


def check_format(out: str) -> None:
    if _suffix(out) not in _SUFFIXES:
        raise ValueError(f"Cannot tell the format of {out}. Name it .csv, .tsv, .parquet, .jsonl or .xlsx.")


def check_room(out: str, table: Table, added: int = 1) -> None:
    """Refuse a table that is too large for the format."""
    width = len(_kept_columns(table)) + added
    if _suffix(out) == ".xlsx" and (table.n >= SHEET_ROWS or width > SHEET_COLUMNS):
        raise ValueError(
            f"Cannot write {out}: a sheet's limit is {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns. "
            "Write another format."
        )


def _kept_columns(table: Table) -> range:
    """Nobody wants an array's numbers back as text."""
    return range(len(table.names) if table.array is None else 0)


def write_table(survey: Survey, source: str, added: Added, out: str, guards_formulas: bool) -> list[str]:
    """`source` names the file that the table came from. Returns notes for the user."""
    table = survey.table
    check_room(out, table, len(added.names))
    kept = len(_kept_columns(table))
    names = new_names(added.names, table.names[:kept])
    notes = []
    if names[0] != added.names[0]:
        notes.append(f"The table has a {added.names[0]} column already, so the new one is {names[0]}.")
    suffix = _suffix(out)
    with contextlib.nullcontext() if out == STANDARD_OUTPUT else replacing(out) as draft:
        if suffix in _TEXT_SUFFIXES:
            writer = CsvWriter(_dialect(table, source, out), guards_formulas)
            with contextlib.nullcontext(sys.stdout.buffer) if draft is None else draft.open("wb") as file:
                return notes + writer.write(file, table.header[:kept] + names, _as_typed(survey, added))
        assert draft is not None
        is_json = suffix in _JSON_SUFFIXES
        retyping = Retyping(survey, columns_to_retype(survey, keeps_mixed=suffix != ".parquet"), is_json)
        parts = (retyping.apply(part) + added.cells(part) for part in table.parts())
        if is_json:
            write_json_lines(draft, table.names[:kept] + names, parts)
        elif suffix == ".xlsx":
            write_xlsx(draft, table.header[:kept] + names, parts)
        else:
            header = table.names if table.metadata is None else table.header
            write_parquet(draft, header[:kept] + names, parts, table.metadata)
    return notes


def _dialect(table: Table, source: str, out: str) -> Dialect:
    """That of the input, unless the files' names ask for another separator."""
    dialect = table.dialect or Dialect(",")
    if _suffix(out) == ".tsv":
        return dialect._replace(separator="\t")
    is_converted = ".tsv" in Path(source.lower()).suffixes and out != STANDARD_OUTPUT
    if is_converted or dialect.separator in (WHITE_SPACE, NO_SEPARATOR):  # which cannot hold an empty cell
        return dialect._replace(separator=",")
    return dialect


def _as_typed(survey: Survey, added: Added) -> Iterator[list[Cells]]:
    """The cells as they were typed, and the new ones with the same decimal mark."""
    for part in survey.table.parts():
        new = added.cells(part)
        has_fractions = any(pa.types.is_floating(cells.type) for cells in new)
        if has_fractions and survey.table.dialect and survey.table_decimal() == "comma":
            new = [pc.replace_substring(as_text(cells), ".", ",") for cells in new]
        yield [*part.cells.values(), *new]
