"""A table's cells, held in DuckDB as they were typed.

Its columns there are c0, c1 and so on, so no user's name ever enters a query unquoted.
"""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from ..arrays import Array

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass
class Workspace:
    db: Any
    folder: Path

    def run(self, query: str, *parameters: Any) -> Any:
        return self.db.execute(query, parameters)


@contextlib.contextmanager
def workspace() -> Iterator[Workspace]:
    """A private folder and a database that never downloads anything. Both vanish afterwards."""
    with tempfile.TemporaryDirectory(prefix="centroidal-") as folder:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": f"{folder}/spill",
        }
        with duckdb.connect(config=config) as db:
            db.execute("SET enable_progress_bar = false")
            yield Workspace(db, Path(folder))


@dataclass
class Table:
    """The view `cells` holds the rows, in order."""

    space: Workspace
    names: list[str]
    n: int
    place: Callable[[int], str] = lambda row: f"row {row + 1}"  # a row, as the user can find it
    separator: str | None = None
    decimal: str | None = None  # where the format or the user settles it
    array: Array | None = None  # the values of a .npy file
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.types = [row[1] for row in self.space.run("DESCRIBE cells").fetchall()]

    def is_numeric(self, column: int) -> bool:
        """Whether the format itself says so."""
        return _NUMERIC.fullmatch(self.types[column]) is not None

    def text(self, column: int) -> str:
        """An expression for a column's cells as text."""
        return f"(c{column} ->> '$')" if self.types[column] == "JSON" else f"c{column}::VARCHAR"

    def floats(self, expression: str) -> Array:
        """An expression's value in each row, with NaN for NULL."""
        return np.asarray(
            self.space.run(f"SELECT coalesce({expression}, 'nan'::DOUBLE) AS x FROM cells").fetchnumpy()["x"]
        )

    def row(self, number: int) -> list[str]:
        cells = ", ".join(f"coalesce({self.text(column)}, '')" for column in range(len(self.names)))
        return list(self.space.run(f"SELECT {cells} FROM cells LIMIT 1 OFFSET {int(number)}").fetchone())
