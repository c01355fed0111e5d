"""Where a table ends: above any blank rows and footnotes."""

import pyarrow as pa

from .cells import end_to_end
from .layout import is_blank
from .numbers import readings
from .stored import Batches
from .table import Table
from .wording import counted, quoted

MOST_FOOTNOTES = 25


def drop_footnotes(table: Table, batches: Batches, first_ragged: int | None) -> None:
    """Drop the blank rows at the end, and lone cells that stand apart below the table.

    A line that is not split into the table's columns stands apart by itself.
    """
    rows, cells = _last_filled_rows(batches, len(table.names))
    table.n = rows[0] + 1 if rows else 0
    notes = []
    for place, row in enumerate(rows[:-1]):
        filled = [cell for cell in cells[place] if cell.strip()]
        if len(filled) > 1 or len(table.names) == 1:
            break
        above = rows[place + 1]
        breaks = "".join(cells[place + 1]).count("\n") if table.dialect else 0  # within the row above
        gap = max(0, batches.line(row) - batches.line(above) - 1 - breaks)
        is_word = not readings(pa.array(filled)).is_number[0]
        if (is_word and (gap or row == first_ragged)) or gap > MOST_FOOTNOTES:
            table.n = above + 1
            lines = counted(place + 1, "line")
            notes = [f"Skipped {lines} below the table, from {quoted(filled[0])} at {table.place(row)}."]
    table.notes += notes


def _last_filled_rows(batches: Batches, width: int) -> tuple[list[int], list[list[str]]]:
    """Their numbers and their cells, from the last one up to the first with several cells."""
    rows: list[int] = []
    found: list[list[str]] = []
    for number in reversed(range(len(batches.starts) - 1)):
        batch = batches.batch(number)
        stop = batch.n
        size = 2  # the usual case: the last row is whole
        while stop:
            start = max(0, stop - size)
            flat = end_to_end([batch.column(column)[start:stop] for column in range(width)]).to_pylist()
            for row in reversed(range(stop - start)):
                cells = flat[row :: stop - start]
                if is_blank(cells):
                    continue
                rows.append(batches.starts[number] + start + row)
                found.append(cells)
                if len(rows) > MOST_FOOTNOTES or sum(bool(cell.strip()) for cell in cells) > 1:
                    return rows, found
            stop = start
            size *= 2
    return rows, found
