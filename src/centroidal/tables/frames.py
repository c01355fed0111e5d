"""Tables that are in memory already: frames and arrays, and the arrays of .npy files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Array, is_sparse, to_host
from ..data.dataframes import ARROW, PANDAS, open_dataframe
from ..slabs import runs
from . import table as tables
from .cells import Cells, column_of
from .table import BYTES_A_VALUE, Part, Table


def _part_rows(width: int) -> int:
    return max(1, tables.PART_BYTES // (BYTES_A_VALUE * max(1, width)))


class ArrayTable(Table):
    """Its parts hold no cells, since its values are read straight from `array`."""

    array: Array

    def __init__(self, array: Array) -> None:
        super().__init__(None, [pa.float64()] * array.shape[1], len(array))
        self.array = array

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Part]:
        for rows in runs(start, self.n, _part_rows(self.array.shape[1])):
            yield Part(rows.start, rows.stop, {})

    def rows(self, numbers: list[int], columns: Sequence[int]) -> list[list[str]]:
        return [[str(self.array[number, column]) for column in columns] for number in numbers]


def read_npy(path: Path) -> ArrayTable:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if not isinstance(array, np.ndarray):
        raise ValueError("It holds several arrays. Save one with numpy.save.")
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(f"It must hold rows of numbers, not {array.dtype} of shape {array.shape}.")
    return ArrayTable(array.reshape(len(array), -1))


class FrameTable(Table):
    def __init__(self, header: list[str] | None, columns: list[Cells], n: int) -> None:
        super().__init__(header, [cells.type for cells in columns], n)
        self._columns = columns

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Part]:
        chosen = [self._columns[column] for column in columns]
        size = sum(cells.get_total_buffer_size() for cells in chosen)
        for rows in runs(start, self.n, _part_rows(size // (BYTES_A_VALUE * max(1, self.n)))):
            cells = [_in_one_piece(cells[rows]) for cells in chosen]
            yield Part(rows.start, rows.stop, dict(zip(columns, cells, strict=True)))


def _in_one_piece(cells: Cells) -> Cells:
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def table_in_memory(X: Any) -> Table:
    """A frame of pandas, Polars or Arrow, or whatever NumPy takes for rows."""
    opened = open_dataframe(X)
    if opened is None:
        return _from_array(X)
    library, frame = opened
    names = library.names(frame)
    if library is PANDAS:
        columns = [_from_values(series) for _, series in frame.items()]
    else:
        columns = (frame if library is ARROW else frame.to_arrow()).columns
    return FrameTable(list(map(str, names)), columns, len(frame))


def _from_array(X: Any) -> Table:
    if is_sparse(X):
        raise ValueError("A table cannot be sparse. Pass X.toarray().")
    array = np.asarray(to_host(X), object if isinstance(X, list | tuple) else None)
    if array.ndim != 2:
        raise ValueError(
            f"Expected a frame, the path of a file, or rows in two dimensions; not a {type(X).__name__} "
            f"of shape {array.shape}."
        )
    if array.dtype.kind in "biuf":
        return ArrayTable(array)
    return FrameTable(None, [_from_values(column) for column in array.T], len(array))


def _from_values(values: Any) -> Cells:
    """A pandas series or a NumPy array, whose objects may be of several types."""
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, TypeError, OverflowError:
        return column_of([None if _is_missing(value) else value for value in values.tolist()])


def _is_missing(value: Any) -> bool:
    return (isinstance(value, float) and value != value) or type(value).__name__ in ("NAType", "NaTType")
