"""Where a table begins: below its titles, with a header or without, and perhaps with a row of units."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from .cells import TEXT, flags
from .names import name_key
from .numbers import readings
from .splitting import Row
from .wording import counted, quoted

HEAD_ROWS = 80  # that the layout is judged by: the titles, and twice as many rows of data
MOST_TITLES = 25
JUDGED_COLUMNS = 200  # the first so many tell as much as all would

_YEARS = 1700, 2200
_LEAST_RUN = 3  # numbers; any two are in order and evenly spaced
_LEAST_ORDERED = 4  # with further evidence. A row of so many is in order by chance once in 12 times.
_SURELY_SPACED = 5  # with none. Answers from 1 to 5 are evenly spaced by chance once in 1,500 times.
_SURELY_ORDERED = 8  # by chance, once in 20,000 times
_UNIT = re.compile(
    r"[(\[].*[)\]]|.{0,6}[%°$€£¥²³µ/].{0,6}|[kmcn]?(g|m|l|s|w|wh|v|hz|pa|j)|hpa|ft|in|lbs?|oz|mi|mph|kph|ppm"
    r"|bpm|rpm|m?bar|db|kcal|sec|min|h|hrs?|(hour|day|week|month|year|yr|unit|point)s?|deg ?[cf]?"
    r"|usd|eur|gbp|chf|jpy|count|pcs|percent",
    re.IGNORECASE,
)


class Start(NamedTuple):
    """Places among a table's first rows that are not blank."""

    header: int | None
    data: int  # the first row of it, which may be one past the last at hand
    is_sure: bool  # whether a row of data was seen

    def notes(self, rows: list[Row], separator: str) -> list[str]:
        notes = []
        if titles := self.data if self.header is None else self.header:
            first = separator.join(rows[0].cells).rstrip(separator)
            notes.append(f"Skipped {counted(titles, 'line')} above the table, from {quoted(first)}.")
        if self.header is not None and self.data > self.header + 1:
            units = separator.join(rows[self.header + 1].cells)
            notes.append(f"Skipped the row of units under the header: {quoted(units)}.")
        return notes


class _Grid:
    """The first rows, with what each cell of the columns of numbers holds."""

    def __init__(self, rows: list[Row], width: int) -> None:
        self.rows = rows
        self.width = width
        shape = len(rows), min(width, JUDGED_COLUMNS)
        self.cells = [[cell.strip() for cell in (row.cells + [""] * shape[1])[: shape[1]]] for row in rows]
        flat = pa.array([cell for cells in self.cells for cell in cells], TEXT)
        found = readings(flat)
        body = slice(len(rows) // 2, None)
        has_suffix = flags(pc.not_equal(found.suffixes, "")).reshape(shape)
        is_filled = ~found.is_missing.reshape(shape)
        # "400 nm" is a name, above numbers that have no unit.
        is_number = found.is_number.reshape(shape) & (~has_suffix | has_suffix[body].any(axis=0))
        self.is_numeric = 2 * is_number[body].sum(axis=0) > is_filled[body].sum(axis=0)
        self.is_number = is_number[:, self.is_numeric]
        self.is_word = (is_filled & ~is_number)[:, self.is_numeric]
        self.values = np.where(is_number, found.values.reshape(shape), np.nan)[:, self.is_numeric]
        self.is_whole = flags(pc.ascii_is_decimal(flat)).reshape(shape)[:, self.is_numeric]
        self.numbers = self.is_number.sum(axis=1)
        self.words = self.is_word.sum(axis=1)
        self.numeric_columns = int(self.is_numeric.sum())

    def is_wide(self, row: int) -> bool:
        """One cell may lack, as it does from R's header and from a line with no last separator."""
        return len(self.rows[row].cells) >= self.width - (self.width > 2)

    def is_full_of_numbers(self, row: int) -> bool:
        has_most = 2 * self.numbers[row] >= self.numeric_columns > 2 * self.words[row]
        return bool(has_most) and self.is_wide(row)

    def may_be_data(self, row: int) -> bool:
        filled = sum(map(bool, self.cells[row]))
        has_values = self.numbers[row] > 0 or (filled > 1 and self.numeric_columns > 0)
        return self.is_wide(row) and bool(has_values) and not self.words[row]

    def may_be_names(self, row: int) -> bool:
        return self.is_wide(row) and bool(2 * self.words[row] >= self.numeric_columns)

    def fullness(self, row: int) -> int:
        return len(set(self.cells[row]) - {""})

    def words_in(self, row: int) -> list[str]:
        """Those in the columns of numbers."""
        return [self.cells[row][column] for column in np.flatnonzero(self.is_numeric)[self.is_word[row]]]

    def has_known_units(self, row: int) -> bool:
        words = self.words_in(row)
        return 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) > len(words)

    def may_be_units(self, row: int) -> bool:
        if self.numbers[row]:
            return False
        beside = [self.cells[row][column] for column in np.flatnonzero(~self.is_numeric)]
        if not self.words[row]:  # a dash says that a column has no unit
            return set(beside) == {""} and set(self.cells[row]) == {"", "-"}
        return self.has_known_units(row) or (self.words[row] > 1 and not any(beside))


