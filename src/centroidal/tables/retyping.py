"""Real types for cells that were typed as text, for the formats that have types."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import TEXT, Cells, CellType, as_text, is_mixed
from .names import is_id_name
from .numbers import MISSING, SPACES
from .survey import Survey
from .table import Part
from .values import read_columns

_EXACT_DIGITS = 15  # a float holds every whole number of so many
_DATE = r"\d{4}-\d\d-\d\d"
_SPELLINGS = {
    pa.bool_(): "(?i)true|false",
    pa.date32(): _DATE,
    pa.timestamp("us"): rf"{_DATE}[ T]\d\d:\d\d(:\d\d(\.\d{{1,6}})?)?",
}
_PLAIN_INTEGER = r"0|-?[1-9]\d*"


class Retyping:
    """A column gets a type only if that holds every one of its cells. So `00501` stays text."""

    def __init__(self, survey: Survey, columns: Sequence[int], keeps_dates_as_text: bool) -> None:
        """`columns` are those of text that may get another type."""
        self._survey = survey
        self._numbers: dict[int, CellType] = {}  # read as the fit reads them
        self._cast: dict[int, CellType] = {}  # read by Arrow
        survey.look_at(columns, to_the_end=True)
        for column in columns:
            if not survey[column].filled:
                continue
            if self._holds_only_numbers(column):
                self._find_number_type(column)
            elif not survey[column].numbers:
                for kind in [pa.bool_()] if keeps_dates_as_text else _SPELLINGS:
                    if self._casts(column, kind, _SPELLINGS[kind]):
                        self._cast[column] = kind
        self._texts = set(columns) - self._numbers.keys() - self._cast.keys()
        self._styles = list(map(survey.loose_style, self._numbers))

    def _holds_only_numbers(self, column: int) -> bool:
        """With nothing that a number would lose, and no doubt of their mark."""
        profile = self._survey[column]
        if profile.numbers < profile.filled or profile.padded or profile.suffixes:
            return False
        if profile.inexact or len(profile.currencies) > 1:
            return False
        decimal = self._survey.loose_style(column).decimal
        if decimal is None:
            return not profile.is_doubtful
        return not (profile.commas if decimal == "point" else profile.points)

    def _find_number_type(self, column: int) -> None:
        profile = self._survey[column]
        is_id = is_id_name(self._survey.table.names[column])
        if profile.fractions:
            self._numbers[column] = pa.float64()
        elif not is_id and profile.longest <= _EXACT_DIGITS:
            self._numbers[column] = pa.int64()
        elif self._casts(column, pa.int64(), _PLAIN_INTEGER):
            self._cast[column] = pa.int64()

    def _casts(self, column: int, kind: CellType, spelling: str) -> bool:
        for part in self._survey.table.parts([column]):
            for cells in part.cells[column][:1], part.cells[column]:  # one cell rules out most columns
                text = _without_missing(cells)
                if pc.match_substring_regex(text, f"^({spelling})$").false_count:
                    return False
                try:
                    text.cast(kind)
                except pa.ArrowInvalid:
                    return False
        return True

    def apply(self, part: Part) -> list[Cells]:
        """All of a part's columns."""
        cells = dict(part.cells)
        if self._numbers:
            values = read_columns([cells[column] for column in self._numbers], self._styles)
            for (column, kind), own in zip(self._numbers.items(), values.T, strict=True):
                cells[column] = pa.array(own, mask=np.isnan(own)).cast(kind)
        for column, kind in self._cast.items():
            cells[column] = _without_missing(cells[column]).cast(kind)
        for column in self._texts:
            text = as_text(cells[column])
            cells[column] = pc.if_else(pc.equal(text, ""), None, text)
        return list(cells.values())


def _without_missing(cells: Cells) -> Cells:
    text = pc.utf8_trim(as_text(cells), SPACES)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING, TEXT)), None, text)


def columns_to_retype(survey: Survey, keeps_mixed: bool) -> list[int]:
    """Every column of a CSV. In a format with types, text was meant as text."""
    table = survey.table
    if table.dialect is not None:
        return list(range(len(table.names)))
    is_declared = table.metadata is not None  # as JSON, by a Parquet file
    return [] if keeps_mixed or is_declared else [c for c, kind in enumerate(table.types) if is_mixed(kind)]
