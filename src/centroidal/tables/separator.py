"""Which character separates the cells of a table of text."""

import collections
import re
from typing import NamedTuple

import pyarrow as pa

from .cells import TEXT
from .header import JUDGED_COLUMNS
from .limits import check_columns
from .numbers import are_numbers
from .splitting import NO_SEPARATOR, WHITE_SPACE, Row, split_rows

_MARKS = "\t", ";", "|", ","  # a tie goes to the first, which is the less likely to be within a cell
_HINT = re.compile(r'"?sep=(.)"?[ \t,;]*(\r\n?|\n)')  # a first line that Excel understands
_LONGEST = 200  # characters of a cell that are looked at; no number is so long
_MOST_OF_THE_ROWS = 0.7  # a separator is in at least this share, though titles and notes may lack it


class _Fit(NamedTuple):
    """How well a separator fits. The greater is the better."""

    even_share: float  # of the rows, that have the usual number of cells
    digits: int  # within the numbers of those. Splitting at a decimal comma leaves fewer.


def read_separator(given: str) -> str:
    """From the user's option."""
    separator = {"\\t": "\t", "tab": "\t", "space": WHITE_SPACE}.get(given, given)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"--separator takes one character, or tab, or space; not {given!r}.")
    return separator


def hinted_separator(head: str) -> str | None:
    found = _HINT.match(head)
    return found[1] if found else None


def find_separator(head: str) -> str:
    """From a table's first lines."""
    splits = {mark: split_rows(head, mark).rows for mark in _MARKS if mark in head}
    splits = {mark: rows for mark, rows in splits.items() if _is_throughout(rows)}
    if splits:
        check_columns(min(map(usual_width, splits.values())))  # before any time is spent on their cells
    fits = {mark: _fit(rows) for mark, rows in splits.items()}
    best = max(fits, key=fits.__getitem__, default=None)
    spaced = split_rows(head, WHITE_SPACE).rows
    if _is_throughout(spaced) and _fit(spaced).digits > (fits[best].digits if best else 0):
        # Any text has spaces. They outdo a mark only between numbers, or where it leaves the rows uneven.
        is_better = (
            best is None or _are_all_numbers(spaced) or (_are_even(spaced) and not _are_even(splits[best]))
        )
        if is_better:
            best = WHITE_SPACE
            splits[best] = spaced
    if best is None or (best in (",", WHITE_SPACE) and _is_one_column(head, splits[best])):
        return NO_SEPARATOR
    return best


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells in the later rows, which are below any titles."""
    widths = collections.Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    return max(widths, key=lambda width: (widths[width], sum(len(row.cells) == width for row in rows)))


def _is_throughout(rows: list[Row]) -> bool:
    """Whether most of the rows are split, from the first one that is to the last."""
    are_split = [len(row.cells) > 1 for row in rows]
    if not any(are_split):
        return False
    from_first = are_split[are_split.index(True) :]
    later = are_split[len(rows) // 2 :]
    is_common = sum(from_first) > max(1, _MOST_OF_THE_ROWS * len(from_first))
    return is_common or sum(later) > _MOST_OF_THE_ROWS * len(later)


def _fit(rows: list[Row]) -> _Fit:
    width = usual_width([row for row in rows if len(row.cells) > 1])
    even = [row for row in rows if len(row.cells) == width]
    cells = pa.array([cell[:_LONGEST] for row in even for cell in row.cells[:JUDGED_COLUMNS]], TEXT)
    numbers = "".join(cells.filter(are_numbers(cells)).to_pylist())
    return _Fit(len(even) / len(rows), sum(map(numbers.count, "0123456789")))


def _are_even(rows: list[Row]) -> bool:
    return len({len(row.cells) for row in rows[len(rows) // 2 :]}) == 1


def _are_all_numbers(rows: list[Row]) -> bool:
    cells = [cell[:_LONGEST] for row in rows[len(rows) // 2 :] for cell in row.cells[:JUDGED_COLUMNS]]
    return bool(are_numbers(pa.array(cells, TEXT)).all())


def _is_one_column(head: str, rows: list[Row]) -> bool:
    """Whether the lines are numbers such as `1,5` or `36 months`, under a name that is not split."""
    lines = [row.cells[0][:_LONGEST] for row in split_rows(head, NO_SEPARATOR).rows]
    if len(lines) != len(rows):
        return False
    is_number = are_numbers(pa.array(lines, TEXT))
    first = int(is_number.argmax())
    are_most = is_number[first:].mean() > _MOST_OF_THE_ROWS
    return bool(first > 0 and are_most and len(rows[first - 1].cells) < usual_width(rows))
