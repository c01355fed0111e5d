"""Values that cannot be clustered, and the errors that say where they are."""

import math
from typing import Any

import numpy as np

from ..arrays import Array, is_sparse, to_host
from ..kernels.reach import LIMIT
from ..slabs import slabs

_SCANNED_VALUES = 2**20  # at a time, since a scan makes several float64 copies


class RowError(ValueError):
    """Something wrong in one row. The message has `{row}` where the row's number goes."""

    def __init__(self, message: str, row: int) -> None:
        super().__init__(message, row)
        self.message = message
        self.row = row

    def __str__(self) -> str:
        return self.message.format(row=self.row)


class BadValueError(ValueError):
    """A value that cannot be clustered, and where it is."""

    def __init__(self, value: float, row: int, column: object) -> None:
        super().__init__(value, row, column)
        self.value = value
        self.row = row
        self.column = column

    def __str__(self) -> str:
        place = f"at row {self.row}, column {self.column!r}"
        if math.isnan(self.value):
            return f"Input contains NaN {place}. Fill or drop missing values first."
        if math.isinf(self.value):
            return f"Input contains infinity {place}. Replace it or drop the row."
        return f"Input contains {self.value:g} {place}, which is past the limit of {LIMIT:g}."


def _are_bad(values: Array) -> Array:
    return ~(np.abs(values, dtype=np.float64) <= LIMIT)


def check_values(X: Any, offset: int = 0, names: Array | None = None) -> None:
    """Raise for the first value that is not finite, or too large. `offset` is the first row's number.

    This is the slow way. Kernels notice a bad value in passing, and this is then called to find it.
    """
    if is_sparse(X):
        _check_sparse(X, offset)
        return
    for part in slabs(len(X), X.shape[1], _SCANNED_VALUES):
        values = to_host(X[part])
        bad = _are_bad(values)
        if bad.any():
            row, column = np.argwhere(bad)[0].tolist()
            name = column if names is None else names[column]
            raise BadValueError(float(values[row, column]), offset + part.start + row, name) from None


def _check_sparse(X: Any, offset: int) -> None:
    bad = _are_bad(X.data)
    if bad.any():
        place = bad.argmax()
        row = int(X.indptr.searchsorted(place, "right")) - 1
        raise BadValueError(float(X.data[place]), offset + row, int(X.indices[place])) from None
