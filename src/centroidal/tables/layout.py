"""The layout of a table of typed rows, whether those are lines of text or the rows of a sheet."""

from collections.abc import Sequence
from typing import NamedTuple

from .header import Start, find_start
from .limits import check_columns
from .separator import usual_width
from .splitting import WHITE_SPACE, Row

_COMMENT = "#"  # which NumPy writes before a header


class Layout(NamedTuple):
    header: list[str] | None
    width: int
    least_width: int  # of a row. Further columns have no name and no value so far, so a row may lack them.
    first_line: int  # of the data
    is_sure: bool  # whether a row of data was seen
    notes: list[str]


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def find_layout(
    head: list[Row], separator: str, has_header: bool | None, known: Sequence[str] = ()
) -> Layout | None:
    """From the first rows, unless all are blank. `known` is a header that is expected."""
    rows = [row for row in head if not is_blank(row.cells)]
    if not rows:
        return None
    width = usual_width(rows)
    check_columns(width)
    start = find_start(rows, width, has_header, known)
    body = rows[start.data :]
    header = None
    if start.header is not None:
        header = _fitted_header(rows[start.header].cells, body, separator)
        width = len(header)
        check_columns(width)
    least_width = width
    while least_width > 1 and _is_unused(least_width - 1, header, body):
        least_width -= 1
    notes = start.notes(rows, separator)
    return Layout(header, width, least_width, _first_line(head, rows, start), start.is_sure, notes)


def _fitted_header(cells: list[str], body: list[Row], separator: str) -> list[str]:
    widths = {len(row.cells) for row in body}
    if separator == WHITE_SPACE and cells[0] == _COMMENT and widths == {len(cells) - 1}:
        return cells[1:]
    if separator in (WHITE_SPACE, "\t") and widths == {len(cells) + 1}:
        has_row_names = len({row.cells[0] for row in body}) == len(body)
        if has_row_names and all(row.cells[-1].strip() for row in body):
            return ["", *cells]  # R gives no name to that column
    return cells


def _is_unused(column: int, header: list[str] | None, body: list[Row]) -> bool:
    has_name = header is not None and bool(header[column].strip())
    return not has_name and all(is_blank(row.cells[column : column + 1]) for row in body)


def _first_line(head: list[Row], rows: list[Row], start: Start) -> int:
    """Blank rows above the first row of data are left out, as they are below the last."""
    if start.data < len(rows):
        return rows[start.data].line
    last = head[-1]
    return last.line + 1 + sum(cell.count("\n") for cell in last.cells)
