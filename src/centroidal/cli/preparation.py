"""From columns to features: which to use, and how they are filled, scaled and encoded."""

import math
import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..parquet import SAVED_INDEX
from .terminal import counted, listing

_ID_WORDS = {
    "id",
    "uuid",
    "guid",
    "key",
    "no",
    "nr",
    "number",
    "code",
    "zip",
    "zipcode",
    "postcode",
    "phone",
    "#",
}
_LEAST_RUN = 12  # rows; a shorter run of whole numbers may be chance


@dataclass(frozen=True)
class Feature:
    """`(value - offset) / unit`, where the value of a `category` is 1 in its rows and 0 in others."""

    column: str
    fill: float
    offset: float = 0.0
    unit: float = 1.0
    category: str | None = None

    @classmethod
    def learn(cls, column: str, values: Array, scale: bool) -> Self:
        """`values` must not all be NaN."""
        missing = np.isnan(values)
        fill = float(np.median(values[~missing] if missing.any() else values))
        if not scale:
            return cls(column, fill)
        gaps = np.where(missing, 0, values - fill)
        size = float(np.abs(gaps).max()) or 1.0  # so that squares cannot overflow
        gaps /= size
        return cls(column, fill, fill + float(gaps.mean()) * size, float(gaps.std()) * size or 1.0)

    @property
    def name(self) -> str:
        return self.column if self.category is None else f"{self.column}={self.category}"

    @property
    def formula(self) -> str:
        """Its name in the saved model, which tells someone who loads that what it expects."""
        return (
            self.name
            if (self.offset, self.unit) == (0, 1)
            else f"({self.name} - {self.offset!r}) / {self.unit!r}"
        )


def saved_features(extras: Any) -> list[Feature]:
    try:
        features = [Feature(**saved) for saved in extras["features"]]
        if (
            all(
                isinstance(f.column, str) and math.isfinite(f.fill + f.offset + f.unit) and f.unit > 0
                for f in features
            )
            and features
        ):
            return features
    except KeyError, TypeError:
        pass
    raise ValueError("The model file is damaged: its list of columns is wrong.")


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#|\d+", name)] or [""]


def has_id_name(name: str) -> bool:
    return (
        words(name)[-1] in _ID_WORDS
        or words(name)[0] == "id"
        or name.startswith(SAVED_INDEX)
        or bool(re.fullmatch(r"(?i)(customer|user|client|row|order)id", name))
    )


def is_result(name: str) -> bool:
    return re.fullmatch(r"cluster(_\d+)?|membership_\d+(_\d+)?", name) is not None


def is_id(name: str, values: Array, cells: list[str], span: tuple[float, float, int]) -> bool:
    """Whole numbers that are named as an id, padded with zeros to one width, or that count the rows.

    `values` may be evenly spaced ones. `span` is the lowest of all, the highest, and their number.
    """
    if (np.floor(values[:100]) < values[:100]).any() or (np.floor(values) < values).any():
        return False
    is_padded = len(set(map(len, cells))) == 1 and any(re.fullmatch(r"0\d\d+", cell) for cell in cells)
    if has_id_name(name) or is_padded:
        return True
    (low, high, _), known = span, values[~np.isnan(values)]
    n = span[2] - (len(values) - len(known))
    if high - low != n - 1 or n <= _LEAST_RUN:
        return False
    return bool(
        (np.diff(known) > 0).all() or (low in (0, 1) and n >= 50 and len(np.unique(known)) == len(known))
    )


def describe(features: list[Feature], left_out: dict[str, str], filled: dict[str, int]) -> list[str]:
    """What was used, left out, filled and scaled, a line each."""
    encoded = {f.column for f in features if f.category is not None}
    used = [
        f"{name} (one-hot)" if name in encoded else name for name in dict.fromkeys(f.column for f in features)
    ]
    scaled = any((f.offset, f.unit) != (0, 1) for f in features)
    fills = [f"{counted(count, 'cell')} of {name}" for name, count in filled.items()]
    return [
        f"Used: {listing(used, 40)}.",
        f"Left out: {listing([f'{name} ({why})' for name, why in left_out.items()], 40) or 'nothing'}.",
        f"Filled with the median: {listing(fills, 40) or 'nothing'}.",
        "Scaled: each numeric column to mean 0 and standard deviation 1." if scaled else "Scaled: nothing.",
    ]
