"""How people write numbers and missing values. This is the one rule for them.

Its functions take a column of text with no nulls. The patterns are RE2's.
"""

import contextlib
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from .cells import TEXT, Cells, bytes_of, flags, text_from

type Decimal = Literal["point", "comma"]

MISSING = frozenset(
    [
        *("", "-", "--", "\u2013", "\u2014", ".", "..", "...", "?", ":"),
        *("na", "n/a", "n.a.", "#na", "<na>", "nan", "-nan", "null", "\\n", "none", "nil", "missing"),
        # Errors of a spreadsheet's formulas
        *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
        *("#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#\u00a1div/0!", "#\u00a1valor!", "#n/d"),
    ]
)
_USUAL_MISSING = "", "NA"  # as pandas and R write them
_GAPS = " \u00a0\u202f\u2009\u3000"
CURRENCIES = "$€£¥"
SPACES = _GAPS + "\t"

_FLAG = "[bcdefnpruz]{1,3}"  # Eurostat's letters for a break in a series, an estimate and so on
_LETTERS = r"A-Za-z°µ\x{c0}-\x{1fff}\x{3001}-\x{d7ff}"  # near enough; the exact class is slow to compile
_SUFFIX = rf"[{_GAPS}](?P<suffix>[{_LETTERS}][{_LETTERS}²³/]*)[.,]?$"  # a unit or a flag
_LONGEST_SYMBOL = 3  # letters. Case matters in one such as MW, and not in a word.
_MAGNITUDES = frozenset(["k", "m", "b", "mm", "mn", "bn", "mio", "mrd", "thousand", "million", "billion"])

# Applied in order, these leave a sign, digits and marks.
_TIDYING = [
    (_SUFFIX, ""),
    ("\u2212", "-"),
    (r"^\(([^()-]*)\)$", r"-\1"),
    (r"^([^-]*\d)-$", r"-\1"),
    (f"[{_GAPS}]?[{CURRENCIES}][{_GAPS}]?|[{_GAPS}]?%$", ""),
]
_GROUPING = f"[,'\u2019{_GAPS}]"
_WHOLE = rf"\d+|[1-9]\d{{0,2}}({_GROUPING}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"  # the last is India's
_NUMBER = rf"^[+-]?(({_WHOLE})(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
_PLAIN = r"^-?\d+(\.\d+)?([eE][+-]?\d+)?$"
_MAY_BE_NUMBER = r"^[^A-Za-z]*\d"
_PROBED = 64  # cells
_SWAPPED_MARKS = bytes.maketrans(b".,", b",.")


class Style(NamedTuple):
    """How the numbers of one column are written."""

    decimal: Decimal | None = None  # None is a point, but for a cell that can only mean a decimal comma
    unit: str = ""  # which may follow a number. Where there is none, a flag may.


class Readings(NamedTuple):
    """What each of some cells may mean. A value is NaN where the cell is no number with that mark."""

    is_missing: Array
    with_point: Array
    with_comma: Array
    suffixes: Cells  # in the singular, or empty

    @property
    def is_number(self) -> Array:
        return np.asarray(~np.isnan(self.with_point) | ~np.isnan(self.with_comma))

    @property
    def is_ambiguous(self) -> Array:
        """As `1,234` is."""
        return np.asarray((self.with_point < self.with_comma) | (self.with_point > self.with_comma))

    @property
    def has_doubtful_point(self) -> Array:
        """As `1.234` has. Its point makes it the smaller of its two readings."""
        return np.asarray(np.abs(self.with_point) < np.abs(self.with_comma))

    @property
    def has_doubtful_comma(self) -> Array:
        return np.asarray(self.is_ambiguous & ~self.has_doubtful_point)

    @property
    def values(self) -> Array:
        """With a point, where that fits."""
        return np.where(np.isnan(self.with_point), self.with_comma, self.with_point)


def is_flag(suffixes: Cells) -> Array:
    return flags(pc.match_substring_regex(suffixes, f"^{_FLAG}$")) & flags(pc.not_equal(suffixes, "bn"))


def is_magnitude(suffix: str) -> bool:
    """Whether it may multiply a number, so that a bare one beside it is on another scale."""
    return suffix.lower() in _MAGNITUDES


