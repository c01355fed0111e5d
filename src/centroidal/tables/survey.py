"""What each column holds, and how its numbers are written."""

import collections
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from ..parquet import holds_numbers, holds_vectors
from ..threads import spread
from .cells import Cells, as_text, end_to_end, flags, groups, is_mixed, is_text, true_numbers
from .numbers import CURRENCIES, Decimal, Style, is_flag, is_magnitude, readings, shapes_of
from .table import Part, Table
from .vectors import vector_length
from .wording import listing, quoted

_ENOUGH_CELLS = 1000  # to tell a column's kind by
_LONGEST_NUMBER = 100  # bytes, with any spaces; a longer cell is taken for text unseen
_LEAST_THOUSANDS = 3  # cells such as 1.234 that, beside such as 987, may well count thousands
_LEAST_WITH_UNITS = 0.9  # the share of the cells that must be numbers, where words follow those
_CYCLES_A_CELL = 200
_EXAMPLE = "1,234"
_UNKNOWN = Style()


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


class Survey:
    """A column is looked at when it is first asked about, and then only until it is clear."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._profiles: dict[int, Profile] = {}
        self._others_decimal: list[Decimal | None] = []  # once it is known

    def __getitem__(self, column: int) -> Profile:
        if column not in self._profiles:
            self.look_at([column])
        return self._profiles[column]

    def written(self, columns: Iterable[int]) -> list[int]:
        """Those whose cells are text, or may be."""
        types = self.table.types
        return [column for column in columns if is_text(types[column]) or is_mixed(types[column])]

    def numeric(self, columns: Iterable[int]) -> list[int]:
        columns = list(columns)
        self.look_at(columns)
        return [column for column in columns if self[column].is_numeric and self[column].filled]

    def look_at(self, columns: Iterable[int], to_the_end: bool = False) -> None:
        """Many columns cost much less together than one at a time."""
        known = self._profiles
        wanted = [c for c in columns if c not in known or (to_the_end and not known[c].is_complete)]
        known |= {column: self._by_type(column) for column in wanted}
        pending = [column for column in wanted if not known[column].is_complete]
        for part in self.table.parts(pending) if pending else ():
            self._count(part, pending)
            if not to_the_end:
                pending = [column for column in pending if not known[column].is_settled]
            if not pending:
                break
        for column in pending:
            known[column].is_complete = True

    def _by_type(self, column: int) -> Profile:
        kind = self.table.types[column]
        n = self.table.n
        if holds_numbers(kind):
            return Profile(filled=n, numbers=n, is_complete=True)
        if is_text(kind) or is_mixed(kind) or holds_vectors(kind):
            return Profile()
        return Profile(filled=0 if kind == pa.null() else n, is_complete=True)

    def _count(self, part: Part, columns: list[int]) -> None:
        texts = []
        for column in columns:
            cells = part.cells[column]
            profile = self._profiles[column]
            if not profile.filled:
                profile.length = vector_length(cells)
            if profile.length or holds_vectors(cells.type):
                profile.filled += len(cells) - cells.null_count
            else:
                texts.append(column)
        runs = [texts[run] for run in groups(len(texts), part.n)]

        def count(start: int, stop: int) -> None:
            for run in runs[start:stop]:
                cells = end_to_end([_without_true_marks(part.cells[column]) for column in run])
                _count_cells(cells, [self._profiles[column] for column in run])

        spread(count, len(runs), _CYCLES_A_CELL * part.n * len(texts), None)

    def loose_style(self, column: int, fitted: Style = _UNKNOWN) -> Style:
        """The likeliest, even where that is in doubt. `fitted` is that of the column in a model's own table.

        Where cells such as 1,234 fit both marks, the other columns may settle it, or else the separator.
        """
        profile = self[column]
        decimal = self.table.decimal or profile.proven_decimal
        if decimal is None and profile.is_doubtful:
            decimal = self.table_decimal() or self._usual_decimal(profile, fitted)
        return Style(decimal, fitted.unit or profile.unit)

    def style(self, column: int, fitted: Style = _UNKNOWN) -> Style:
        """The same, but it raises if the mark is in doubt."""
        style = self.loose_style(column, fitted)
        if style.decimal is None and self[column].is_doubtful:
            raise ValueError(
                f"In column {self.table.names[column]!r}, the mark in {quoted(self._doubtful_cell(column))} "
                "could be a decimal mark or separate thousands. Pass --decimal point or --decimal comma."
            )
        return style

    def table_decimal(self) -> Decimal | None:
        """The mark that the user gave, or else the one that the columns prove, if they prove just one."""
        if not self._others_decimal:
            numeric = self.numeric(self.written(range(len(self.table.names))))
            proven = {self[column].proven_decimal for column in numeric} - {None}
            self._others_decimal.append(proven.pop() if len(proven) == 1 else None)
        return self.table.decimal or self._others_decimal[0]

    def _usual_decimal(self, profile: Profile, fitted: Style) -> Decimal | None:
        """Commas go with points, and semicolons with decimal commas."""
        separator = self.table.dialect.separator if self.table.dialect else None
        if fitted.decimal and separator != ",":
            return fitted.decimal
        if profile.doubtful_commas:
            return "point" if separator == "," and not profile.doubtful_points else None
        may_be_thousands = profile.hundreds and profile.doubtful_points >= _LEAST_THOUSANDS
        return None if separator == ";" or (separator and may_be_thousands) else "point"

    def _doubtful_cell(self, column: int) -> str:
        for part in self.table.parts([column]):
            cells = as_text(part.cells[column])
            for cell in cells.filter(readings(cells).is_ambiguous)[:1].to_pylist():
                return str(cell).strip()
        return _EXAMPLE

    def notes(self, column: int, style: Style) -> list[str]:
        """How a column's numbers were read, where a reader might have done otherwise."""
        profile = self[column]
        name = self.table.names[column]
        notes = []
        thousands = profile.doubtful_commas if style.decimal == "point" else profile.doubtful_points
        if thousands and not (self.table.decimal or profile.proven_decimal):
            mark = "," if style.decimal == "point" else "."
            notes.append(f"In {name}, read {mark!r} as separating thousands.")
        if style.unit and profile.suffixes:
            notes.append(f"In {name}, read the numbers without their unit, {style.unit!r}.")
        elif profile.suffixes:
            notes.append(
                f"In {name}, took a letter after a number for a flag: {listing(sorted(profile.suffixes))}."
            )
        return notes


