"""A Parquet file, or a folder of them, as a table."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from .. import parquet
from ..parquet import Shard
from ..shards import files_at
from . import table as tables
from .cells import TEXT, Cells, as_type
from .limits import check_columns
from .table import BYTES_A_VALUE, Part, Table

_MOST_BATCH_ROWS = 2**13  # the footer does not tell how long texts are, so a batch must bear long ones
_LEAST_BATCH_ROWS = 256  # to hide the fixed cost of each column
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")


class ParquetTable(Table):
    """A folder named as `store=7` gives its files a column."""

    def __init__(self, path: Path) -> None:
        described = list(map(parquet.describe, files_at(path)))
        self._shards = [shard for shard in described if shard.n] or described[:1]
        self._is_folder = path.is_dir()
        self._firsts = [0, *itertools.accumulate(shard.n for shard in self._shards)]
        schema = _common_schema(self._shards)
        check_columns(len(schema))
        keys = _folder_keys([shard.file.relative_to(path) for shard in self._shards])
        self._keys = {name: values for name, values in keys.items() if name not in schema.names}
        types = schema.types + [values.type for values in self._keys.values()]
        super().__init__([*schema.names, *self._keys], types, self._firsts[-1])
        self.metadata = schema.metadata or {}
        self._stored = len(schema)
        index = frozenset().union(*(shard.index_columns for shard in self._shards))
        self.set_aside = {column: "the index" for column, name in enumerate(schema.names) if name in index}
        self.set_aside |= dict.fromkeys(range(self._stored, len(types)), "a folder's name")

    def place(self, row: int) -> str:
        if not self._is_folder:
            return super().place(row)
        number = bisect.bisect_right(self._firsts, row) - 1
        return f"row {row + 1 - self._firsts[number]} of {self._shards[number].file}"

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Part]:
        """Batches are gathered into parts by their true size."""
        gathered: list[list[Cells]] = []
        size = 0
        stop = start
        for count, batch in self._read_batches(columns, start):
            gathered.append(batch)
            size += sum(cells.get_total_buffer_size() for cells in batch)
            stop += count
            if size >= tables.PART_BYTES or stop == self._firsts[-1]:
                joined = (pa.concat_arrays(pieces) if pieces[1:] else pieces[0] for pieces in zip(*gathered))  # noqa: B905
                yield Part(start, stop, dict(zip(columns, joined, strict=True)))
                gathered = []
                size = 0
                start = stop

    def _read_batches(self, columns: Sequence[int], start: int) -> Iterator[tuple[int, list[Cells]]]:
        stored = [column for column in columns if column < self._stored] or [0]
        keys = list(self._keys.values())
        for number, shard in enumerate(self._shards):
            if self._firsts[number + 1] <= start:
                continue
            rows = tables.PART_BYTES // (BYTES_A_VALUE * shard.values_a_row)
            rows = max(_LEAST_BATCH_ROWS, min(rows, _MOST_BATCH_ROWS))
            first_row = max(0, start - self._firsts[number])
            for batch in parquet.read_batches(shard, self._places_in(shard, stored), rows, first_row):
                count = len(batch[0])
                found = dict(zip(stored, batch, strict=True))
                for column in set(columns) - found.keys():
                    found[column] = pa.repeat(keys[column - self._stored][number], count)
                yield count, [as_type(found[column], self.types[column]) for column in columns]

    def _places_in(self, shard: Shard, columns: list[int]) -> list[int]:
        """Its columns may be in another order."""
        if shard.schema.names == self.header[: self._stored]:
            return columns
        return [shard.schema.get_field_index(self.header[column]) for column in columns]


def _common_schema(shards: list[Shard]) -> Any:
    first = shards[0].schema
    if all(shard.schema.equals(first) for shard in shards):
        return first
    parquet.check_same_columns({shard.file: set(shard.schema.names) for shard in shards})
    try:
        return pa.unify_schemas([shard.schema for shard in shards], promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(f"Its files differ in their types. {error}") from None


def _folder_keys(files: list[Path]) -> dict[str, Cells]:
    """The value of each key for each file."""
    found = list(map(_keys_of, files))
    keys = {}
    for name in dict.fromkeys(itertools.chain.from_iterable(found)):
        texts = [None if own.get(name, _NULL_FOLDER) == _NULL_FOLDER else own[name] for own in found]
        are_whole = all(text is None or _WHOLE_NUMBER.fullmatch(text) for text in texts)
        keys[name] = pa.array(texts, TEXT).cast(pa.int64() if are_whole else TEXT)
    return keys


def _keys_of(file: Path) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in file.parent.parts if "=" in folder)
    return {unquote(name): unquote(value) for name, value in pairs}
