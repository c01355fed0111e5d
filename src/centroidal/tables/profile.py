"""How many of a column's cells are numbers, and how those are spelled."""

import collections
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from .cells import Cells, as_text, end_to_end, flags, is_mixed, spell_whole_numbers, true_numbers
from .numbers import CURRENCIES, Decimal, is_flag, is_magnitude, readings, shapes_of

_ENOUGH_CELLS = 1000  # to tell a column's kind by
_LONGEST_NUMBER = 100  # bytes, with any spaces; a longer cell is taken for text unseen
_LEAST_WITH_UNITS = 0.9  # the share of the cells that must be numbers, where words follow those


@dataclass
class Profile:
    """How many of a column's cells are of each sort."""

    filled: int = 0
    numbers: int = 0
    fractions: int = 0  # numbers that are written with a mark or an exponent
    padded: int = 0  # numbers with a zero before other digits
    points: int = 0  # numbers that fit only a decimal point
    commas: int = 0
    doubtful_points: int = 0  # such as 1.234, which fits either mark
    doubtful_commas: int = 0
    hundreds: int = 0  # of exactly three digits, which suggest that a mark counts thousands
    suffixes: collections.Counter[str] = field(default_factory=collections.Counter)
    inexact: int = 0  # which a float would not give back: a code such as 7E8, or a fraction of over 15 digits
    currencies: set[str] = field(default_factory=set)
    shortest: float = math.inf  # of its numbers that were typed, in bytes
    longest: float = 0
    length: int = 0  # of its vectors, if it holds any
    is_complete: bool = False  # whether every cell was seen

    @property
    def is_numeric(self) -> bool:
        """Whether at least half of the cells are numbers. The others are then errors."""
        return 2 * self.numbers >= self.filled and not self.length and not self._is_prose

    @property
    def _is_prose(self) -> bool:
        """Whether its numbers are followed by all sorts of words, as in addresses."""
        if 2 * self.suffixes.total() <= self.numbers:
            return False
        if self.numbers < _LEAST_WITH_UNITS * self.filled:
            return True
        has_one_unit = 2 * max(self.suffixes.values()) >= self.numbers
        return not (has_one_unit or is_flag(pa.array(list(self.suffixes))).all())

    @property
    def is_settled(self) -> bool:
        """Whether more cells would hardly change how it is read."""
        has_mark = self.points or self.commas
        return bool(self.length or (self.filled >= _ENOUGH_CELLS and (has_mark or not self.is_numeric)))

    @property
    def is_doubtful(self) -> bool:
        return bool(self.doubtful_points or self.doubtful_commas)

    @property
    def proven_decimal(self) -> Decimal | None:
        if not (self.points or self.commas):
            return None
        return "comma" if self.commas > self.points else "point"

    @property
    def unit(self) -> str:
        """The word that follows at least half of its numbers."""
        for suffix, count in self.suffixes.most_common(1) if self.suffixes else ():
            is_enough = count == self.numbers if is_magnitude(suffix) else 2 * count >= self.numbers
            if is_enough and not is_flag(pa.array([suffix]))[0]:
                return suffix
        return ""


def _without_true_marks(cells: Cells) -> Cells:
    """A true number among text says nothing of the text's marks, so a fraction gets a stand-in."""
    if not is_mixed(cells.type):
        return cells
    text = as_text(cells)
    is_whole = flags(spell_whole_numbers(text))
    return pc.if_else(true_numbers(cells) & ~is_whole, "1e1", text)


def count_cells(columns: list[Cells], profiles: list[Profile]) -> None:
    """Add some rows of some columns to their profiles."""
    cells = end_to_end(list(map(_without_true_marks, columns)))
    is_long = pc.greater(pc.binary_length(cells), _LONGEST_NUMBER)
    if is_long.true_count:
        cells = pc.if_else(is_long, "text", cells)
    encoded = shapes_of(cells).dictionary_encode()
    shapes = encoded.dictionary
    codes = np.asarray(encoded.indices).reshape(len(profiles), -1)
    found = readings(shapes)

    def matches(pattern: str) -> Array:
        return np.asarray(found.is_number & flags(pc.match_substring_regex(shapes, pattern)))

    sorts = {
        "filled": ~found.is_missing,
        "numbers": found.is_number,
        "fractions": matches(r"[.,]\d|\d[.,]?[eE]|\d[.,]\s*$"),
        "padded": matches(r"^\s*0\d"),
        "points": found.is_number & np.isnan(found.with_comma),
        "commas": found.is_number & np.isnan(found.with_point),
        "doubtful_points": found.has_doubtful_point,
        "doubtful_commas": found.has_doubtful_comma,
        "inexact": matches(r"^\s*\d+[eE]\d+\s*$|\d{15}[.,]\d"),
        "hundreds": matches(r"^\s*\d{3}\s*$"),
    }
    counts = _count_sorts(np.column_stack(list(sorts.values())), codes)
    widths = np.where(found.is_number, np.asarray(pc.binary_length(shapes)), np.nan)[codes]
    shortest = np.fmin.reduce(widths, axis=1, initial=np.inf).tolist()
    longest = np.fmax.reduce(widths, axis=1, initial=0).tolist()
    for column, (profile, own_counts) in enumerate(zip(profiles, counts.tolist(), strict=True)):
        for sort, count in zip(sorts, own_counts, strict=True):
            setattr(profile, sort, getattr(profile, sort) + count)
        profile.shortest = min(profile.shortest, shortest[column])
        profile.longest = max(profile.longest, longest[column])
    for currency in CURRENCIES:
        is_used = found.is_number & flags(pc.match_substring(shapes, currency))
        for column in _columns_with(is_used, codes):
            profiles[column].currencies.add(currency)
    has_suffix = found.is_number & flags(pc.not_equal(found.suffixes, ""))
    for column in _columns_with(has_suffix, codes):
        own = codes[column]
        profiles[column].suffixes.update(found.suffixes.take(own[has_suffix[own]]).to_pylist())


def _columns_with(is_wanted: Array, codes: Array) -> list[int]:
    """Those that have any of some shapes."""
    return list(np.flatnonzero(is_wanted[codes].any(axis=1)).tolist()) if is_wanted.any() else []


def _count_sorts(is_sort: Array, codes: Array) -> Any:
    """(columns, sorts), from (shapes, sorts) flags and each cell's shape. Few mixes of flags occur."""
    bits = 1 << np.arange(is_sort.shape[1])
    mixes, mix_of_shape = np.unique(is_sort @ bits, return_inverse=True)
    slots = mix_of_shape[codes] + len(mixes) * np.arange(len(codes))[:, None]
    by_mix = np.bincount(slots.ravel(), minlength=len(codes) * len(mixes)).reshape(len(codes), -1)
    return by_mix @ (mixes[:, None] & bits > 0)
