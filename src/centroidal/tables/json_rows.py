"""From JSON objects, one to a line or all in an array, to batches of rows."""

import itertools
import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from ..parquet import holds_vectors
from .cells import TEXT, Cells, column_of, fit_a_float
from .limits import check_columns
from .splitting import after_last_line_end, count_lines
from .stored import Batch

_OBJECT = re.compile(r'\s*\{\s*["}]')
_ARRAY = re.compile(r'\s*\[\s*\{\s*["}]')
_LINE_END = re.compile(r"\r\n?|\n")
_LEAST_FOR_ARROW = 2**16  # characters; Python parses fewer sooner
_MOST_SPARSE_CELLS = 2**25  # in a batch, which holds each key for each row, whether that has it or not


def is_json_lines(head: str) -> bool:
    """A stream may begin with titles, or in the middle of a line."""
    head = head.rstrip()
    last_line = head[after_last_line_end(head) :]
    are_most = 2 * head.count('\n{"') > head.count("\n")
    return are_most or bool(_OBJECT.match(head) or (_OBJECT.match(last_line) and last_line.endswith("}")))


def is_json_array(head: str) -> bool:
    return bool(_ARRAY.match(head))


class JsonReader:
    """Each key is a column, in the order in which they are first met."""

    def __init__(self, keys: Sequence[str] = (), is_array: bool = False) -> None:
        self.header = list(keys)
        self.notes: list[str] = []
        self.is_array = is_array
        self._line = 1  # the next to be read

    @property
    def width(self) -> int:
        return len(self.header)

    def read(self, text: str, is_last: bool) -> tuple[Batch, str]:
        """The rows, and any text that must come again before what follows it."""
        if self.is_array:
            return self._read_array(text, is_last)
        lines = np.arange(self._line, self._line + count_lines(text))
        self._line += len(lines)
        columns = _read_regular(text, len(lines))
        if columns is not None:
            self._add_keys(list(columns))
            return Batch([columns.get(key, pa.nulls(len(lines))) for key in self.header], lines, {}), ""
        texts = _LINE_END.split(text)[: len(lines)]
        is_filled = [bool(line.strip()) for line in texts]
        return self._batch(list(map(_parse, itertools.compress(texts, is_filled))), lines[is_filled]), ""

    def _read_array(self, text: str, is_last: bool) -> tuple[Batch, str]:
        if not is_last:
            return Batch([], np.arange(0), {}), text
        items = _parse(text)
        if isinstance(items, ValueError):
            raise ValueError(f"It {items}.")
        return self._batch(items, np.arange(1, len(items) + 1)), ""

    def _add_keys(self, keys: list[str]) -> None:
        self.header = list(dict.fromkeys(self.header + keys))
        check_columns(self.width)

    def _batch(self, items: list[Any], lines: Any) -> Batch:
        problems = {}
        for row, item in enumerate(items):
            if not isinstance(item, dict):
                problems[row] = str(item) if isinstance(item, ValueError) else "is not a JSON object"
                items[row] = {}
        self._add_keys(list(dict.fromkeys(itertools.chain.from_iterable(items))))
        if len(items) * self.width > _MOST_SPARSE_CELLS + 2 * sum(map(len, items)):
            raise ValueError(f"Its objects have {self.width:,} keys, and share too few to make a table.")
        return Batch([column_of([item.get(key) for item in items]) for key in self.header], lines, problems)


def _parse(text: str) -> Any:
    """The value, or an error that says why there is none."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        return ValueError(f"is not JSON ({getattr(error, 'msg', 'too deep or too long')})")


def _read_regular(text: str, lines: int) -> dict[str, Cells] | None:
    """The columns, if each of so many lines is an object, and Arrow reads all its values as Python would."""
    if len(text) < _LEAST_FOR_ARROW:
        return None
    data = pa.py_buffer(text.encode())
    try:
        table = pyarrow.json.read_json(data)
        keys = table.column_names
        dates = [(field.name, TEXT) for field in table.schema if pa.types.is_timestamp(field.type)]
        if dates:  # which must stay as they were typed
            as_text = pyarrow.json.ParseOptions(explicit_schema=pa.schema(dates))
            table = pyarrow.json.read_json(data, parse_options=as_text)
    except pa.ArrowException, UnicodeError:
        return None
    columns = {key: table[key].combine_chunks() for key in keys}
    return columns if table.num_rows == lines and all(map(_is_faithful, columns.values())) else None


def _is_faithful(cells: Cells) -> bool:
    """Arrow gives nested objects each other's keys, and rounds an integer of over 64 bits."""
    if cells.type == pa.float64():
        return fit_a_float(cells)
    return not pa.types.is_nested(cells.type) or holds_vectors(cells.type)
