"""Where a table begins: below its titles, with a header or without, and perhaps with a row of units."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import TEXT, flags
from .names import name_key, unique_names
from .number_names import Patterns, lies_apart
from .numbers import readings
from .splitting import Row
from .wording import counted, quoted

HEAD_ROWS = 200  # that the layout is judged by. The later half must be data.
JUDGED_COLUMNS = 200  # the first so many tell as much as all would

_LONGEST_SEARCH = 25  # rows, for a header that no numbers mark the place of
_UNIT = re.compile(
    r"[(\[].*[)\]]|[^\d<>]{0,6}[%°$€£¥²³µ/][^\d]{0,6}[23]?|[kmcn]?(g|m|l|s|w|wh|v|hz|pa|j)|hpa|ft|in|lbs?|oz|mi|mph|kph|ppm"
    r"|bpm|rpm|m?bar|db|kcal|sec|min|h|hrs?|(hour|day|week|month|year|yr|unit|point)s?|deg ?[cf]?"
    r"|usd|eur|gbp|chf|jpy|count|pcs|percent",
    re.IGNORECASE,
)


class Start(NamedTuple):
    """Places among a table's first rows that are not blank."""

    header: int | None
    data: int  # the first row of it, which may be one past the last at hand
    is_sure: bool  # whether a row of data was seen
    has_numbers_for_names: bool = False

    def notes(self, rows: list[Row], separator: str) -> list[str]:
        notes = []
        if titles := self.data if self.header is None else self.header:
            first = separator.join(rows[0].cells).rstrip(separator)
            notes.append(f"Skipped {counted(titles, 'line')} above the table, from {quoted(first)}.")
        if self.header is not None and self.data > self.header + 1:
            units = separator.join(rows[self.header + 1].cells)
            notes.append(f"Skipped the row of units under the header: {quoted(units)}.")
        if self.has_numbers_for_names:
            notes.append("Took a row of numbers for the header. If it is data, pass --no-header.")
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
        has_suffix = (flags(pc.not_equal(found.suffixes, "")) | flags(pc.ends_with(flat, "%"))).reshape(shape)
        is_filled = ~found.is_missing.reshape(shape)
        # "400 nm" or "25%" is a name, above numbers that have no unit.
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
        has_every_cell = len(self.rows[row].cells) >= self.width and self.numeric_columns > 0
        return (has_every_cell or (self.is_wide(row) and self.numbers[row] > 0)) and not self.words[row]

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
        return self.has_known_units(row) or (len(set(self.words_in(row))) > 1 and not any(beside))


def find_start(rows: list[Row], width: int, has_header: bool | None, known: Sequence[str] = ()) -> Start:
    """`rows` are not blank, and most have `width` cells. `known` is a header that is expected."""
    grid = _Grid(rows, width)
    places = range(_after_metadata(grid), len(rows))
    with_numbers = next(filter(grid.is_full_of_numbers, places), None)
    if with_numbers is None:
        with_numbers = next((row for row in places if grid.numbers[row] and grid.may_be_data(row)), None)
    first_data = next((row for row in places if row == with_numbers or grid.may_be_data(row)), None)
    header = None if has_header is False else _known_header(rows, known)
    if header is None and has_header is not False:
        header = _best_names(grid, range(places.start, len(rows) if with_numbers is None else with_numbers))
        expects_none = bool(known) and list(known) == unique_names([""] * len(known))
        if with_numbers is not None and not expects_none and _outdoes(grid, with_numbers, header):
            header = with_numbers
    if header is None and has_header:
        header = first_data or 0
    if header is None:
        data = first_data or 0
        is_sure = first_data is not None and (len(rows) > data + 1 or 2 * grid.numeric_columns > width)
        return Start(None, data, is_sure or has_header is False)
    data = header + 1
    if data < len(rows) and grid.may_be_units(data):
        data += 1
    is_guess = not (has_header or known or grid.words[header]) and header == with_numbers
    return Start(header, data, bool(grid.numbers[data:].any()), is_guess)


def _after_metadata(grid: _Grid) -> int:
    """The first row that may be the table's. Lines above it, such as `Year,2026`, may hold numbers too.

    It has a name over every column of numbers. It is fuller than those lines, or none has its width.
    """
    fullest = 0
    has_had_width = False
    for row in range(len(grid.rows) // 2 + 1):
        has_all_names = grid.words[row] == grid.numeric_columns > 0 and not grid.has_known_units(row)
        has_width = len(grid.rows[row].cells) == grid.width
        follows_gap = row > 0 and grid.rows[row].line > grid.rows[row - 1].line + 1
        is_new_table = grid.fullness(row) > fullest or (follows_gap and not has_had_width)
        if has_all_names and has_width and is_new_table and grid.numbers[:row].any():
            return row
        fullest = max(fullest, grid.fullness(row))
        has_had_width = has_had_width or has_width
    return 0


def _known_header(rows: list[Row], known: Sequence[str]) -> int | None:
    """A row of just the known names, in any order; or with most of them, if one is a word."""
    expected = set(map(name_key, known))
    for place, row in enumerate(rows[: _LONGEST_SEARCH if known else 0]):
        keys = set(map(name_key, row.cells))
        shared = keys & expected
        has_word = any(key[:1].isalpha() for key in shared)
        if keys == expected or (has_word and 2 * len(shared) > len(row.cells) > 1):
            return place
    return None


def _best_names(grid: _Grid, above: range) -> int | None:
    """The fullest row of names among those `above` the numbers."""
    if not grid.numeric_columns:
        above = above[:_LONGEST_SEARCH]
    named = list(filter(grid.may_be_names, above))
    named = [row for row in named if row - 1 not in named or not grid.has_known_units(row)]
    if grid.width == 1 and grid.numeric_columns:  # a title is as full as the name
        named = named[-1:]
    return max(named, key=lambda row: _rank(grid, row), default=None)


def _rank(grid: _Grid, row: int) -> tuple[int, bool, int]:
    """A title may be as full as the header. A blank line follows it, or it has a date or prose in it."""
    rows = grid.rows
    touches_next = row + 1 == len(rows) or rows[row + 1].line == rows[row].line + 1
    names = sum(bool(re.fullmatch(r"[^\W\d].*(?<!:)", cell)) for cell in rows[row].cells[:JUDGED_COLUMNS])
    return grid.fullness(row), touches_next, names


def _outdoes(grid: _Grid, row: int, names: int | None) -> bool:
    """Whether a `row` of numbers is a better header than a row of `names` above it, if there is one."""
    if names is not None:
        has_all_names = grid.words[names] == grid.numeric_columns
        if has_all_names or grid.fullness(names) >= grid.fullness(row):
            return False
    has_number = grid.is_number[row]
    is_missing = ~has_number & ~grid.is_word[row]
    if is_missing[1:].any():  # only an index goes without a name
        return False
    numbers = grid.values[row:, has_number]
    patterns = Patterns(numbers)
    if grid.words[row]:  # no row of data has a word there
        return bool(patterns.ordered[0] or patterns.years[0])
    if patterns.is_beyond_chance():
        return True
    is_fraction = (grid.is_number & ~grid.is_whole)[row:, has_number]
    is_whole_above_fractions = not is_fraction[0].any() and is_fraction.any(axis=0).all()
    has_unnamed_index = not grid.cells[row][0] and all(cells[0] for cells in grid.cells[row + 1 :])
    is_unlike_others = patterns.count > 1 and (is_whole_above_fractions or has_unnamed_index)
    return patterns.is_suggestive() and bool(is_unlike_others or lies_apart(numbers))