def _without_true_marks(cells: Cells) -> Cells:
    """A true number among text says nothing of the text's marks, so a fraction gets a stand-in."""
    if not is_mixed(cells.type):
        return cells
    text = as_text(cells)
    is_whole = flags(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")))
    return pc.if_else(true_numbers(cells) & ~is_whole, "1e1", text)


def _count_cells(cells: Cells, profiles: list[Profile]) -> None:
    """`cells` are as many of each column, end to end."""
    is_long = pc.greater(pc.binary_length(cells), _LONGEST_NUMBER)
    encoded = shapes_of(
        pc.if_else(is_long, "text", cells) if is_long.true_count else cells
    ).dictionary_encode()
    shapes = encoded.dictionary
    codes = np.asarray(encoded.indices).reshape(len(profiles), -1)
    found = readings(shapes)

    def matches(pattern: str) -> Array:
        return np.asarray(found.is_number & flags(pc.match_substring_regex(shapes, pattern)))

    is_smaller_with_point = np.abs(found.with_point) < np.abs(found.with_comma)
    sorts = {
        "filled": ~found.is_missing,
        "numbers": found.is_number,
        "fractions": matches(r"[.,]\d|\d[.,]?[eE]|\d[.,]\s*$"),
        "padded": matches(r"^\s*0\d"),
        "points": found.is_number & np.isnan(found.with_comma),
        "commas": found.is_number & np.isnan(found.with_point),
        "doubtful_points": found.is_ambiguous & is_smaller_with_point,
        "doubtful_commas": found.is_ambiguous & ~is_smaller_with_point,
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
