"""Columns whose cells are vectors, such as embeddings: lists of numbers, or text that spells them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from ..parquet import holds_vectors, vector_elements
from .cells import Cells, as_text, bytes_of, flags, is_mixed
from .numbers import MISSING, Style, read_numbers

_JUDGED = 20  # cells, which tell embeddings from lists whose lengths vary
SURE_LENGTH = 8  # a shorter list is more often a point, a color or a few tags


def _as_lists(cells: Cells) -> Cells:
    """Text becomes lists of text: `[1.5, 2]` as JSON has it, or `[1.5 2. ]` as NumPy does."""
    if holds_vectors(cells.type):
        return cells
    text = pc.ascii_trim_whitespace(as_text(cells))
    inner = pc.ascii_trim(pc.replace_substring(text, ",", " "), "[] \t\r\n")
    is_missing = pc.is_in(pc.ascii_lower(text), pa.array(MISSING))
    return pc.ascii_split_whitespace(pc.if_else(is_missing, None, inner))


def _elements(lists: Cells) -> Array:
    if holds_vectors(lists.type):
        return vector_elements(lists)
    return read_numbers(lists.flatten(), Style("point"))


def vector_length(cells: Cells) -> int:
    """That which most of the first cells share, if they are vectors. Otherwise 0."""
    is_typed = holds_vectors(cells.type)
    if not is_typed and ord("[") not in bytes_of(as_text(cells[:_JUDGED]))[0]:  # the usual case, quickly
        return 0
    first = (cells.drop_null() if cells.null_count else cells)[:_JUDGED]
    lists = _as_lists(first).drop_null()
    elements = _elements(lists)
    if 2 * np.isfinite(elements).sum() <= len(elements):
        return 0
    lengths = np.asarray(pc.list_value_length(lists))
    length = int(np.median(lengths))
    share = (lengths == length).mean()
    is_shared = share > 1 / 2 if length >= SURE_LENGTH else share == 1
    is_long_enough = is_typed or is_mixed(cells.type) or length >= SURE_LENGTH
    return length if is_shared and is_long_enough else 0


def read_vectors(cells: Cells, length: int) -> Array:
    """(rows, length): NaN where a vector is missing or empty, and infinity where it has another length."""
    lists = _as_lists(cells)
    lengths = pc.list_value_length(lists)
    fits = flags(pc.equal(lengths, length))
    if fits.all():
        return _elements(lists).reshape(len(cells), length)
    elements = _elements(lists.filter(fits))
    values = np.full((len(cells), length), np.inf, elements.dtype)
    values[fits] = elements.reshape(-1, length)
    values[~flags(pc.greater(lengths, 0))] = np.nan
    return values
