"""A pandas frame with sparse columns, as a sparse matrix."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..blocks.values import BadValueError, check_values
from .dataframes import PANDAS, read_dataframe

_LEAST_CELLS = 2**22  # a smaller frame is read more quickly as a dense one, which takes 32 MB at most
_MOST_STORED = 0.5  # of the cells: beyond this share, a sparse matrix saves no memory


def read_sparse_frame(frame: Any) -> tuple[Any, list[Any]] | None:
    """A CSR matrix and its columns' names, or None if the frame is better read as a dense one."""
    from pandas import SparseDtype

    if frame.size < _LEAST_CELLS:
        return None
    is_sparse = [isinstance(dtype, SparseDtype) and dtype.kind in "biuf" for dtype in frame.dtypes.tolist()]
    if not any(is_sparse):
        return None
    columns = {}  # by place: those whose gaps are zeros
    for place, (name, series) in enumerate(frame.items()):
        if is_sparse[place] and _has_zeros_in_gaps(series.array, name):
            columns[place] = series.array
    others = [place for place in range(frame.shape[1]) if place not in columns]
    stored = sum(column.npoints for column in columns.values()) + len(frame) * len(others)
    if stored > _MOST_STORED * frame.size:
        return None
    return _assemble(frame, columns)


def _has_zeros_in_gaps(column: Any, name: Any) -> bool:
    """Gaps that are missing values are refused here, since filling them in could take all the memory."""
    from pandas import isna

    if not isna(column.fill_value):
        return bool(column.fill_value == 0)
    if column.npoints < len(column):
        row = int(np.asarray(column.isna()).argmax())
        raise ValueError(
            f"{BadValueError(np.nan, row, name)} The gaps in this sparse column stand for NaN. "
            "If they mean zero, pass X.fillna(0)."
        )
    return False


def _assemble(frame: Any, columns: dict[int, Any]) -> tuple[Any, list[Any]]:
    from scipy.sparse import csc_array

    names = []
    rows: list[Array] = []
    values: list[Array] = []
    for place, name in enumerate(PANDAS.names(frame)):
        if place in columns:
            names.append(name)
            rows.append(columns[place].sp_index.to_int_index().indices)
            values.append(columns[place].sp_values)
            continue
        dense, dense_names = read_dataframe(PANDAS, frame.iloc[:, place : place + 1])
        names += dense_names
        for column in dense.T:
            rows.append(np.flatnonzero(column).astype(np.int32))
            values.append(column[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
    parts = np.concatenate(values, dtype=np.float64), np.concatenate(rows), starts
    matrix = csc_array(parts, shape=(len(frame), len(names))).tocsr()
    try:
        check_values(matrix)
    except BadValueError as error:
        raise BadValueError(error.value, error.row, names[error.column]) from None  # type: ignore[call-overload]
    return matrix, names
