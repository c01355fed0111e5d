"""Parquet files, read a run of rows at a time however large their row groups are; and Arrow's types."""

import contextlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .arrays import Array

_UNNAMED_INDEX = "__index_level_", "__null_dask_index__"  # columns that pandas and Dask add
_BUFFER_BYTES = 2**16  # for each column. With no buffer, Arrow reads a row group's whole column at once.
_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType


def holds_numbers(kind: Any) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind))


def is_list(kind: Any) -> bool:
    return isinstance(kind, (*_LISTS, pa.FixedShapeTensorType))


def element_type(kind: Any) -> Any:
    """That of a list's elements, or else the type itself."""
    return kind.value_type if is_list(kind) else kind


def holds_vectors(kind: Any) -> bool:
    return is_list(kind) and holds_numbers(kind.value_type)


def is_single_precision(kind: Any) -> bool:
    """Or half."""
    return kind in (pa.float32(), pa.float16())


def as_floats(values: Any) -> Array:
    """An Arrow array of numbers or flags, with NaN for a missing one. Single precision stays so."""
    if pa.types.is_decimal(values.type):  # by way of text, which is rounded right
        values = values.cast(pa.string())
    kind = pa.float32() if is_single_precision(values.type) else pa.float64()
    return np.asarray(values if values.type == kind else values.cast(kind, safe=False))


def vector_elements(lists: Any) -> Array:
    """Those of all the lists, end to end."""
    return as_floats(lists.flatten())


class Shard(NamedTuple):
    """What one file's footer says."""

    file: Path
    schema: Any  # Arrow's
    n: int
    index_columns: frozenset[str]  # the columns that hold the index of the frame that was saved
    values_a_row: int  # in the widest row group. Each element of a list counts.


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[Any]:
    import pyarrow.parquet

    with pa.OSFile(str(file)) as source:
        try:
            yield pyarrow.parquet.ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise ValueError(f"Cannot read {file}. {str(error).splitlines()[0]}") from None


def describe(file: Path) -> Shard:
    with _opened(file) as parquet:
        schema = parquet.schema_arrow
        footer = parquet.metadata
        values_a_row = len(schema)
        if any(map(pa.types.is_nested, schema.types)) or any(map(is_list, schema.types)):
            groups = map(footer.row_group, range(footer.num_row_groups))
            values_a_row = max(map(_values_a_row, groups), default=0)
    fields = [_plain_field(field) for field in schema]
    marked = _index_names(schema)
    index = frozenset(name for name in schema.names if name in marked or name.startswith(_UNNAMED_INDEX))
    return Shard(file, pa.schema(fields, schema.metadata), footer.num_rows, index, max(1, values_a_row))


def _plain_field(field: Any) -> Any:
    is_tensor = isinstance(field.type, pa.FixedShapeTensorType)
    return field.with_type(field.type.storage_type) if is_tensor else field


def _values_a_row(group: Any) -> int:
    values = sum(group.column(place).num_values for place in range(group.num_columns))
    return math.ceil(values / max(1, group.num_rows))


def _index_names(schema: Any) -> list[Any]:
    """pandas and Dask save an index as ordinary columns, and mark them only in this note."""
    try:
        return list(json.loads((schema.metadata or {})[b"pandas"])["index_columns"])
    except ValueError, LookupError, TypeError:  # there is none, or it is not the note that they write
        return []


def check_same_columns(names: dict[Path, set[str]]) -> None:
    first = next(iter(names))
    for file, own in names.items():
        if own != names[first]:
            raise ValueError(f"{file} and {first} differ in the columns {sorted(own ^ names[first])}.")


def read_batches(shard: Shard, places: list[int], rows: int, start: int = 0) -> Iterator[list[Any]]:
    """Some columns, from the row `start`, in batches of at most so many `rows`."""
    with _opened(shard.file) as parquet:
        footer = parquet.metadata
        sizes = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
        first_group = int(np.searchsorted(np.cumsum(sizes), start, "right"))
        unwanted = start - sum(sizes[:first_group])
        # Arrow picks columns by name, and takes a dot for a step into a nested one.
        all_names = shard.schema.names
        names = [all_names[place] for place in places]
        by_name = len(set(all_names)) == len(all_names) and not any("." in name for name in all_names)
        for batch in parquet.iter_batches(rows, range(first_group, len(sizes)), names if by_name else None):
            if unwanted < len(batch):
                columns = batch[unwanted:].columns
                chosen = columns if by_name else [columns[place] for place in places]
                yield [getattr(cells, "storage", cells) if is_list(cells.type) else cells for cells in chosen]
            unwanted = max(0, unwanted - len(batch))