def find_start(rows: list[Row], width: int, has_header: bool | None, known: Sequence[str] = ()) -> Start:
    """`rows` are not blank, and most have `width` cells. `known` is a header that is expected."""
    grid = _Grid(rows, width)
    places = range(len(rows))
    with_numbers = next(filter(grid.is_full_of_numbers, places), None)
    first_data = next((row for row in places if row == with_numbers or grid.may_be_data(row)), None)
    header = None
    if has_header is not False:
        header = _known_header(rows, known)
        if header is None:
            header = _find_header(grid, first_data if with_numbers is None else with_numbers)
        if header is None and has_header:
            header = first_data or 0
    if header is None:
        data = first_data or 0
        is_sure = first_data is not None and (len(rows) > data + 1 or 2 * grid.numeric_columns > width)
        return Start(None, data, is_sure or has_header is False)
    data = header + 1
    if data < len(rows) and grid.may_be_units(data):
        data += 1
    return Start(header, data, bool(grid.numbers[data:].any()))


def _known_header(rows: list[Row], known: Sequence[str]) -> int | None:
    keys = list(map(name_key, known))
    for place, row in enumerate(rows[:MOST_TITLES]):
        if len(row.cells) == len(keys) and list(map(name_key, row.cells)) == keys:
            return place
    return None


def _find_header(grid: _Grid, with_numbers: int | None) -> int | None:
    """The fullest row of names above the first row `with_numbers`, or that row itself."""
    above = range(min(MOST_TITLES, len(grid.rows) if with_numbers is None else with_numbers))
    named = list(filter(grid.may_be_names, above))
    if grid.width == 1 and with_numbers is not None:  # a title is as full as the name
        named = named[-2:] if named and grid.has_known_units(named[-1]) else named[-1:]
    named = [row for row in named if row - 1 not in named or not grid.has_known_units(row)]
    header = max(named, key=lambda row: _rank(grid, row), default=None)
    if with_numbers is None:
        return header
    is_fuller = header is None or grid.fullness(with_numbers) > grid.fullness(header)
    has_all_names = header is not None and grid.words[header] == grid.numeric_columns
    if is_fuller and not has_all_names and _has_numbers_for_names(grid, with_numbers):
        return with_numbers
    return header


def _rank(grid: _Grid, row: int) -> tuple[int, bool, int]:
    """A title may be as full as the header. A blank line follows it, or it has a date or prose in it."""
    rows = grid.rows
    touches_next = row + 1 == len(rows) or rows[row + 1].line == rows[row].line + 1
    names = sum(bool(re.fullmatch(r"[^\W\d].*(?<!:)", cell)) for cell in rows[row].cells[:JUDGED_COLUMNS])
    return grid.fullness(row), touches_next, names


def _has_numbers_for_names(grid: _Grid, row: int) -> bool:
    """Years, hours and wavelengths make a pattern that the rows below them do not."""
    has_number = grid.is_number[row]
    if (~has_number & ~grid.is_word[row])[1:].any():  # only an index goes without a name
        return False
    values = grid.values[row, has_number]
    below = grid.values[row + 1 :, has_number]
    count = len(values)

    def is_special(pattern: Array) -> bool:
        return bool(pattern[0] and 2 * pattern[1:].sum() < max(1, len(below)))

    both = np.vstack([values, below])
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(both, axis=1)
        is_ordered = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
        is_spaced = is_ordered & np.isclose(steps, steps[:, :1], rtol=1e-6, atol=0).all(axis=1)
    are_years = ((both >= _YEARS[0]) & (both <= _YEARS[1])).all(axis=1)
    are_whole = bool(grid.is_whole[row, has_number].all())
    has_fractions_below = bool((grid.is_number & ~grid.is_whole)[row + 1 :, has_number].any(axis=0).all())
    is_other_kind = are_whole and has_fractions_below
    is_apart = _lies_apart(values, below)

    if grid.words[row]:  # no row of data has a word there
        return bool(is_ordered[0] or are_years[0])
    if are_whole and is_special(are_years) and (is_ordered[0] or is_apart):
        return is_apart or (count > 1 and (is_other_kind or not len(below)))
    if are_whole and is_special(is_spaced) and np.array_equal(values, np.arange(count)):  # as pandas does
        return count >= _LEAST_RUN or is_other_kind
    if count >= _LEAST_RUN and is_special(is_spaced):
        return count >= _SURELY_SPACED or is_apart or is_other_kind
    if count >= _LEAST_ORDERED and is_special(is_ordered):
        is_alone = len(below) > 0 and not is_ordered[1:].any()
        return is_apart or is_other_kind or (count >= _SURELY_ORDERED and is_alone)
    return False


def _lies_apart(values: Array, below: Array) -> bool:
    """Whether most values are farther outside the range of those below them than that range is wide."""
    if len(below) < 2:
        return False
    lows = np.fmin.reduce(below)
    highs = np.fmax.reduce(below)
    with np.errstate(invalid="ignore", over="ignore"):
        is_outside = np.maximum(lows - values, values - highs) > highs - lows
    return bool(2 * is_outside.sum() > len(values))
