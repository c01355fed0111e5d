"""Reading a table's columns as numbers or as categories."""

import functools
import re
from typing import NamedTuple

import duckdb
import numpy as np

from ..arrays import Array, float_type
from ..kernels.reach import LIMIT
from ..parquet import literal, unreadable
from .spelling import GROUPING, MARKS, MISSING, NUMBERS, SPACES, TIDYING, WITH_UNIT, is_number, readings
from .table import Part, Table

_SAMPLE = 200  # cells that a column's kind is first judged by
_MISSING = f"({', '.join(map(literal, MISSING))})"


class _Marks(NamedTuple):
    """How many of a column's cells fit only one decimal mark, or both with different values."""

    point: int
    comma: int
    three_after_point: int
    three_after_comma: int
    hundreds: int  # cells of exactly three digits, which suggest that a mark counts thousands


def _trimmed(table: Table, column: int) -> str:
    return f"trim({table.text(column)}, {literal(SPACES)})"


def _folded(table: Table, column: int) -> str:
    return f"lower(nfc_normalize({_trimmed(table, column)}))"


def tidied(cell: str) -> str:
    for pattern, replacement in TIDYING:
        cell = f"regexp_replace({cell}, {literal(pattern)}, {literal(replacement)}, 'g')"
    return cell


def fits(cell: str, style: str) -> str:
    return f"regexp_full_match({cell}, {literal(NUMBERS[style])})"


