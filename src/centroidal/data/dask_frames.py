"""The source for a Dask frame or series.

Dask's optimizer joins a frame's partitions, and does so differently for each selection of its columns.
So two results match, partition for partition, only if they are parts of one expression.
"""

from collections.abc import Callable
from typing import Any, Self

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dask_expr._expr import are_co_aligned

from ..arrays import Array
from ..blocks.block import Block
from .dask import DaskSource
from .inputs import clean_rows, read_table
from .rows import PerRow
from .source import Source

_EXAMPLE_ROWS = 100  # enough that a few missing cells do not hide what a column holds
_WEIGHT = "__centroidal_weight__"  # the name of a column that is added for the weights


def frame_source(X: Any, sample_weight: Any, n_jobs: int | None) -> Source:
    frame = X.to_frame() if X.ndim == 1 else X.copy()  # assigning a column changes a frame in place
    if _is_column_beside(sample_weight, frame):
        partitions, weights = _partitions_with_weights(frame, sample_weight)
        source = _FrameSource(frame, partitions, n_jobs)
        source.weigh_chunks(weights)
    else:
        source = _FrameSource(frame, frame.to_delayed(), n_jobs)
        source.weigh(sample_weight)
    return source


class _FrameSource(DaskSource):
    def __init__(self, frame: Any, partitions: list[Any], n_jobs: int | None) -> None:
        """There may be fewer `partitions` than the frame says it has."""
        example = read_table(_example_rows(frame))
        sizes = [np.nan] * len(partitions)
        super().__init__(partitions, sizes, clean_rows(example.values), example.names, n_jobs)
        self._frame = frame

    def map(self, function: Callable[[Block], Array], each: PerRow) -> Any:
        values = super().map(function, each)
        if each.shape:
            return values
        return FrameColumn.of(values, self._frame, self.chunk_mapper(function, each))


def _example_rows(frame: Any) -> Any:
    """A pandas frame with the same columns. It is computed only if their types do not tell what they hold."""
    if not any(dtype.kind == "O" and not isinstance(dtype, pd.StringDtype) for dtype in frame.dtypes):
        return frame._meta_nonempty
    for partition in frame.to_delayed():
        rows = partition.head(_EXAMPLE_ROWS).compute()
        if len(rows):
            return rows
    raise ValueError("X has no rows.")


def _is_column_beside(weights: Any, frame: Any) -> bool:
    """Whether `weights` is a Dask series that is cut as `frame` is, because both come from one table."""
    return (
        isinstance(weights, dd.Series)
        and _share_input(weights, frame)
        and are_co_aligned(weights.expr, frame.expr)
    )


def _partitions_with_weights(frame: Any, weights: Any) -> tuple[list[Any], list[Any]]:
    """The delayed partitions of each. A shuffle would order the rows anew for each, were they kept apart."""
    both = dd.map_partitions(_add_weights, frame, weights, meta=_add_weights(frame._meta, weights._meta))
    partitions = both.to_delayed()
    return [part.iloc[:, :-1] for part in partitions], [part[_WEIGHT] for part in partitions]


def _add_weights(rows: Any, weights: Any) -> Any:
    if len(weights) != len(rows):
        raise ValueError(
            f"sample_weight has {len(weights)} values for a partition of {len(rows)} rows. "
            "Take both from the frame after it is filtered."
        )
    return rows.assign(**{_WEIGHT: weights.array})


def _share_input(one: Any, other: Any) -> bool:
    """Whether both are read from one place, and have as many partitions."""
    inputs = [{step._name for step in each.expr.walk() if not step.dependencies()} for each in (one, other)]
    return one.npartitions == other.npartitions and not inputs[0].isdisjoint(inputs[1])


class FrameColumn(da.Array):
    """A value for each row of a Dask frame: a lazy array, that can be assigned to that frame as a column.

    Dask assigns an array chunk to partition, which fails once it has joined the partitions. But if what
    is assigned can be called, Dask calls it with the frame, and takes the series that it returns.
    """

    _frame: Any
    _function: Callable[[Any], Array]  # the values for a partition
    _first_name: str  # writing into a Dask array gives it another

    @classmethod
    def of(cls, array: Any, frame: Any, function: Callable[[Any], Array]) -> Self:
        column = cls(array.dask, array.name, array.chunks, meta=array._meta)
        column._frame = frame
        column._function = function
        column._first_name = array.name
        return column

    def __call__(self, frame: Any) -> Any:
        array = da.Array(self.dask, self.name, self.chunks, meta=self._meta)
        if not isinstance(frame, dd.DataFrame):  # pandas calls it too
            return array
        if self.name == self._first_name and _share_input(frame, self._frame):
            meta = pd.Series(dtype=self.dtype, index=frame._meta.index)
            return dd.map_partitions(_as_series, frame.index, self._frame, self._function, meta=meta)
        if frame.npartitions != self.npartitions:
            raise ValueError(
                "These labels are not cut as the frame is. Assign them to the frame that they were found "
                "for, or to the one from which its columns were selected."
            )
        return dd.from_dask_array(array, index=frame.index, meta=frame._meta)


def _as_series(index: Any, rows: Any, function: Callable[[Any], Array]) -> Any:
    if len(rows) != len(index):
        raise ValueError(
            f"There are {len(rows)} labels for a partition of {len(index)} rows. "
            "Assign them to the frame after it is filtered."
        )
    if not rows.index.equals(index) and rows.index.sort_values().equals(index.sort_values()):
        raise ValueError(
            "The frame's rows are in another order than those that were labeled. Predict for it again."
        )
    return pd.Series(function(rows), index)
