"""What a model remembers of its table: the columns that it uses, and how they are filled and scaled."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..arrays import Array
from .numbers import Decimal, Style
from .values import Column, feature_starts
from .wording import counted, listing

_LARGEST = 1e300  # for a scaled value, which leaves room for differences
_MOST_LISTED = 40  # columns, in a note


@dataclass(frozen=True)
class Preparation:
    """A feature is `(value - offset) / unit`, where a missing value is `fill`.

    The value of a category is 1 in its rows and 0 in the others.
    """

    columns: list[Column]
    fills: Array
    offsets: Array
    units: Array
    header: list[str]  # the names of all the table's columns, if they are known

    @classmethod
    def as_they_are(cls, columns: list[Column]) -> Self:
        """With nothing to fill from."""
        width = feature_starts(columns)[-1]
        return cls(columns, np.full(width, np.nan), np.zeros(width), np.ones(width), [])

    @property
    def features(self) -> list[str]:
        return [name for column in self.columns for name in column.features]

    @property
    def is_scaled(self) -> Array:
        """For each feature."""
        return np.asarray((self.offsets != 0) | (self.units != 1))

    def formulas(self) -> list[str]:
        """Names for the features, which say how to make them."""
        parts = zip(self.features, self.offsets.tolist(), self.units.tolist(), self.is_scaled, strict=True)
        return [
            f"({name} - {offset!r}) / {unit!r}" if scaled else name for name, offset, unit, scaled in parts
        ]

    def with_decimal(self, decimal: Decimal) -> Self:
        columns = [column._replace(style=column.style._replace(decimal=decimal)) for column in self.columns]
        return replace(self, columns=columns)

    def scale(self, values: Array, dtype: Any) -> Array:
        if not self.is_scaled.any():
            return values.astype(dtype, copy=False)
        with np.errstate(over="ignore"):
            X = values - self.offsets
            X /= self.units
        most = min(_LARGEST, float(np.finfo(dtype).max))
        return np.asarray(np.clip(X, -most, most, out=X), dtype)

    def restore(self, points: Array) -> Array:
        """Points in the table's own units."""
        return np.asarray(points * self.units + self.offsets)

    def describe(self, left_out: dict[str, str], filled: dict[str, int] | None) -> list[str]:
        """What was used, left out, filled and scaled, a line each. A stream has nothing `filled`."""
        used = [column.name + _remark(column) for column in self.columns]
        fills = [f"{counted(count, 'cell')} of {name}" for name, count in (filled or {}).items()]
        scaled = (
            "each numeric column to mean 0 and standard deviation 1" if self.is_scaled.any() else "nothing"
        )
        return [
            f"Used: {listing(used, _MOST_LISTED)}.",
            f"Left out: {list_reasons(left_out, _MOST_LISTED) or 'nothing'}.",
            "Missing cells are left out of their row's distances."
            if filled is None
            else f"Filled with the median: {listing(fills, _MOST_LISTED) or 'nothing'}.",
            f"Scaled: {scaled}.",
        ]

    def export(self) -> dict[str, Any]:
        return vars(self) | {"columns": [column._asdict() for column in self.columns]}

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Self:
        """Raises if it is not what `export` gives."""
        columns = [Column(**column | {"style": Style(*column["style"])}) for column in saved["columns"]]
        preparation = cls(columns, saved["fills"], saved["offsets"], saved["units"], saved["header"])
        if not preparation._is_sound():
            raise ValueError("its list of columns is wrong")
        return preparation

    def _is_sound(self) -> bool:
        texts = [
            text for column in self.columns for text in (column.name, column.style.unit, *column.categories)
        ]
        if not all(isinstance(text, str) for text in texts + self.header):
            return False
        for column in self.columns:
            if type(column.length) is not int or column.length < 0 or type(column.categories) is not tuple:
                return False
            if column.style.decimal not in (None, "point", "comma"):
                return False
        shape = (feature_starts(self.columns)[-1],)
        arrays = self.fills, self.offsets, self.units
        are_finite = all(array.shape == shape and np.isfinite(array).all() for array in arrays)
        return bool(self.columns and are_finite and (self.units > 0).all())


def _remark(column: Column) -> str:
    if column.length:
        return f" (vectors of {column.length})"
    return " (one-hot)" if column.categories else ""


def list_reasons(left_out: dict[str, str], most: int = 12) -> str:
    return listing([f"{name} ({reason})" for name, reason in left_out.items()], most)
