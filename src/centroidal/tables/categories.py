"""Columns of text whose values are few, and count regardless of case."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from .cells import TEXT, Cells, as_text
from .numbers import MISSING, SPACES
from .table import Table

MOST_CATEGORIES = 200
_NO_VALUE = MISSING - {"none"}  # "none" is an answer
_NORTH_AMERICA = "NA"  # or Namibia
_REGION = re.compile(r"(?!NO$)[A-Z]{2}|(?i:apac|emea|latam|europe|asia|africa)")


def _folded(values: list[str]) -> list[str]:
    normal = [unicodedata.normalize("NFC", value.strip(SPACES)) for value in values]
    return list(pc.utf8_lower(pa.array(normal, TEXT)).to_pylist())


def find_categories(table: Table, column: int) -> tuple[str, ...]:
    """A column's distinct values, in lower case and in order."""
    typed: set[str] = set()
    categories: set[str] = set()
    for part in table.parts([column]):
        typed.update(value.strip(SPACES) for value in as_text(part.cells[column]).unique().to_pylist())
        categories = set(_folded(list(typed))) - _NO_VALUE
        if len(categories) > MOST_CATEGORIES:
            raise ValueError(
                f"Column {table.names[column]!r} has more than {MOST_CATEGORIES} different values, "
                "too many to encode one-hot."
            )
    if _NORTH_AMERICA in typed and any(map(_REGION.fullmatch, typed - {_NORTH_AMERICA})):
        categories.add(_NORTH_AMERICA.lower())
    return tuple(sorted(categories))


def read_one_hot(cells: Cells, categories: tuple[str, ...]) -> tuple[Array, set[str]]:
    """(rows, categories), with NaN where a cell is missing; and the values that match no category."""
    encoded = as_text(cells).dictionary_encode()
    values = _folded(encoded.dictionary.to_pylist())
    places = {category: place for place, category in enumerate(categories)}
    codes = np.array([places.get(value, np.nan if value in _NO_VALUE else -1) for value in values])
    code_of_row = codes[np.asarray(encoded.indices), None]
    one_hot = np.where(np.isnan(code_of_row), np.nan, code_of_row == np.arange(len(categories)))
    return one_hot, set(values) - places.keys() - _NO_VALUE
