"""Reading chosen columns as numbers."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array, float_type
from ..kernels.reach import LIMIT
from ..parquet import as_floats, element_type, holds_numbers, is_single_precision
from ..threads import spread
from .categories import read_one_hot
from .cells import Cells, as_text, end_to_end, groups, is_mixed, true_numbers
from .numbers import Style, read_numbers, readings
from .table import Part, Table
from .vectors import read_vectors
from .wording import quoted

_CYCLES_A_CELL = 100  # to parse one


class Column(NamedTuple):
    """A column that a model uses: of numbers, of categories or of vectors."""

    name: str
    categories: tuple[str, ...] = ()
    length: int = 0  # of its vectors
    style: Style = Style()  # of its numbers, in the model's own table

    @property
    def is_plain(self) -> bool:
        return not (self.categories or self.length)

    @property
    def width(self) -> int:
        """The number of features that it gives."""
        return len(self.categories) or self.length or 1

    @property
    def features(self) -> list[str]:
        """Their names."""
        if self.categories:
            return [f"{self.name}={category}" for category in self.categories]
        return [f"{self.name}[{j}]" for j in range(self.length)] or [self.name]


def feature_starts(columns: Sequence[Column]) -> list[int]:
    """Where each column's features begin, and where the last one's end."""
    return [0, *itertools.accumulate(column.width for column in columns)]


class BadCell(NamedTuple):
    row: int  # of the table
    column: str
    text: str
    reason: str


def read_columns(columns: list[Cells], styles: list[Style], dtype: type = np.float64) -> Array:
    """(rows, columns): NaN where a cell is missing, and infinity where it is no number."""
    n = len(columns[0])
    values: Array = np.empty((len(columns), n), dtype)
    alike: dict[Style, list[int]] = {}
    for place, cells in enumerate(columns):
        if holds_numbers(cells.type):
            values[place] = as_floats(cells)
        elif is_mixed(cells.type):
            values[place] = _read_mixed(cells, styles[place])
        else:
            alike.setdefault(styles[place], []).append(place)
    tasks = [(style, places[run]) for style, places in alike.items() for run in groups(len(places), n)]

    def parse(start: int, stop: int) -> None:
        for style, places in tasks[start:stop]:
            cells = end_to_end([columns[place] for place in places])
            values[places] = read_numbers(cells, style).reshape(len(places), n)

    spread(parse, len(tasks), _CYCLES_A_CELL * n * sum(map(len, alike.values())), None)
    return values.T


def _read_mixed(cells: Cells, style: Style) -> Array:
    is_true = true_numbers(cells)
    text = as_text(cells)
    true_values = read_numbers(pc.if_else(is_true, text, ""), Style("point"))
    return np.where(is_true, true_values, read_numbers(pc.if_else(is_true, "", text), style))


class ValueReader:
    """Reads some columns of a table, as the features that they give."""

    def __init__(
        self,
        table: Table,
        places: list[int],
        columns: list[Column],
        styles: list[Style],
        on_bad_cell: Callable[[BadCell], None] | None = None,
    ) -> None:
        """A cell that is no number is an error or, given `on_bad_cell`, makes its whole row missing."""
        self.table = table
        self.places = places
        self.columns = columns
        self.styles = styles
        self.starts = feature_starts(columns)
        self.new_values: dict[str, set[str]] = {}  # by column: those that matched no category
        self._on_bad_cell = on_bad_cell or self._refuse
        self._plain = [number for number, column in enumerate(columns) if column.is_plain]
        self._others = [number for number, column in enumerate(columns) if not column.is_plain]
        self.dtype = self._find_dtype()

    def _find_dtype(self) -> type:
        """Values that are stored as float32 stay so."""
        if self.table.array is not None:
            return float_type(self.table.array)
        types = (element_type(self.table.types[place]) for place in self.places)
        return np.float32 if all(map(is_single_precision, types)) else np.float64

    def read(self, part: Part) -> Array:
        """(rows, features), with NaN where a cell is missing. It may be read-only."""
        is_array = self.table.array is not None
        values = self._read_array(part) if is_array else self._read_cells(part)
        largest = max(float(np.fmax.reduce(values, None)), -float(np.fmin.reduce(values, None)))
        if not largest > LIMIT:
            return values
        is_bad = np.abs(values, dtype=np.float64) > LIMIT
        bad_rows = is_bad.any(axis=1)
        for row in np.flatnonzero(bad_rows).tolist():
            feature = int(is_bad[row].argmax())
            self._on_bad_cell(self._bad_cell(part, row, feature, values[row, feature]))
        return np.where(bad_rows[:, None], np.nan, values).astype(values.dtype)

    def _read_array(self, part: Part) -> Array:
        assert self.table.array is not None
        values: Array = np.asarray(self.table.array[part.start : part.stop], self.dtype)
        is_all = self.starts[-1] == values.shape[1] and self.places == sorted(self.places)
        return values if is_all else values[:, self.places]

    def _read_cells(self, part: Part) -> Array:
        cells = [part.cells[place] for place in self.places]
        if not self._others:
            return read_columns(cells, self.styles, self.dtype)
        if len(cells) == 1:
            return self._read_other(cells[0], self.columns[0]).astype(self.dtype, copy=False)
        values: Array = np.empty((part.n, self.starts[-1]), self.dtype)
        if plain := self._plain:
            numbers = read_columns([cells[number] for number in plain], [self.styles[n] for n in plain])
            values[:, [self.starts[number] for number in plain]] = numbers
        for number in self._others:
            features = slice(self.starts[number], self.starts[number + 1])
            values[:, features] = self._read_other(cells[number], self.columns[number])
        return values

    def _read_other(self, cells: Cells, column: Column) -> Array:
        if column.length:
            return read_vectors(cells, column.length)
        one_hot, new = read_one_hot(cells, column.categories)
        self.new_values.setdefault(column.name, set()).update(new)
        return one_hot

    def _bad_cell(self, part: Part, row: int, feature: int, value: float) -> BadCell:
        number = int(np.searchsorted(self.starts, feature, "right")) - 1
        place = self.places[number]
        cell = as_text(part.cells[place][row : row + 1]) if part.cells else pa.array([str(value)])
        found = readings(cell)
        if length := self.columns[number].length:
            reason = f"is not a vector of {length} finite numbers"
        elif not abs(found.values[0]) <= LIMIT:
            reason = "is not a finite number"
        elif found.suffixes[0].as_py() not in ("", self.styles[number].unit):
            reason = "has another unit than the column"
        elif self.styles[number].decimal is None:
            reason = "is ambiguous without --decimal"
        else:
            reason = "has another decimal mark than the column"
        return BadCell(part.start + row, self.table.names[place], cell[0].as_py(), reason)

    def _refuse(self, cell: BadCell) -> None:
        raise ValueError(
            f"In column {cell.column!r}, {self.table.place(cell.row)} holds {quoted(cell.text)}, "
            f"which {cell.reason}. Mend it, empty it, or leave the column out with --exclude."
        )
