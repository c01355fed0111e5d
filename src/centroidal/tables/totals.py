"""A row of totals, which would become a cluster of its own and squash every column's scale."""

import re

import numpy as np

from ..arrays import Array
from .cells import Cells, end_to_end
from .numbers import Style
from .survey import Survey
from .table import Table
from .values import read_columns

_LEAST_SUMMED = 5  # rows; among fewer, one is too often the sum of the others by chance
_JUDGED_ROWS = 200  # at the end; only a row that is the largest of these may be the totals of all
_TOTALS_TOLERANCE = 2e-4  # relative, for cells that were rounded after they were summed
_TOTALS_LABEL = re.compile(r"\W*(grand |overall )?(totals?|sum|summe|gesamt\w*|totaal|totale|somme)\b", re.I)


def drop_totals(table: Table, survey: Survey) -> None:
    """Drop the last row, if it is one."""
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
        return np.asarray(has_several & _are_equal(sums - last, last))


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
