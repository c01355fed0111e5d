"""What each column holds, and how its numbers are written."""

import functools
from collections.abc import Iterable

import pyarrow as pa

from ..parquet import holds_numbers, holds_vectors
from ..threads import spread
from .cells import as_text, groups, is_mixed, is_text
from .numbers import Decimal, Style, readings
from .profile import Profile, count_cells
from .table import Part, Table
from .vectors import vector_length
from .wording import listing, quoted

_LEAST_THOUSANDS = 3  # cells such as 1.234 that, beside such as 987, may well count thousands
_CYCLES_A_CELL = 200
_EXAMPLE = "1,234"
_UNKNOWN = Style()


class Survey:
    """A column is looked at when it is first asked about, and then only until it is clear."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._profiles: dict[int, Profile] = {}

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
                profiles = [self._profiles[column] for column in run]
                count_cells([part.cells[column] for column in run], profiles)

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
        return self.table.decimal or self._proven_decimal

    @functools.cached_property
    def _proven_decimal(self) -> Decimal | None:
        numeric = self.numeric(self.written(range(len(self.table.names))))
        proven = {self[column].proven_decimal for column in numeric} - {None}
        return proven.pop() if len(proven) == 1 else None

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
