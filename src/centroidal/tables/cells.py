"""Columns of cells, which are Arrow arrays.

A *mixed* column, from JSON, a workbook or a frame, holds each cell as JSON. So the number 1.484 stays
apart from the text "1.484", whose mark may separate thousands.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from ..parquet import holds_numbers, holds_vectors
from ..slabs import slabs

type Cells = Any  # an Arrow array; its library has no annotations
type CellType = Any

TEXT = pa.string()
MIXED = pa.json_()
_GROUP_CELLS = 2**16  # worked on at a time: enough to hide the cost of a call, and they stay in the cache
_EXACT_INTEGERS = 2**53  # a float holds every one up to this


def is_text(kind: CellType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_text(kind.value_type)
    return kind in (TEXT, pa.large_string(), pa.string_view())


def is_mixed(kind: CellType) -> bool:
    return isinstance(kind, pa.JsonType)


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain, separators=(",", ":"))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.hex() if isinstance(value, bytes) else str(value)


def column_of(values: Sequence[Any]) -> Cells:
    """Python's objects, with None for a missing one, in the type that they share. Otherwise it is mixed."""
    kinds = set(map(type, values)) - {type(None)}
    are_numbers = all(issubclass(kind, int | float | np.number) and kind is not bool for kind in kinds)
    if dict not in kinds and (len(kinds) == 1 or are_numbers):
        try:
            cells = pa.array(values)
        except pa.ArrowException, OverflowError, TypeError, UnicodeError:
            pass
        else:
            if not pa.types.is_nested(cells.type) or holds_vectors(cells.type):
                return cells
    return _mixed(values)


def _mixed(values: Sequence[Any]) -> Cells:
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    texts = [None if value is None else to_json(value).encode(errors="backslashreplace") for value in values]
    return MIXED.wrap_array(pa.array(texts, TEXT))


def common_type(columns: list[Cells]) -> CellType:
    """One that loses nothing of any of these pieces of a column."""
    kinds = {cells.type for cells in columns} - {pa.null()}
    if len(kinds) <= 1:
        return next(iter(kinds), pa.null())
    if kinds == {pa.int64(), pa.float64()}:
        integers = [cells for cells in columns if cells.type == pa.int64()]
        return pa.float64() if all(map(fit_a_float, integers)) else MIXED
    return pa.list_(pa.float64()) if all(map(holds_vectors, kinds)) else MIXED


def fit_a_float(numbers: Cells) -> bool:
    """Whether any whole numbers among these are exact as floats."""
    ends = pc.min_max(numbers).as_py()
    return max(abs(ends["min"] or 0), abs(ends["max"] or 0)) < _EXACT_INTEGERS


def as_type(cells: Cells, kind: CellType) -> Cells:
    if cells.type == kind:
        return cells
    if cells.type == pa.null():
        return pa.nulls(len(cells), kind)
    return _mixed(cells.to_pylist()) if kind == MIXED else cells.cast(kind)


def as_text(cells: Cells) -> Cells:
    """Each cell as it would stand in a CSV. A missing one is empty."""
    if cells.type == pa.null():  # a stray cell can give a sheet thousands of empty columns
        return text_from(b"", np.zeros(len(cells) + 1, np.int32))
    text = _spelled(cells)
    return text.fill_null("") if text.null_count else text


def _spelled(cells: Cells) -> Cells:
    kind = cells.type
    if kind == TEXT:
        return cells
    if pa.types.is_dictionary(kind):
        return _spelled(cells.dictionary).take(cells.indices)
    if is_mixed(kind):
        texts = cells.storage.to_pylist()
        return pa.array([_unquoted(text) if text and text[0] == '"' else text for text in texts], TEXT)
    if holds_vectors(kind):
        lists = cells.cast(pa.list_(kind.value_type))
        elements = _spelled(lists.flatten()).fill_null("null")
        starts = np.concatenate([[0], np.cumsum(np.asarray(lists.value_lengths().fill_null(0)))])
        joined = pc.binary_join(pa.ListArray.from_arrays(starts, elements, mask=lists.is_null()), ",")
        return pc.binary_join_element_wise("[", joined, "]", "")
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        return pc.replace_substring_regex(cells.cast(TEXT), r"\.0+(\D|$)", r"\1")
    if is_text(kind) or holds_numbers(kind) or pa.types.is_boolean(kind) or pa.types.is_date(kind):
        return cells.cast(TEXT)
    spell = to_json if pa.types.is_nested(kind) else lambda value: str(_plain(value))
    return pa.array([None if value is None else spell(value) for value in cells.to_pylist()], TEXT)


def _unquoted(text: str) -> bytes:
    value: str = json.loads(text)
    return value.encode(errors="backslashreplace")


def true_numbers(mixed: Cells) -> Array:
    """Which cells of a mixed column are numbers, and not text that spells one."""
    return flags(pc.match_substring_regex(mixed.storage, r"^-?\d"))


def spell_whole_numbers(text: Cells) -> Cells:
    """Which cells are digits alone, but for a minus sign."""
    return pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))


def flags(booleans: Cells) -> Array:
    """A missing one is false."""
    return np.asarray(booleans.fill_null(False) if booleans.null_count else booleans)


def bytes_of(text: Cells) -> tuple[Array, Array]:
    """The UTF-8 of a column of text, end to end, and the places where its cells begin and end."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def text_from(data: Array | bytes, bounds: Array) -> Cells:
    """The reverse of `bytes_of`."""
    return pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(data))


def groups(count: int, n: int) -> Iterator[slice]:
    """Runs of `count` columns of `n` rows. Each is worked on as one, so that a wide table costs few calls."""
    return slabs(count, max(n, 1), _GROUP_CELLS)


def end_to_end(columns: list[Cells]) -> Cells:
    """As one column of text."""
    texts = list(map(as_text, columns))
    return texts[0] if len(texts) == 1 else pa.concat_arrays(texts)
