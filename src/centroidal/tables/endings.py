"""Where a table ends: above blank rows, notes and a row of totals."""

import re

import numpy as np
import pyarrow as pa

from ..arrays import Array
from .cells import Cells, end_to_end
from .layout import is_blank
from .numbers import Style, readings
from .stored import Batches
from .survey import Survey
from .table import Table
from .values import read_columns
from .wording import counted, quoted

MOST_FOOTNOTES = 25
_LEAST_SUMMED = 5  # rows; among fewer, one is too often the sum of the others by chance
_JUDGED_ROWS = 200  # at the end; only a row that is the largest of these may be the totals of all
_TOTALS_TOLERANCE = 2e-4  # relative, for cells that were rounded after they were summed
_TOTALS_LABEL = re.compile(r"\W*(grand |overall )?(totals?|sum|summe|gesamt\w*|totaal|totale|somme)\b", re.I)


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
        gap = batches.line(row) - batches.line(above) - 1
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


def drop_totals(table: Table, survey: Survey) -> None:
    """A row of totals would become a cluster of its own, and squash every column's scale."""
    if table.n <= _LEAST_SUMMED:
        return
    columns = range(len(table.names))
    styles = {column: survey.loose_style(column) for column in survey.numeric(columns)}
    if not styles:
        return
    written = survey.written(columns)
    tail = list(table.parts(sorted({*written, *styles}), max(0, table.n - _JUDGED_ROWS)))
    last_cells = (
        end_to_end([tail[-1].cells[column][-1:] for column in written]).to_pylist() if written else []
    )
    is_labeled = any(map(_TOTALS_LABEL.match, last_cells))
    values = np.concatenate([_numbers(part.cells, styles) for part in tail])
    last = values[-1]
    present = int((~np.isnan(last)).sum())
    is_top = (np.abs(last) >= np.fmax.reduce(np.abs(values))) & (last != 0)
    if not is_labeled and 2 * is_top.sum() < max(1, present):  # which spares most tables a pass
        return
    matches = int(_are_sums(table, styles, last).sum())
    has_blank = any(not cell.strip() for cell in last_cells)
    is_likely = 2 * matches >= present and matches >= (1 if has_blank else 2)
    if is_likely or (is_labeled and matches):
        table.n -= 1
        table.notes.append(f"Skipped the last row, at {table.place(table.n)}, which holds totals.")


def _numbers(cells: dict[int, Cells], styles: dict[int, Style]) -> Array:
    """With NaN for all that is no finite number."""
    values = read_columns([cells[column] for column in styles], list(styles.values()))
    values[np.isinf(values)] = np.nan
    return values


def _are_sums(table: Table, styles: dict[int, Style], last: Array) -> Array:
    sums = np.zeros(len(styles))
    terms = np.zeros(len(styles), np.int64)
    with np.errstate(over="ignore", invalid="ignore"):
        for part in table.parts(list(styles)):
            values = np.nan_to_num(_numbers(part.cells, styles))
            sums += values.sum(axis=0)
            terms += np.count_nonzero(values, axis=0)
        has_several = terms > 2  # the total and one other are merely equal
        return np.asarray(has_several & np.isclose(sums - last, last, rtol=_TOTALS_TOLERANCE, atol=0))