class Cells:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.sample = functools.cache(self._sample)
        self.expression = functools.cache(self._expression)
        self.categories: dict[int, list[str]] = {}
        self._marks = functools.cache(self._count_marks)
        self.styles: dict[int, str] = {}  # the decimal mark of each column whose reading hinged on it

    def _sample(self, column: int) -> list[str]:
        """A column's first cells that are not missing."""
        if self.table.is_numeric(column):
            return []
        cell = _trimmed(self.table, column)
        return [
            row[0]
            for row in self.table.space.run(
                f"SELECT {cell} FROM cells WHERE lower({cell}) NOT IN {_MISSING} LIMIT {_SAMPLE}"
            ).fetchall()
        ]

    def is_numeric(self, column: int) -> bool:
        """Whether at least half of the cells are numbers. The others are then errors."""
        if self.table.is_numeric(column):
            return True
        sample = self.sample(column)
        numbers = sum(map(is_number, sample))
        if 2 * sum(bool(re.fullmatch(WITH_UNIT, cell)) for cell in sample) > len(sample):
            return True
        if numbers < len(sample) == _SAMPLE:
            cell = _trimmed(self.table, column)
            query = (
                f"SELECT avg(({fits('x', 'point')} OR {fits('x', 'comma')})::INT) FROM (SELECT "
                f"{tidied(cell)} AS x FROM cells WHERE lower({cell}) NOT IN {_MISSING} LIMIT 100000)"
            )
            return bool(self.table.space.first(query)[0] >= 0.5)
        return 2 * numbers >= len(sample)

    def _expression(self, column: int) -> str:
        """For a column's numbers: NULL where a cell is missing, and infinity where it is no number."""
        table, text = self.table, self.table.text(column)
        if column in self.categories:
            return f"list_position(getvariable('categories{column}'), {_folded(table, column)}) - 1"
        if table.is_numeric(column):
            return f"c{column}"
        cell, style = _trimmed(table, column), self._style(column)
        quick = f"TRY_CAST({text} AS DOUBLE)"
        if style == "comma":
            quick = (
                f"CASE WHEN NOT contains({text}, '.') THEN TRY_CAST(replace({text}, ',', '.') AS DOUBLE) END"
            )
        grouping = literal(f"[{MARKS[style][1]}{GROUPING}]")
        bare = f"replace(regexp_replace({tidied(cell)}, {grouping}, '', 'g'), ',', '.')"
        return (
            f"coalesce({quick}, CASE WHEN coalesce(lower({cell}), '') IN {_MISSING} THEN NULL "
            f"WHEN {fits(tidied(cell), style)} THEN {bare}::DOUBLE ELSE 'inf'::DOUBLE END)"
        )

    def dtype(self, columns: list[int]) -> type:
        """Columns stored as float32 stay so."""
        if self.table.array is not None:
            return float_type(self.table.array)
        return np.float32 if all(self.table.types[c] == "FLOAT" for c in columns) else np.float64

    def read(self, part: Part, columns: list[int]) -> Array:
        """The (rows, columns) numbers, or codes of categories, with NaN where a cell is missing.

        Any other cell that is no number is an error.
        """
        table = self.table
        if table.array is not None:
            values: Array = np.asarray(table.array[part.start : part.stop], float_type(table.array))
            values = values if columns == list(range(values.shape[1])) else values[:, columns]
        else:
            kind = "FLOAT" if self.dtype(columns) is np.float32 else "DOUBLE"
            selection = ", ".join(f"coalesce(({self.expression(c)})::{kind}, 'nan') AS x{c}" for c in columns)
            try:
                found = table.space.run(f"SELECT {selection} FROM {table.source(part)}").fetchnumpy()
            except duckdb.Error as error:
                raise unreadable(part.file or "the table", error) from None
            values = np.array(list(found.values())).T
        if max(float(np.fmax.reduce(values, None)), -float(np.fmin.reduce(values, None))) > LIMIT:
            row, place = np.argwhere(np.abs(values, dtype=np.float64) > LIMIT)[0].tolist()
            self._refuse(part.start + row, columns[place])
        return values

    def _refuse(self, row: int, column: int) -> None:
        cell = self.table.row(row)[column]
        is_small = max(map(abs, readings(cell).values()), default=np.inf) <= LIMIT
        raise ValueError(
            f"In column {self.table.names[column]!r}, {self.table.place(row)} holds {cell[:60]!r}, "
            f"which {'has another decimal mark than the column' if is_small else 'is not a finite number'}. "
            "Mend it, empty it, or leave the column out with --exclude."
        )

    def categorize(self, column: int, most: int) -> list[str]:
        """From now on, read the column as codes of its distinct values, regardless of case."""
        query = (
            f"SELECT DISTINCT {_folded(self.table, column)} AS x FROM cells "
            f"WHERE x NOT IN {_MISSING} OR x = 'none' ORDER BY x LIMIT {most + 1}"
        )
        values = self.categories[column] = [row[0] for row in self.table.space.run(query).fetchall()]
        if len(values) > most:
            raise ValueError(
                f"Column {self.table.names[column]!r} has more than {most} different values, "
                "too many to encode one-hot."
            )
        self.table.space.run(f"SET VARIABLE categories{column} = ?::VARCHAR[]", values)
        return values

    def _count_marks(self, column: int) -> _Marks:
        sample = [readings(cell).keys() for cell in self.sample(column)]
        points, commas = (sum(styles == {style} for styles in sample) for style in MARKS)
        if points or commas:
            return _Marks(points, commas, 0, 0, 0)
        point, comma = fits("x", "point"), fits("x", "comma")
        tests = (
            f"{point} AND NOT {comma}",
            f"{comma} AND NOT {point}",
            f"{point} AND contains(x, '.')",
            f"{point} AND contains(x, ',')",
            r"regexp_full_match(x, '\d{3}')",
        )
        marked = rf"regexp_matches({self.table.text(column)}, '[.,]|^ *\d{{3}} *$')"
        cells = (
            f"SELECT {tidied('x')} AS x FROM (SELECT DISTINCT {_trimmed(self.table, column)} AS x "
            f"FROM cells WHERE {marked})"
        )
        return _Marks(
            *self.table.space.first(
                f"SELECT {', '.join(f'count(*) FILTER ({test})' for test in tests)} FROM ({cells})"
            )
        )

    def _style(self, column: int) -> str:
        """The decimal mark. Where cells such as 1,234 fit both, the other columns may settle it."""
        table = self.table
        if table.decimal:
            return table.decimal
        marks = self._marks(column)
        if marks.point or marks.comma or not (marks.three_after_point or marks.three_after_comma):
            return "comma" if marks.comma > marks.point else "point"
        others = [
            self._marks(other)
            for other in range(len(table.names))
            if not table.is_numeric(other) and self.is_numeric(other)
        ]
        points, commas = any(other.point for other in others), any(other.comma for other in others)
        if points != commas:
            style = "point" if points else "comma"
        elif marks.three_after_comma and not marks.three_after_point and table.separator == ",":
            style = "point"
        elif (
            not marks.three_after_comma
            and table.separator != ";"
            and not (marks.hundreds and marks.three_after_point > 2 and table.separator)
        ):
            return "point"
        else:
            example = next(
                (cell for cell in self.sample(column) if len(set(readings(cell).values())) > 1), "1,234"
            )
            raise ValueError(
                f"In column {table.names[column]!r}, "
                f"the mark in {example!r} could be a decimal mark or separate thousands. "
                "Pass --decimal point or --decimal comma."
            )
        if marks.three_after_comma if style == "point" else marks.three_after_point:
            self.styles[column] = style
        return style
