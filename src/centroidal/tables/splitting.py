"""Splitting lines of text into cells.

`split_rows` takes whatever people type. `split_regular` gives the same cells many times faster, where
every line is a whole row with tidy quotes.
"""

import functools
import re
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..threads import count_threads
from .cells import TEXT, Cells
from .limits import MOST_COLUMNS

WHITE_SPACE = " "  # as a separator, it stands for any run of spaces and tabs
NO_SEPARATOR = "\x1f"  # for a table of one column; it is not typed

_LINE = re.compile(r"([^\r\n]*+)(?:\r\n?|\n|\z)")
_WORD = re.compile(r"[^ \t]+")
_UNCLOSED = re.compile(r' *"(?:[^"]++|"")*+\z')
_CELLS_OF_A_ROW = re.compile(r'(?:[^"\r\n]++|(?<=[^\s,;|])"|"(?:[^"]++|"")*+")*+')
_LONGEST_OPEN_CELL = 1000  # lines; after more, its quote is taken for a stray one
_LEAST_THREAD_BYTES = 2**20  # of text, for one of Arrow's threads


class Row(NamedTuple):
    line: int  # on which it begins, from 1
    cells: list[str]


class Split(NamedTuple):
    rows: list[Row]  # without the blank lines
    rest: str  # from a row whose quoted cell goes on in text that is still to come
    next_line: int  # the number of the first line of that, or of the next text


def count_lines(text: str) -> int:
    ends = text.count("\n")
    if "\r" in text:
        ends += text.count("\r") - text.count("\r\n")
    return ends + (not text.endswith(("\n", "\r")) and bool(text))


def line_end(text: str, at: int) -> int:
    """Where the next line begins. It is quick on a long line, but not on each of very many."""
    feed = text.find("\n", at) + 1 or len(text)
    carriage = text.find("\r", at, feed) + 1
    return carriage if carriage and not text.startswith("\n", carriage) else feed


def after_last_line_end(text: str) -> int:
    end = text.rfind("\n") + 1
    return max(end, text.rfind("\r", end) + 1)


def row_end(text: str, at: int) -> int:
    """The same for a row, whatever its separator is. A quoted cell that is open may end in later text."""
    end = line_end(text, at)
    if text.find('"', at, end) < 0:
        return end
    end = _match(_CELLS_OF_A_ROW, text, at).end()
    is_open = text.startswith('"', end)
    return len(text) if is_open and count_lines(text[end:]) < _LONGEST_OPEN_CELL else line_end(text, end)


def skip_lines(text: str, count: int) -> int:
    """Where the text goes on after so many lines."""
    at = 0
    for _ in range(count):
        at = line_end(text, at)
    return at


def _match(pattern: re.Pattern[str], text: str, at: int) -> re.Match[str]:
    found = pattern.match(text, at)
    assert found is not None  # these patterns match anywhere
    return found


def split_rows(text: str, separator: str, first_line: int = 1, is_last: bool = True) -> Split:
    """A row is split no further than it takes to tell that it has too many cells."""
    rows = []
    line = first_line
    at = 0
    while at < len(text):
        found = _match(_LINE, text, at)
        content = found[1]
        if '"' in content:
            cells, end = _split_quoted(text, at, separator, is_last)
            if cells is None:
                break
            rows.append(Row(line, cells))
            line += 1 if end == found.end() else count_lines(text[at:end])
            at = end
            continue
        if separator == WHITE_SPACE:
            cells = _WORD.findall(content[: _longest_split(content)])
        else:
            cells = content.split(separator, MOST_COLUMNS)
        if len(cells) > 1 or content.strip(" \t"):
            rows.append(Row(line, cells))
        line += 1
        at = found.end()
    return Split(rows, text[at:], line)


def _longest_split(content: str) -> int:
    """The length of a line without what follows one word more than the most columns."""
    if len(content) <= 2 * MOST_COLUMNS:
        return len(content)
    words = content.split(None, MOST_COLUMNS + 1)
    return len(content) - (len(words[-1]) if len(words) > MOST_COLUMNS + 1 else 0)


@functools.cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    """A quote opens a cell only if another closes it. Any other is part of the text, as in `5" disk`."""
    marks = " \t" if separator == WHITE_SPACE else re.escape(separator)
    in_quotes = rf' *"(?P<quoted>(?:[^"]++|"")*+)" *(?=[{marks}\r\n]|\z)'
    return re.compile(rf"(?:{in_quotes}|(?P<bare>[^{marks}\r\n]*+))(?:(?P<more>[{marks}])|\r\n?|\n|\z)")


def _split_quoted(text: str, at: int, separator: str, is_last: bool) -> tuple[list[str] | None, int]:
    """The cells of the row that begins `at`, and its end. There are none yet if it is unfinished."""
    pattern = _cell_pattern(separator)
    cells: list[str] = []
    while len(cells) <= MOST_COLUMNS:
        found = _match(pattern, text, at)
        quoted, bare, more = found.groups()
        if quoted is not None:
            cells.append(quoted.replace('""', '"'))
        elif not is_last and '"' in bare and _UNCLOSED.match(text, at):
            return None, at
        elif bare or separator != WHITE_SPACE:
            cells.append(bare)
        at = found.end()
        if not more:
            return cells, at
    return cells, line_end(text, at)


def split_regular(text: str, separator: str, lines: int) -> list[Cells] | None:
    """The columns, if each of so many lines is a row with as many cells as the first."""
    if not separator.isascii() or text.startswith("\ufeff"):  # Arrow would drop that
        return None
    if separator == WHITE_SPACE and "\t" in text:
        return None
    data = text.encode()
    if b'"' in data and not _has_tidy_quotes(data, separator):
        return None
    threads = count_threads(None) if len(data) > _LEAST_THREAD_BYTES else 1
    block_size = max(_LEAST_THREAD_BYTES, len(data) // threads + 1)
    try:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(autogenerate_column_names=True, use_threads=threads > 1, block_size=block_size),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(default_column_type=TEXT, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != lines:
        return None
    columns = table.combine_chunks().to_batches()[0].columns
    if separator == WHITE_SPACE or len(columns) == 1:  # here a blank cell may be no cell at all
        lengths = pc.binary_length(pc.ascii_trim_whitespace(pa.concat_arrays(columns)))
        if not pc.min(lengths).as_py():
            return None
    return list(columns)


def _has_tidy_quotes(data: bytes, separator: str) -> bool:
    """Whether each cell that begins with a quote ends with one, on the same line."""
    mark = f"\\x{ord(separator):02x}"
    cell = rf'"([^"\r\n]|"")*"| *([^" {mark}\r\n][^{mark}\r\n]*)?'
    if separator == WHITE_SPACE:
        cell = r'"([^"\r\n]|"")*"|([^" \r\n][^ \r\n]*)?'
    pattern = rf"^(({cell})[{mark}\r\n])*({cell})$"
    return bool(pc.match_substring_regex(pa.array([data], pa.large_binary()), pattern)[0].as_py())
