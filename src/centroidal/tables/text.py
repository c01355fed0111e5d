"""A table of text, read as its bytes come. Files and streams both go through this reader."""

import re
from collections.abc import Sequence

from .decoding import BLOCK_BYTES, Decoder
from .delimited import DelimitedReader
from .header import HEAD_ROWS
from .json_rows import JsonReader, is_json_array, is_json_lines
from .limits import LONGEST_ROW
from .splitting import line_end, row_end, skip_lines
from .stored import Batch, Batches, StoredTable
from .table import Dialect, ReadOptions

_HEAD_CHARACTERS = 2**21  # of a wide table, the layout is judged by fewer rows
_LEAST_HEAD_ROWS = 4  # but by a header and three others, unless those are near the limit
_FILLED = re.compile(r"[^\s,;]")
_BYTES_A_COLUMN = 2**13  # in a batch: about 1,000 cells, which hide the fixed cost of a column
_MOST_BATCH_BYTES = 2**26


class TextReader:
    """`add` bytes, and `take` the rows that they complete."""

    def __init__(
        self, options: ReadOptions, known: Sequence[str] = (), is_json: bool = False, is_stream: bool = False
    ) -> None:
        """`known` is a header that is expected. In a stream, a bad byte spoils only its cell."""
        self.rows: DelimitedReader | JsonReader | None = None  # once the layout is known
        self._options = options
        self._known = known
        self._is_json = is_json
        self._is_stream = is_stream
        self._decoder = Decoder(options.encoding, replaces_errors=is_stream)
        self._texts: list[str] = []
        self._has_ended = False
        self._line_end = "\n"

    @property
    def waiting(self) -> int:
        """The number of characters in whole lines that have not been taken."""
        return sum(map(len, self._texts))

    @property
    def batch_size(self) -> int:
        """How many characters it is best to let gather."""
        width = self.rows.width if self.rows else 0
        return min(max(BLOCK_BYTES // 2, width * _BYTES_A_COLUMN), _MOST_BATCH_BYTES)

    def add(self, block: bytes) -> None:
        """An empty block ends the input."""
        self._texts.append(self._decoder.lines(block))
        self._has_ended = not block

    def drop_unfinished_line(self) -> None:
        self._decoder.drop_unfinished_line()

    def settle_early(self) -> None:
        """Judge the layout by the few lines at hand, if there is a row of data among them."""
        if self.rows is None:
            self._begin(is_early=True)

    def take(self, closes_quotes: bool = False) -> Batch | None:
        """With `closes_quotes`, a quoted cell may not go on in lines that are still to come."""
        if self.rows is None:
            self._begin(is_early=False)
        if self.rows is None or not self.waiting:
            return None
        batch, rest = self.rows.read("".join(self._texts), self._has_ended or closes_quotes)
        self._texts = [rest]
        return batch

    def _begin(self, is_early: bool) -> None:
        text = "".join(self._texts)
        self._texts = [text]
        head, is_whole = _head_of(text)
        if not head.strip():
            return
        if self._is_json or is_json_lines(head) or is_json_array(head):
            keys = self._known if self._is_stream else ()  # its first objects may lack some
            self.rows = JsonReader(keys, is_json_array(head))
            return
        is_due = is_whole or self._has_ended
        if not (is_due or is_early):
            return
        rows = DelimitedReader.for_head(head, self._options, self._known)
        if rows is None or not (is_due or rows.layout.is_sure):
            return
        self.rows = rows
        start = skip_lines(text, rows.layout.first_line - 1)
        self._texts = [text[start:]]
        self._line_end = _line_end_of(text[:start] or text[: line_end(text, 0)])

    def table(self, batches: Batches) -> StoredTable:
        """Of batches that were taken from it."""
        assert self.rows is not None
        is_array = isinstance(self.rows, JsonReader) and self.rows.is_array
        table = StoredTable(self.rows.header, self.rows.width, batches, "row" if is_array else "line")
        table.decimal = self._options.decimal
        table.notes = self._decoder.notes() + self.rows.notes
        if isinstance(self.rows, DelimitedReader):
            decoder = self._decoder
            table.dialect = Dialect(self.rows.separator, self._line_end, decoder.encoding, decoder.has_mark)
        return table


def _head_of(text: str) -> tuple[str, bool]:
    """The lines that the layout is judged by, and whether the text has all of them."""
    end = 0
    for count in range(1, HEAD_ROWS + 1):
        filled = _FILLED.search(text, end)
        if filled is None:
            return text, False
        end = row_end(text, filled.start())
        if end > (_HEAD_CHARACTERS if count >= _LEAST_HEAD_ROWS else LONGEST_ROW // 2):
            break
    return text[:end], True


def _line_end_of(lines: str) -> str:
    return next((end for end in ("\r\n", "\r") if lines.endswith(end)), "\n")
