"""From a table's values to the features that a model sees."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from .names import Names, numbered_name
from .numbers import Style
from .preparation import Preparation
from .survey import Survey
from .table import Table
from .values import BadCell, Column, ValueReader, feature_starts
from .wording import counted, listing


def find_places(preparation: Preparation, table: Table) -> list[int]:
    """Where a model's columns are in a table: by their names or, if it has none, by their order."""
    names = [column.name for column in preparation.columns]
    width = len(table.names)
    if not table.has_header:
        if table.array is not None and not all(column.is_plain for column in preparation.columns):
            return _places_in_array(preparation, width)
        if width == len(preparation.header):
            return list(map(Names(preparation.header).find, names))
        if width == len(names):
            return list(range(width))
    finder = Names(table.names)
    if len(preparation.header) in (0, width):  # the model's own table may have had no header
        numbered = {numbered_name(place): place for place in range(width)}
        if all(name in numbered and finder.get(name) is None for name in names):
            return [numbered[name] for name in names]
    if not table.has_header and finder.get(names[0]) is None:
        whole = f"all {len(preparation.header)} of its table, or just " if preparation.header else ""
        raise ValueError(
            f"These {counted(width, 'column')} have no names. The model needs {whole}{listing(names)}."
        )
    return list(map(finder.find, names))


def _places_in_array(preparation: Preparation, width: int) -> list[int]:
    """An array of numbers may hold the elements of vectors, side by side."""
    starts = feature_starts(preparation.columns)
    if starts[-1] != width or any(column.categories for column in preparation.columns):
        needed = listing(preparation.features)
        raise ValueError(f"An array of {counted(width, 'column')} cannot stand for {needed}. Pass the table.")
    return starts[:-1]


def open_values(
    survey: Survey,
    places: list[int],
    columns: list[Column],
    on_bad_cell: Callable[[BadCell], None] | None = None,
) -> ValueReader:
    """A reader that knows how these columns are written."""
    plain = {place: column for place, column in zip(places, columns, strict=True) if column.is_plain}
    survey.look_at(plain)
    styles = [survey.style(place, plain[place].style) if place in plain else Style() for place in places]
    return ValueReader(survey.table, places, columns, styles, on_bad_cell)


def reading_notes(survey: Survey, places: list[int], columns: list[Column]) -> list[str]:
    notes = []
    for place, column in zip(places, columns, strict=True):
        if column.is_plain:
            notes += survey.notes(place, survey.loose_style(place, column.style))
    return notes


class Preparer:
    """Fills and scales a table's values, a run of rows at a time, and counts what it fills and skips."""

    def __init__(self, preparation: Preparation, table: Table, needs_all: bool) -> None:
        """If it `needs_all`, a row must have all its values. Otherwise any one will do."""
        self._preparation = preparation
        self._table = table
        self._needs_all = needs_all or bool(np.isnan(preparation.fills).any())
        self._starts = feature_starts(preparation.columns)[:-1]
        self._filled = np.zeros(len(self._starts), np.int64)
        self._skipped = 0
        self._first_skipped = 0

    def prepare(self, values: Array, first_row: int) -> tuple[Array, Array]:
        """The features of the usable rows, and which those are."""
        missing = np.isnan(values)
        if not missing.any():
            return self._preparation.scale(values, values.dtype), np.ones(len(values), bool)
        usable = ~(missing.any(axis=1) if self._needs_all else missing.all(axis=1))
        if not self._skipped:
            self._first_skipped = first_row + int(usable.argmin())
        self._skipped += int((~usable).sum())
        missing = missing[usable]
        self._filled += np.logical_or.reduceat(missing, self._starts, axis=1).sum(axis=0)
        filled = np.where(missing, self._preparation.fills, values[usable])
        return self._preparation.scale(filled, values.dtype), usable

    @property
    def filled(self) -> dict[str, int]:
        counts = zip(self._preparation.columns, self._filled.tolist(), strict=True)
        return {column.name: count for column, count in counts if count}

    def check_any_usable(self) -> None:
        """Once every row is prepared."""
        if self._skipped == self._table.n:
            raise ValueError("No row has a usable value.")

    def notes(self) -> list[str]:
        if not self._skipped:
            return []
        lack = "a missing value" if self._needs_all else "no usable value"
        first = self._table.place(self._first_skipped)
        return [f"No cluster for {counted(self._skipped, 'row')} with {lack}, the first at {first}."]
