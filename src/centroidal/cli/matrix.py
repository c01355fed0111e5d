"""A table as the matrix that a model sees."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Array
from ..data import stores
from ..data.inputs import read_rows
from .cells import Cells
from .preparation import Feature
from .spelling import MARKS, find_column
from .table import Part
from .terminal import counted, listing

_MOST_NEW_CATEGORIES = 100_000


class Preparer:
    """Turns parts of a table into features, and counts what it fills and skips.

    With `whole`, a row needs all its values; otherwise any one will do.
    """

    def __init__(self, cells: Cells, features: list[Feature], whole: bool) -> None:
        self.cells, self.features, self._whole = cells, features, whole
        self.filled: Counter[str] = Counter()
        self._skipped, self._first_skipped, self._notes = 0, 0, []
        found = {f.column: find_column(cells.table.names, f.column) for f in features}
        self._names, self.columns = list(found), list(found.values())
        self._places = [self._names.index(f.column) for f in features]
        self._codes: dict[int, int] = {}
        for name in dict.fromkeys(f.column for f in features if f.category is not None):
            values = cells.categories.get(found[name]) or cells.categorize(found[name], _MOST_NEW_CATEGORIES)
            own = {place: f.category for place, f in enumerate(features) if f.column == name}
            self._codes |= {place: values.index(c) if c in values else -1 for place, c in own.items()}
            if new := sorted(set(values) - set(own.values())):
                self._notes.append(f"In {name}, these values are new and match no category: {listing(new)}.")

    def prepare(self, part: Part, values: Array | None = None) -> tuple[Array, Array]:
        """The features of the usable rows, and which those are. `values` saves reading `columns`."""
        values = self.cells.read(part, self.columns) if values is None else values
        missing = np.isnan(values)
        usable: Any = np.ones(len(values), bool)
        if has_gaps := missing.any():
            usable = ~(missing.any(axis=1) if self._whole else missing.all(axis=1))
            self._first_skipped = self._first_skipped if self._skipped else part.start + int(usable.argmin())
            self._skipped += int((~usable).sum())
            values, missing = values[usable], missing[usable]
            self.filled += Counter(dict(zip(self._names, missing.sum(axis=0).tolist(), strict=True)))
        X = values[:, self._places] if self._codes else values
        for place, code in self._codes.items():
            X[:, place] = X[:, place] == code
        fills, offsets, units = np.array([(f.fill, f.offset, f.unit) for f in self.features]).T
        X = np.where(missing[:, self._places], fills, X) if has_gaps else X
        if offsets.any() or (units != 1).any():
            with np.errstate(over="ignore"):
                X = X - offsets
                X /= units
            np.clip(X, -(most := min(1e300, float(np.finfo(values.dtype).max))), most, out=X)
        return X.astype(values.dtype, copy=False), usable

    def notes(self) -> list[str]:
        """Once every part is prepared."""
        table = self.cells.table
        if self._skipped == table.n:
            raise ValueError("No row has a usable value.")
        notes = [
            f"In {table.names[column]}, read {MARKS[style][1]!r} as separating thousands."
            for column, style in self.cells.styles.items()
        ]
        if self._skipped:
            lack = "a missing value" if self._whole else "no usable value"
            notes.append(
                f"No cluster for {counted(self._skipped, 'row')} with {lack}, "
                f"the first at {table.place(self._first_skipped)}."
            )
        return table.notes + notes + self._notes


@dataclass
class Matrix:
    features: list[Feature]
    X: Array  # (usable rows, features); mapped from a file if it is large
    usable: Array  # (n,) which rows have any value
    filled: dict[str, int]
    notes: list[str]
    left_out: dict[str, str] = field(default_factory=dict)
    weights: Array | None = None

    def restore(self, points: Array) -> Array:
        """Points in the original units."""
        return np.asarray(points * [f.unit for f in self.features] + [f.offset for f in self.features])


def assemble(preparer: Preparer, values: Array | None) -> Matrix:
    """Prepare every part. `values` holds the preparer's columns, where they are in memory."""
    table, width = preparer.cells.table, len(preparer.features)
    usable, dtype = np.empty(table.n, bool), np.dtype(preparer.cells.dtype(preparer.columns))
    is_large = table.n * width * dtype.itemsize > stores.HELD_BYTES
    X: Array = np.empty((0 if is_large else table.n, width), dtype)
    path, count = table.space.folder / "matrix", 0
    with path.open("wb") as file:
        for part in table.parts:
            rows = slice(part.start, part.stop)
            prepared, usable[rows] = preparer.prepare(part, None if values is None else values[rows])
            if not is_large:
                X[count : count + len(prepared)] = prepared
            elif len(prepared):
                file.write(read_rows(prepared).data)
            count += len(prepared)
    notes = preparer.notes()
    X = np.memmap(path, dtype, "r", shape=(count, width)) if is_large else X[:count]
    return Matrix(preparer.features, X, usable, dict(preparer.filled), notes)
