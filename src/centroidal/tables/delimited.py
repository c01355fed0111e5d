"""From lines with separators to batches of rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import TEXT
from .layout import Layout, find_layout, is_blank
from .limits import LONGEST_ROW
from .separator import find_separator, hinted_separator, read_separator
from .splitting import NO_SEPARATOR, Row, count_lines, line_end, split_regular, split_rows
from .stored import Batch
from .table import ReadOptions
from .wording import counted, quoted


class DelimitedReader:
    def __init__(self, separator: str, layout: Layout) -> None:
        self.separator = separator
        self.layout = layout
        self.header = layout.header
        self.width = layout.width
        self.notes = layout.notes
        self._line = layout.first_line  # the next to be read

    @classmethod
    def for_head(cls, head: str, options: ReadOptions, known: Sequence[str]) -> DelimitedReader | None:
        """From the first lines, unless they hold no value."""
        hint = hinted_separator(head)
        if hint:
            head = head[line_end(head, 0) :]
        separator = read_separator(options.separator) if options.separator else hint or find_separator(head)
        rows = split_rows(head, separator, first_line=2 if hint else 1).rows
        layout = find_layout(rows, separator, options.header, known)
        return None if layout is None else cls(separator, layout)

    def read(self, text: str, is_last: bool) -> tuple[Batch, str]:
        """The rows, and the text of an unfinished one, which must come again before what follows it."""
        batch = self._read_regular(text)
        if batch is not None:
            self._line += batch.n
            return batch, ""
        rows, rest, self._line = split_rows(text, self.separator, self._line, is_last)
        if len(rest) > LONGEST_ROW:
            raise ValueError(
                f"The row at line {self._line} is longer than the limit of {LONGEST_ROW:,} characters. "
                "It may have a quote that is not closed."
            )
        return self._read_rows(rows), rest

    def _read_regular(self, text: str) -> Batch | None:
        first_line = text[: line_end(text, 0)]
        if first_line.count(self.separator) > 2 * self.width:  # which could be millions of columns
            return None
        lines = count_lines(text)
        columns = split_regular(text, self.separator, lines)
        if columns is None or len(columns) < self.width:
            return None
        if any(pc.max(pc.binary_length(cells)).as_py() for cells in columns[self.width :]):
            return None
        return Batch(columns[: self.width], np.arange(self._line, self._line + lines), {})

    def _read_rows(self, rows: list[Row]) -> Batch:
        width = self.width
        problems = {}
        cells: list[str] = []
        for place, row in enumerate(rows):
            fitted = row.cells if len(row.cells) == width else self._mended(row.cells)
            if fitted is None:
                typed = self.separator.join(row.cells).replace(NO_SEPARATOR, "")
                problems[place] = f"has {counted(len(row.cells), 'cell')}, not {width}: {quoted(typed)}"
                fitted = (row.cells + [""] * width)[:width]
            cells += fitted
        columns = [pa.array(cells[column::width], TEXT) for column in range(width)]
        return Batch(columns, np.array([row.line for row in rows], np.int64), problems)

    def _mended(self, cells: list[str]) -> list[str] | None:
        """A row of another length, where only blanks lack or are too many."""
        width = self.width
        if len(cells) >= self.layout.least_width and is_blank(cells[width:]):
            return (cells + [""] * width)[:width]
        if is_blank(cells):
            return [""] * width
        filled = [cell for cell in cells if cell]
        if self.separator == "\t" and len(filled) == width:  # tabs were doubled, to line the columns up
            return filled
        return None
