"""What every kind of table offers: names, types, and its cells a run of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..arrays import Array
from .cells import Cells, CellType, end_to_end
from .names import unique_names
from .numbers import Decimal

BYTES_A_VALUE = 8
PART_BYTES = 2**24  # of cells, where a table can be cut anywhere: several parts are in hand at once


class ReadOptions(NamedTuple):
    """What the user says of a file. Whatever is None is found from the file itself."""

    separator: str | None = None
    decimal: Decimal | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None


class Dialect(NamedTuple):
    """How a table of text was written, so that it can go out as it came in."""

    separator: str
    line_end: str = "\n"
    encoding: str = "utf-8"
    has_mark: bool = False  # of byte order


class Part(NamedTuple):
    """A run of rows."""

    start: int
    stop: int
    cells: dict[int, Cells]  # by the place of the column

    @property
    def n(self) -> int:
        return self.stop - self.start


class Table(ABC):
    array: Array | None = None  # all the values, if it is nothing but an array of numbers
    dialect: Dialect | None = None  # if it is text with separators
    decimal: Decimal | None = None  # if the user gave it
    metadata: dict[bytes, bytes] | None = None  # of a Parquet file

    def __init__(self, header: list[str] | None, types: list[CellType], n: int) -> None:
        self.has_header = header is not None
        self.names = unique_names(header or [""] * len(types))
        self.header = list(header or self.names)  # as it was typed
        self.types = types
        self.n = n
        self.set_aside: dict[int, str] = {}  # the columns that are not data, and what they are
        self.notes: list[str] = []

    @abstractmethod
    def _read(self, columns: Sequence[int], start: int) -> Iterator[Part]:
        """Parts that are not empty. They may go on past `n`, if rows were dropped from the end."""

    def parts(self, columns: Sequence[int] | None = None, start: int = 0) -> Iterator[Part]:
        """The rows from `start` on, with some of their columns or all."""
        for part in self._read(range(len(self.names)) if columns is None else columns, start):
            if part.start < start or part.stop > self.n:
                part = cut(part, max(part.start, start), min(part.stop, self.n))
            yield part
            if part.stop == self.n:
                return

    def drop_last_column(self) -> None:
        for by_column in self.names, self.header, self.types:
            by_column.pop()

    def place(self, row: int) -> str:
        """A row, as the user can find it."""
        return f"row {row + 1}"

    def rows(self, numbers: list[int], columns: Sequence[int]) -> list[list[str]]:
        """Some cells of some rows, as text."""
        found = {}
        for part in self.parts(columns, min(numbers, default=self.n - 1)):
            for number in numbers:
                if part.start <= number < part.stop:
                    cells = list(cut(part, number, number + 1).cells.values())
                    found[number] = end_to_end(cells).to_pylist() if cells else []
            if len(found) == len(set(numbers)):
                break
        return [found[number] for number in numbers]


def cut(part: Part, start: int, stop: int) -> Part:
    """The rows between two of the table's numbers."""
    rows = slice(start - part.start, stop - part.start)
    return Part(start, stop, {column: cells[rows] for column, cells in part.cells.items()})
