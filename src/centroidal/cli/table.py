"""A table's cells, held in DuckDB as they were typed.

Its columns there are c0, c1 and so on, so no user's name ever enters a query unquoted.
"""

import contextlib
import itertools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..parquet import connect, is_numeric
from ..threads import count_threads

PART_CELLS = 2**22  # read, prepared and written at a time
_MOST_THREADS = 8
_THREAD_BYTES = 120e6  # of DuckDB's memory; what does not fit spills to the private folder


@dataclass
class Workspace:
    db: Any
    folder: Path

    def run(self, query: str, *parameters: Any) -> Any:
        return self.db.execute(query, parameters)

    def first(self, query: str) -> Any:
        """The first row, or None. A result that is not read to its end would block the next query."""
        return next(iter(self.run(query).fetchall()), None)


@contextlib.contextmanager
def workspace() -> Iterator[Workspace]:
    """A private folder and a database. Both vanish afterwards."""
    threads = min(count_threads(None), _MOST_THREADS)
    with (
        tempfile.TemporaryDirectory(prefix="centroidal-", ignore_cleanup_errors=True) as folder,
        connect(
            temp_directory=f"{folder}/spill",
            threads=threads,
            memory_limit=f"{(threads + 1) * _THREAD_BYTES:.0f}B",
        ) as db,
    ):
        # It would work out the careful reading of every cell, and not just of those that need it.
        db.execute("SET disabled_optimizers = 'common_subexpressions'")
        yield Workspace(db, Path(folder))


class Part(NamedTuple):
    """A run of rows."""

    start: int
    stop: int
    source: str = ""  # what follows FROM
    file: Path | None = None  # where the table has several


def make_parts(pieces: list[tuple[int, str, Path | None]]) -> list[Part]:
    """From each one's size, source and file."""
    starts = itertools.accumulate((size for size, _, _ in pieces), initial=0)
    return [Part(a, a + size, source, file) for a, (size, source, file) in zip(starts, pieces, strict=False)]


class Table:
    """The view `cells` holds the rows, in order. `parts` hold the same, a run at a time."""

    array: Array | None = None  # the values of a .npy file
    index: frozenset[int] = frozenset()  # the columns that hold the index of a frame saved as Parquet
    separator: str | None = None
    decimal: str | None = None  # where the format or the user settles it

    def __init__(self, space: Workspace, names: list[str], parts: list[Part]) -> None:
        self.space, self.names, self.parts = space, names, parts
        self.n = parts[-1].stop if parts else 0
        self.types = [row[1] for row in space.run("DESCRIBE cells").fetchall()]
        self.place: Callable[[int], str] = self._place  # a row, as the user can find it
        self.notes: list[str] = []

    def _place(self, row: int) -> str:
        file = self._part_of(row).file
        if file is None:
            return f"row {row + 1}"
        return f"row {row + 1 - next(part.start for part in self.parts if part.file == file)} of {file}"

    def _part_of(self, row: int) -> Part:
        return next(part for part in self.parts if row < part.stop)

    def source(self, part: Part) -> str:
        return part.source

    def is_numeric(self, column: int) -> bool:
        """Whether the format itself says so."""
        return is_numeric(self.types[column])

    def text(self, column: int) -> str:
        """An expression for a column's cells as text."""
        return f"(c{column} ->> '$')" if self.types[column] == "JSON" else f"c{column}::VARCHAR"

    def row(self, number: int) -> list[str]:
        cells = ", ".join(f"coalesce({self.text(column)}, '')" for column in range(len(self.names)))
        part = self._part_of(number)
        query = f"SELECT {cells} FROM {self.source(part)} LIMIT 1 OFFSET {int(number - part.start)}"
        return list(self.space.first(query))


def stored_table(space: Workspace, names: list[str], columns: list[str], source: str) -> Table:
    """`source` is a database table, with a WHERE clause."""
    rows = (
        f"SELECT {', '.join(f'{column} AS c{place}' for place, column in enumerate(columns))} FROM {source}"
    )
    space.run(f"CREATE VIEW cells AS {rows}")
    step = max(1, PART_CELLS // len(columns))
    sizes = space.run(
        f"SELECT rowid // {step} * {step}, count(*) FROM {source} GROUP BY 1 ORDER BY 1"
    ).fetchall()
    pieces = ((size, f"({rows} AND rowid >= {a} AND rowid < {a + step})", None) for a, size in sizes)
    return Table(space, names, make_parts(list(pieces)))


class ArrayTable(Table):
    """DuckDB is shown one part at a time, and only to write it out."""

    array: Array

    def __init__(self, space: Workspace, names: list[str], array: Array) -> None:
        self.space, self.array, step = space, array, max(1, PART_CELLS // len(names))
        self.source(Part(0, 1))
        super().__init__(
            space, names, [Part(a, min(a + step, len(array))) for a in range(0, len(array), step)]
        )

    def source(self, part: Part) -> str:
        dtype = self.array.dtype.newbyteorder("=")
        dtype = np.dtype({"e": "f4", "?": "u1", "g": "f8"}.get(dtype.char, dtype))
        columns = np.array(self.array[part.start : part.stop].T, dtype, order="C")
        self.space.db.register("cells", {f"c{place}": column for place, column in enumerate(columns)})
        return "cells"
