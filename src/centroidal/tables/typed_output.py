"""Rows in the formats that have types: Parquet, JSON Lines and xlsx."""

import datetime
import decimal
import itertools
import json
import math
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..parquet import holds_numbers, holds_vectors
from ..threads import pipelined
from .cells import TEXT, Cells, as_text, bytes_of, is_mixed, is_text, spell_whole_numbers, to_json

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
_SHEET_CELL_CHARACTERS = 32_767
_SHEET_WHOLE_NUMBERS = 10**15  # a spreadsheet rounds one that is longer
_SHEET_FIRST_YEAR = 1900
_DATE_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_ENCODED_VALUES = 2**14  # at a time. With Arrow's own 1,024, vectors take a tenth longer.
_JSON_AT_ONCE = 2  # parts; Python's own lock holds back more


def write_parquet(path: Path, names: list[str], parts: Iterable[list[Cells]], metadata: Any) -> None:
    """Each part is a row group, so that any reader can take the file a little at a time."""
    import pyarrow.parquet

    metadata = _with_names_as_text(metadata)
    batches = (pa.record_batch(columns, names, metadata=metadata) for columns in parts)
    first = next(batches)
    # Floats seldom repeat, and looking for repeats takes longer than writing them does.
    repeating = [field.name for field in first.schema if not _holds_floats(field.type)]
    searched = [field.name for field in first.schema if not holds_vectors(field.type)]
    options = {"use_dictionary": repeating, "write_statistics": searched, "write_batch_size": _ENCODED_VALUES}
    with (
        pa.OSFile(str(path), "wb") as file,
        pyarrow.parquet.ParquetWriter(file, first.schema, **options) as writer,
    ):
        list(pipelined(writer.write_batch, itertools.chain([first], batches), depth=1))


def _with_names_as_text(metadata: Any) -> Any:
    """pandas notes if its columns' names were numbers or tuples, and would fail to make `cluster` one."""
    try:
        note = json.loads(metadata[b"pandas"])
        if [level["pandas_type"] for level in note["column_indexes"]] in ([], ["unicode"]):
            return metadata
    except ValueError, LookupError, TypeError:  # there is none, or it is not the note that pandas writes
        return metadata
    return metadata | {b"pandas": json.dumps(note | {"column_indexes": []}).encode()}


def _holds_floats(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind)) or holds_vectors(kind)


def write_json_lines(path: Path, names: list[str], parts: Iterable[list[Cells]]) -> None:
    keys = [("," if place else "{") + to_json(name) + ":" for place, name in enumerate(names)]

    def render(columns: list[Cells]) -> bytes:
        pieces = itertools.chain.from_iterable(zip(keys, map(_as_json, columns), strict=True))
        return bytes_of(pc.binary_join_element_wise(*pieces, "}\n", ""))[0].tobytes()

    with path.open("wb") as file:
        file.writelines(pipelined(render, parts, _JSON_AT_ONCE))


def _as_json(cells: Cells) -> Cells:
    """JSON has no NaN and no infinity, so those are null."""
    kind = cells.type
    text = cells.storage.cast(TEXT) if is_mixed(kind) else as_text(cells)
    if pa.types.is_floating(kind):
        is_whole = spell_whole_numbers(text)
        text = pc.binary_join_element_wise(text, pc.if_else(is_whole, ".0", ""), "")
        text = pc.if_else(pc.is_finite(cells.cast(pa.float64())), text, None)
    elif holds_vectors(kind):
        if b"n" in bytes_of(text)[0].tobytes():
            text = pc.replace_substring_regex(text, "-?(nan|inf)", "null")
    elif not (is_mixed(kind) or holds_numbers(kind) or pa.types.is_boolean(kind) or pa.types.is_nested(kind)):
        text = pa.array(list(map(json.encoder.encode_basestring, text.to_pylist())), TEXT)
    return pc.if_else(cells.is_null(), None, text).fill_null("null")


def write_xlsx(path: Path, header: list[str], parts: Iterable[list[Cells]]) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory(prefix="centroidal-", ignore_cleanup_errors=True) as folder:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = _Sheet(book)
        rows = (row for columns in parts for row in zip(*map(_for_sheet, columns), strict=True))
        for number, row in enumerate(itertools.chain([header], rows)):
            for column, value in enumerate(row):
                if value is not None:
                    sheet.write(number, column, value)
        book.close()


def _for_sheet(cells: Cells) -> list[Any]:
    """Python's values. What a sheet has no type for is text."""
    kind = cells.type
    if is_mixed(kind):
        return [None if text is None else json.loads(text) for text in cells.storage.to_pylist()]
    if kind in (pa.float32(), pa.float16()):  # as it is printed, and not 0.10000000149
        cells = cells.cast(TEXT).cast(pa.float64())
    elif pa.types.is_timestamp(kind) and kind.tz is None:
        cells = cells.cast(pa.timestamp("us"), safe=False)
    elif pa.types.is_timestamp(kind) or pa.types.is_nested(kind) or is_text(kind):
        return [text or None for text in as_text(cells).to_pylist()]
    return list(cells.to_pylist())


class _Sheet:
    """Each value is written by its type, so that no text can become a formula, a link or a number."""

    def __init__(self, book: Any) -> None:
        self._sheet = book.add_worksheet()
        self._formats = {kind: book.add_format({"num_format": form}) for kind, form in _DATE_FORMATS.items()}

    def write(self, row: int, column: int, value: Any) -> None:
        kind = type(value)
        if kind is bool:
            self._sheet.write_boolean(row, column, value)
        elif _is_number_for_sheet(value):
            self._sheet.write_number(row, column, value)
        elif kind in self._formats and getattr(value, "year", _SHEET_FIRST_YEAR) >= _SHEET_FIRST_YEAR:
            self._sheet.write_datetime(row, column, value, self._formats[kind])
        elif value == value:
            self._write_text(row, column, to_json(value) if kind in (list, dict) else str(value))

    def _write_text(self, row: int, column: int, text: str) -> None:
        if len(text) > _SHEET_CELL_CHARACTERS:
            raise ValueError(
                f"Row {row} has a cell longer than a sheet's limit of {_SHEET_CELL_CHARACTERS:,} characters. "
                "Write another format."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # which XlsxWriter would take for its own XML
            self._sheet.write_rich_string(row, column, text[0], text[1:-1], text[-1])
        else:
            self._sheet.write_string(row, column, text)


def _is_number_for_sheet(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) < _SHEET_WHOLE_NUMBERS
    return isinstance(value, float | decimal.Decimal) and math.isfinite(value)
