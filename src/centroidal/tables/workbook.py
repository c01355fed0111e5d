"""The sheet of a workbook, as batches of rows."""

import datetime
import itertools
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from . import limits, sheet_extent
from .cells import column_of
from .header import HEAD_ROWS
from .layout import find_layout
from .splitting import Row
from .stored import Batch, Batches, StoredTable
from .table import ReadOptions

_BATCH_CELLS = 2**20  # which are Python's objects for a while
_LARGEST_TYPED = 1e16  # a whole number below this was typed as one


class _Sheet(NamedTuple):
    cells: Any  # calamine's
    lines: Sequence[int]  # the number of each of its rows, from the sheet's very first

    @property
    def size(self) -> int:
        return int(self.cells.height * self.cells.width)


def read_workbook(path: Path, options: ReadOptions, known: Sequence[str]) -> tuple[StoredTable, Batches]:
    try:
        sheet, count = _choose_sheet(path, options.sheet)
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, StopIteration) as error:
        raise ValueError(str(error) or "It is damaged.") from None
    rows = _filled_rows(sheet)
    head = list(itertools.islice(rows, HEAD_ROWS))
    typed = [Row(line, list(map(_text, cells))) for line, cells in head]
    layout = find_layout(typed, ",", options.header, known)
    if layout is None:
        raise ValueError("The sheet has no values.")
    batches = Batches()
    data = (row for row in itertools.chain(head, rows) if row[0] >= layout.first_line)
    for run in itertools.batched(data, max(1, _BATCH_CELLS // layout.width), strict=False):
        lines, cells = zip(*run, strict=True)
        columns = [column_of(_plain(values)) for values in zip(*cells, strict=True)]
        batches.add(Batch(columns, np.array(lines), {}))
    table = StoredTable(layout.header, layout.width, batches, "row")
    table.decimal = options.decimal
    table.notes = layout.notes
    if count > 1:
        table.notes.insert(0, f"Read the sheet {sheet.cells.name!r}. For another, pass --sheet.")
    return table, batches


def _choose_sheet(path: Path, wanted: str | None) -> tuple[_Sheet, int]:
    """The one that is wanted, or the largest that is visible; and how many there are."""
    is_xlsx = path.suffix.lower() in (".xlsx", ".xlsm") and zipfile.is_zipfile(path)
    if is_xlsx:
        sheet_extent.check_unpacked_size(path)
    with CalamineWorkbook.from_path(path) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        if wanted is not None and wanted not in names:
            raise ValueError(f"It has no sheet {wanted!r}. Its sheets are {names}.")
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        candidates = (visible or names) if wanted is None else [wanted]
        if not candidates:
            raise ValueError("It has no sheet of cells.")
        opened = (_open_sheet(book, name, path if is_xlsx else None) for name in candidates)
        return max(opened, key=lambda sheet: sheet.size), len(names)


def _open_sheet(book: CalamineWorkbook, name: str, xlsx: Path | None) -> _Sheet:
    packed = sheet_extent.pack_if_sparse(xlsx, name) if xlsx else None
    if packed:
        book = CalamineWorkbook.from_filelike(packed.file)
    cells = book.get_sheet_by_name(name, load_merged_cells=False)
    limits.check_sheet(name, cells.height * cells.width)
    return _Sheet(cells, packed.rows if packed else range(1, (cells.end or (0, 0))[0] + 2))


def _filled_rows(sheet: _Sheet) -> Iterator[tuple[int, list[Any]]]:
    """With their numbers. An error's cell is empty."""
    if not sheet.size:
        return
    for line, cells in zip(sheet.lines, sheet.cells.iter_rows(empty_as_none=True), strict=False):
        if cells.count(None) < len(cells):
            yield line, cells


def _plain(values: Sequence[Any]) -> list[Any]:
    """A workbook holds every number as a float, and a date apart from a moment only by its time."""
    plain = [_whole(value) if type(value) is float else value for value in values]
    if {datetime.date, datetime.datetime} <= set(map(type, plain)):
        midnight = datetime.time()
        return [datetime.datetime.combine(v, midnight) if type(v) is datetime.date else v for v in plain]
    return plain


def _whole(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < _LARGEST_TYPED else value


def _text(value: Any) -> str:
    return "" if value is None else str(_whole(value) if type(value) is float else value)
