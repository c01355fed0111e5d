"""The lines of a stream, as they arrive, and the numbers in them."""

import csv
import json
import math
import os
import queue
import threading
from collections.abc import Iterator
from typing import Any

from ..kernels.reach import LIMIT
from .decoding import line_decoder
from .options import ReadOptions
from .spelling import find_column, is_number, readings, unique_names

_LONGEST_LINE = 2**24  # characters


def arriving_lines(encoding: str | None, patience: float) -> Iterator[list[str]]:
    """The lines that have come in on standard input. An empty list follows `patience` idle seconds."""
    chunks: queue.Queue[bytes | OSError] = queue.Queue(8)
    decoder = line_decoder(encoding or "utf-8-sig", "replace")

    def read() -> None:
        try:
            while chunk := os.read(0, 2**18):
                chunks.put(chunk)
            chunks.put(b"")
        except OSError as error:
            chunks.put(error)

    threading.Thread(target=read, daemon=True).start()
    rest, chunk = "", None
    while chunk != b"":
        try:
            chunk = chunks.get(timeout=patience)
        except queue.Empty:
            yield []
            continue
        if isinstance(chunk, OSError):
            raise chunk
        *lines, rest = (rest + decoder.decode(chunk, final=not chunk)).split("\n")
        if "\0" in rest[:2] or any("\0" in line[:4] for line in lines[:1]):
            raise ValueError("The input is not UTF-8 text. If it is UTF-16, pass --encoding utf-16.")
        if len(rest) > _LONGEST_LINE:
            raise ValueError(f"A line is longer than {_LONGEST_LINE:,} characters.")
        yield lines if chunk or not rest else [*lines, rest]


class Records:
    """Splits lines into cells."""

    is_json = False

    def __init__(self, options: ReadOptions) -> None:
        self._options, self.decimal = options, options.decimal
        self.names: list[str] = []

    def begin(self, lines: list[str], known: list[str] | None, last: bool) -> int | None:
        """Read the layout from the first lines. Say which is the first of data, once that is clear.

        `known` is the header of the input that a resumed model last read.
        """
        if lines[-1].lstrip().startswith("{"):
            self.is_json = True
            return len(lines) - 1
        from .delimited import MOST_TITLES, find_separator
        from .table import workspace

        with workspace() as space:
            self._separator = find_separator(space, lines[-2:], self._options.separator)
        rows = [next(csv.reader([line], delimiter=self._separator, skipinitialspace=True)) for line in lines]
        numbers, wanted = [sum(map(is_number, row)) for row in rows], self._options.header
        alike = [
            i for i, row in enumerate(rows) if len(row) == len(rows[-1]) and not lines[i].startswith("sep=")
        ]
        is_data = numbers[-1] and (len(alike) > 1 or (not wanted and 2 * numbers[-1] > len(rows[-1])))
        if not (is_data or wanted is False or last or len(lines) > MOST_TITLES):
            return None
        above = [] if wanted is False else [i for i in alike[:-1] if wanted or not numbers[i]]
        if not above:
            self.names = unique_names(
                known if known and len(known) == len(rows[-1]) else [""] * len(rows[-1])
            )
            return next((i for i in alike if numbers[i] or wanted is False), len(lines))
        header = max(reversed(above), key=lambda i: len({cell.strip() for cell in rows[i]} - {""}))
        self.names = unique_names(rows[header])
        return header + 1

    def settle_decimal(self, parsed: list[Any]) -> None:
        """Take the decimal mark that the first rows prove, if they prove just one."""
        cells = {
            cell
            for record in parsed
            for cell in (record.values() if self.is_json else record)
            if isinstance(cell, str)
        }
        proven = {next(iter(found)) for found in map(readings, cells) if len(found) == 1}
        if not self.decimal and len(proven) == 1:
            self.decimal = proven.pop()

    def _split(self, line: str) -> list[str]:
        if '"' not in line:
            return line.split(self._separator)
        try:
            return next(csv.reader([line], delimiter=self._separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise ValueError(f"its quotes are wrong ({error})") from None

    def parse(self, line: str) -> Any:
        """A list of cells or, for JSON, a dict."""
        if not self.is_json:
            if len(cells := self._split(line)) != len(self.names):
                raise ValueError(f"it has {len(cells)} cells, not {len(self.names)}")
            return cells
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is not JSON ({getattr(error, 'msg', 'too deep or too long')})") from None
        if not isinstance(record, dict):
            raise ValueError("it is not a JSON object")
        return record

    def keys(self, columns: list[str]) -> list[Any]:
        """How to find these columns in what `parse` gives."""
        return list(columns) if self.is_json else [find_column(self.names, column) for column in columns]

    def cells(self, record: Any, keys: list[Any]) -> list[Any]:
        return list(map(record.get if self.is_json else record.__getitem__, keys))

    def numbers(self, record: Any, keys: list[Any]) -> list[float]:
        cells = self.cells(record, keys)
        try:
            values = list(map(float, cells))
            if math.hypot(*values) < LIMIT and self.decimal != "comma":
                return values
        except ValueError, TypeError, OverflowError:
            pass
        return [self.number(cell, key) for cell, key in zip(cells, keys, strict=True)]

    def number(self, cell: Any, key: Any) -> float:
        """NaN for a missing value."""
        found = readings("" if cell is None else str(cell))
        style = self.decimal if isinstance(cell, str) else "point"
        if not style and "," in str(cell) and len(set(found.values())) > 1:
            problem = "is ambiguous without --decimal"
        elif not abs(value := found.get(style or next(iter(found), ""), math.inf)) > LIMIT:
            return value
        else:
            problem = "is not a finite number"
        raise ValueError(
            f"{str(cell)[:60]!r} in column {key if self.is_json else self.names[key]!r} {problem}"
        )