def readings(cells: Cells) -> Readings:
    trimmed = pc.utf8_trim(cells, SPACES)
    lower = pc.replace_substring_regex(pc.utf8_lower(trimmed), f"^: {_FLAG}$", ":")
    is_missing = flags(pc.is_in(lower, pa.array(MISSING, TEXT)))
    may_be = flags(pc.match_substring_regex(trimmed, _MAY_BE_NUMBER))
    tidied = trimmed.filter(may_be)
    typed = pc.extract_regex(tidied, _SUFFIX).flatten()[0].fill_null("")
    folded = pc.if_else(pc.greater(pc.utf8_length(typed), _LONGEST_SYMBOL), pc.utf8_lower(typed), typed)
    singular = pc.replace_substring_regex(folded, "([a-z]{2})s$", r"\1")
    suffixes = pc.replace_with_mask(pa.repeat("", len(cells)), pa.array(may_be), singular)
    for pattern, replacement in _TIDYING:
        tidied = pc.replace_substring_regex(tidied, pattern, replacement)
    values = np.full((2, len(cells)), np.nan)
    values[0, may_be] = _with_point(tidied)
    values[1, may_be] = _with_point(_swap_marks(tidied))
    return Readings(is_missing, values[0], values[1], suffixes)


def _with_point(tidied: Cells) -> Array:
    fits = flags(pc.match_substring_regex(tidied, _NUMBER))
    values = np.full(len(tidied), np.nan)
    values[fits] = _cast(pc.replace_substring_regex(tidied.filter(fits), _GROUPING, ""))
    return values


def _swap_marks(cells: Cells) -> Cells:
    data, bounds = bytes_of(cells)
    return text_from(data.tobytes().translate(_SWAPPED_MARKS), bounds)


def _cast(plain: Cells) -> Array:
    return np.asarray(plain.cast(pa.float64()))


def _cast_with_blanks(plain: Cells) -> Array:
    is_blank = pc.is_in(plain, pa.array(_USUAL_MISSING))
    return _cast(pc.if_else(is_blank, "nan", plain) if is_blank.true_count else plain)


def read_numbers(cells: Cells, style: Style) -> Array:
    """The values: NaN where a cell is missing, and infinity where it is no number in this style.

    Nearly all cells are plain numbers or the usual blanks, so those are tried first.
    """
    plain = _swap_marks(cells) if style.decimal == "comma" else cells
    if not style.unit:
        with contextlib.suppress(pa.ArrowInvalid):
            _cast_with_blanks(plain[:_PROBED])  # a cast that fails is slow, as it goes on to the end
            return _cast_with_blanks(plain)
    is_plain = flags(pc.match_substring_regex(plain, _PLAIN))
    others = cells.filter(~is_plain).dictionary_encode()
    values = np.empty(len(cells))
    values[is_plain] = _cast(plain.filter(is_plain))
    values[~is_plain] = _in_style(readings(others.dictionary), style)[np.asarray(others.indices)]
    return values


def _in_style(found: Readings, style: Style) -> Array:
    if style.decimal is None:
        values = np.where(found.has_doubtful_comma, np.nan, found.values)
    else:
        values = found.with_point if style.decimal == "point" else found.with_comma
    allowed = flags(pc.equal(found.suffixes, style.unit)) if style.unit else is_flag(found.suffixes)
    allowed = allowed | flags(pc.equal(found.suffixes, ""))
    values = np.where(allowed & ~np.isnan(values), values, np.inf)
    return np.where(found.is_missing, np.nan, values)


def are_numbers(cells: Cells) -> Array:
    """Which cells are numbers, in any style."""
    distinct = shapes_of(cells).dictionary_encode()
    return np.asarray(readings(distinct.dictionary).is_number[np.asarray(distinct.indices)])


def shapes_of(cells: Cells) -> Cells:
    """The cells with 1 for each digit, but for a zero that leads others or stands alone.

    A shape is spelled as its cell is. A column of numbers has few, so they are quick to judge.
    """
    data, bounds = bytes_of(cells)
    is_digit = (data >= ord("0")) & (data <= ord("9"))
    follows_digit = np.zeros(len(data) + 1, bool)
    follows_digit[1:] = is_digit
    follows_digit[bounds] = False
    is_changed = is_digit & (follows_digit[:-1] | (data != ord("0")))
    return text_from(np.where(is_changed, np.uint8(ord("1")), data), bounds)
