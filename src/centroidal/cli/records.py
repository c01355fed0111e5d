"""The lines of a stream, as they arrive, and the numbers in them."""

import csv
import json
import math
import os
import queue
import threading
from collections.abc import Iterator
from typing import Any

from ..kernels.exact import LIMIT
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
    """Splits lines into cells. The first line says whether they are JSON, and names the columns."""

    def __init__(self, first: str, options: ReadOptions, known: list[str] | None) -> None:
        """`known` is the header of the input that a resumed model last read."""
        self.is_json, self.has_header, self._decimal = first.lstrip().startswith("{"), False, options.decimal
        self.names: list[str] = []
        if not self.is_json:
            from .delimited import find_separator
            from .table import workspace

            with workspace() as space:
                self._separator = find_separator(space, [first], options.separator)
            cells = self._split(first)
            self.has_header = not any(map(is_number, cells)) if options.header is None else options.header
            unnamed = known if known and len(known) == len(cells) else [""] * len(cells)
            self.names = unique_names(cells if self.has_header else unnamed)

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
            if math.hypot(*values) < LIMIT and self._decimal != "comma":
                return values
        except (ValueError, TypeError, OverflowError):
            pass
        return [self.number(cell, key) for cell, key in zip(cells, keys, strict=True)]

    def number(self, cell: Any, key: Any) -> float:
        """NaN for a missing value."""
        found = readings("" if cell is None else str(cell))
        style = self._decimal if isinstance(cell, str) else "point"
        if not style and "," in str(cell) and len(set(found.values())) > 1:
            problem = "is ambiguous without --decimal"
        elif not abs(value := found.get(style or next(iter(found), ""), math.inf)) > LIMIT:
            return value
        else:
            problem = "is not a finite number"
        raise ValueError(
            f"{str(cell)[:60]!r} in column {key if self.is_json else self.names[key]!r} {problem}"
        )
