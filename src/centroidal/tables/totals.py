"""A row of totals, which would become a cluster of its own and squash every column's scale."""

import re

import numpy as np

from ..arrays import Array
from .cells import Cells, end_to_end
from .numbers import Style
from .survey import Survey
from .table import Part, Table
from .values import read_columns

_LEAST_SUMMED = 5  # rows; among fewer, one is too often the sum of the others by chance
_JUDGED_ROWS = 200  # at the end; only a row that is the largest of these may be the totals of all
_MOST_SUMMARIES = 6  # rows, with that of the totals
_SUMMARY_LABEL = re.compile(r"\W*(average|avg|mean|median|min(imum)?|max(imum)?|count)\W*", re.I)
_TOTALS_TOLERANCE = 2e-4  # relative, for cells that were rounded after they were summed
_TOTALS_LABEL = re.compile(r"\W*(grand |overall )?(totals?|sum|summe|gesamt\w*|totaal|totale|somme)\b", re.I)


def drop_totals(survey: Survey) -> None:
    """Drop the last row if it is one, or a labeled one with the rows of averages and the like below it."""
    table = survey.table
    columns = range(len(table.names))
    styles = {column: survey.loose_style(column) for column in survey.numeric(columns)}
    if not styles:
        return
    written = survey.written(columns)
    tail = list(table.parts(sorted({*written, *styles}), max(0, table.n - _JUDGED_ROWS)))
    values = np.concatenate([_numbers(part.cells, styles) for part in tail])
    last_texts = [texts for part in tail for texts in _last_texts(part, written)][-_MOST_SUMMARIES:]
    while len(last_texts) > 1 and any(map(_SUMMARY_LABEL.fullmatch, last_texts[-1])):
        last_texts.pop()
        values = values[:-1]
    row = tail[0].start + len(values) - 1
    if _holds_totals(table, styles, row, values, last_texts[-1]):
        below = ", and the rows below it" if row < table.n - 1 else ""
        table.notes.append(f"Skipped the row of totals at {table.place(row)}{below}.")
        table.n = row


def _last_texts(part: Part, columns: list[int]) -> list[list[str]]:
    count = min(part.n, _MOST_SUMMARIES)
    cells = end_to_end([part.cells[column][-count:] for column in columns]).to_pylist() if columns else []
    return [cells[row::count] for row in range(count)]


def _holds_totals(table: Table, styles: dict[int, Style], row: int, values: Array, texts: list[str]) -> bool:
    """`values` are the numbers of some rows that end with this one, and `texts` are its other cells."""
    last = values[-1]
    if any(map(_TOTALS_LABEL.match, texts)):
        return bool(_are_sums(table, styles, row, last).any())
    present = int((~np.isnan(last)).sum())
    is_top = (np.abs(last) >= np.fmax.reduce(np.abs(values))) & (last != 0)
    if row < _LEAST_SUMMED or 2 * is_top.sum() < max(1, present):  # which spares most tables a pass
        return False
    matches = int(_are_sums(table, styles, row, last).sum())
    has_blank = any(not text.strip() for text in texts)
    return 2 * matches >= present and matches >= (1 if has_blank else 2)


def _numbers(cells: dict[int, Cells], styles: dict[int, Style]) -> Array:
    """With NaN for all that is no finite number."""
    values = read_columns([cells[column] for column in styles], list(styles.values()))
    values[np.isinf(values)] = np.nan
    return values


def _are_sums(table: Table, styles: dict[int, Style], row: int, cells: Array) -> Array:
    """Which `cells` are the sums of their columns above the `row`."""
    sums = np.zeros(len(styles))
    terms = np.zeros(len(styles), np.int64)
    with np.errstate(over="ignore", invalid="ignore"):
        for part in table.parts(list(styles)):
            values = np.nan_to_num(_numbers(part.cells, styles)[: max(0, row - part.start)])
            sums += values.sum(axis=0)
            terms += np.count_nonzero(values, axis=0)
        return np.asarray((terms > 1) & _are_equal(sums, cells))  # with one term, two cells are merely equal


def _are_equal(sums: Array, cells: Array) -> Array:
    return np.isclose(sums, cells, rtol=_TOTALS_TOLERANCE, atol=0)


class RunningTotals:
    """For a stream, where no row is known to be the last. So one must also dwarf all those before it."""

    def __init__(self, width: int) -> None:
        self._sums = np.zeros(width)
        self._largest = np.zeros(width)

    def find(self, values: Array) -> list[int]:
        """The places of any rows of totals among the next rows."""
        values = np.nan_to_num(values)
        sizes = np.abs(values)
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.cumsum(np.vstack([self._sums, values]), axis=0)
            largest = np.maximum.accumulate(np.vstack([self._largest, sizes]), axis=0)
            matches = (sizes > _LEAST_SUMMED * largest[:-1]) & _are_equal(sums[:-1], values)
        self._sums = sums[-1]
        self._largest = largest[-1]
        is_total = 2 * matches.sum(axis=1) >= np.maximum(1, np.count_nonzero(values, axis=1))
        return list(np.flatnonzero(is_total).tolist())
