"""Rows as text with separators, in which users' text stays text."""

import codecs
import re
from collections.abc import Iterable
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..parquet import holds_numbers
from ..threads import count_threads, pipelined
from .cells import TEXT, Cells, bytes_of, end_to_end, flags, groups
from .decoding import ERRORS
from .numbers import are_numbers
from .table import Dialect
from .wording import counted, printable

_FORMULA = r"^(\s*[=+@-]\s*\S|[\t\r])"
_MAY_BEGIN_FORMULA = np.isin(np.arange(256), list(b"=+@- \t\r\n\f"))  # by a cell's first byte
_DIGITS_AND_MARKS = b"0123456789.,"
_MOST_PARTS_AT_ONCE = 8  # each takes several times its size while it is being written
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class CsvWriter:
    def __init__(self, dialect: Dialect, guards_formulas: bool) -> None:
        self._dialect = dialect
        self._guards_formulas = guards_formulas
        self._special = dialect.separator + '"\r\n'

    def write(self, file: IO[bytes], header: list[str], parts: Iterable[list[Cells]]) -> list[str]:
        """Returns notes for the user."""
        dialect = self._dialect
        encoder = codecs.getincrementalencoder(dialect.encoding)(ERRORS)
        is_as_arrow_has_it = dialect.encoding == "utf-8" and not file.isatty()
        header_text, guarded = self._render([pa.array([name], TEXT) for name in header])
        unwritten = "\ufeff".encode() * dialect.has_mark + header_text  # until a row is sure to follow it
        depth = min(count_threads(None), _MOST_PARTS_AT_ONCE)
        for text, count in pipelined(self._render, parts, depth):
            for data in unwritten, text:
                if not is_as_arrow_has_it:
                    lines = data.decode()
                    data = _for_terminal(lines) if file.isatty() else encoder.encode(lines)
                file.write(data)
            unwritten = b""
            guarded += count
        file.flush()
        if not guarded:
            return []
        cells = counted(guarded, "cell")
        return [
            f"Put an apostrophe before {cells} that a spreadsheet would run as a formula. --raw leaves them."
        ]

    def _render(self, columns: list[Cells]) -> tuple[bytes, int]:
        """The lines, and how many formulas were guarded in them."""
        n = len(columns[0])
        texts = []
        guarded = 0
        for group in groups(len(columns), n):
            cells = end_to_end(columns[group])
            if self._guards_formulas and not all(holds_numbers(column.type) for column in columns[group]):
                cells, count = _guard_formulas(cells)
                guarded += count
            cells = self._quoted(cells)
            texts += [cells.slice(start, n) for start in range(0, len(cells), n)]
        texts[-1] = pc.binary_join_element_wise(texts[-1], self._dialect.line_end, "")
        lines = pc.binary_join_element_wise(*texts, self._dialect.separator)
        return bytes_of(lines)[0].tobytes(), guarded

    def _quoted(self, cells: Cells) -> Cells:
        data = bytes_of(cells)[0].tobytes()
        if not any(mark.encode() in data for mark in self._special):
            return cells
        marks = "".join(f"\\x{{{ord(mark):x}}}" for mark in self._special)
        needs_quotes = pc.match_substring_regex(cells, f"[{marks}]")
        doubled = pc.replace_substring(cells.filter(needs_quotes), '"', '""')
        return pc.replace_with_mask(cells, needs_quotes, pc.binary_join_element_wise('"', doubled, '"', ""))


def _guard_formulas(cells: Cells) -> tuple[Cells, int]:
    """Put an apostrophe before text that a spreadsheet would run. A number, however it is spelled, is not."""
    data, bounds = bytes_of(cells)
    first_bytes = data[bounds[:-1][bounds[:-1] < bounds[1:]]]
    signs = np.count_nonzero(first_bytes == ord("-"))
    others = data.tobytes().translate(None, _DIGITS_AND_MARKS)
    if others == b"-" * signs:  # a column of numbers, quickly
        return cells, 0
    places = np.flatnonzero(np.diff(bounds))[_MAY_BEGIN_FORMULA[first_bytes]]
    if len(places):
        places = places[~are_numbers(cells.take(places))]
    if len(places):
        places = places[flags(pc.match_substring_regex(cells.take(places), _FORMULA))]
    if not len(places):
        return cells, 0
    is_formula = np.zeros(len(cells), bool)
    is_formula[places] = True
    marked = pc.binary_join_element_wise("'", cells.take(places), "")
    return pc.replace_with_mask(cells, pa.array(is_formula), marked), len(places)


def _for_terminal(lines: str) -> bytes:
    return _CONTROL.sub(lambda found: printable(found[0]), lines.replace("\r\n", "\n")).encode()
