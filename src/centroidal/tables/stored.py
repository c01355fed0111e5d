"""A table that had to be parsed, and is kept: in memory, and past a size in a file that has no name."""

import bisect
import io
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from ..data import stores
from .cells import Cells, CellType, as_type, common_type
from .table import Part, Table


class Batch(NamedTuple):
    """Rows, fresh from a reader. A later batch of JSON may have more columns, and other types."""

    columns: list[Cells]
    lines: Array  # on which each row begins
    problems: dict[int, str]  # by row: why it is no row of the table

    @property
    def n(self) -> int:
        return len(self.lines)

    def cut(self, start: int, stop: int) -> Batch:
        problems = {row - start: problem for row, problem in self.problems.items() if start <= row < stop}
        return Batch([cells[start:stop] for cells in self.columns], self.lines[start:stop], problems)

    def without_problems(self) -> Batch:
        is_good = np.ones(self.n, bool)
        is_good[list(self.problems)] = False
        return Batch([cells.filter(is_good) for cells in self.columns], self.lines[is_good], {})

    @classmethod
    def joined(cls, batches: list[Batch]) -> Batch:
        columns = []
        for place in range(max(len(batch.columns) for batch in batches)):
            pieces = [batch.column(place) for batch in batches]
            kind = common_type(pieces)
            columns.append(pa.concat_arrays([as_type(cells, kind) for cells in pieces]))
        problems: dict[int, str] = {}
        start = 0
        for batch in batches:
            problems |= {start + row: problem for row, problem in batch.problems.items()}
            start += batch.n
        return cls(columns, np.concatenate([batch.lines for batch in batches]), problems)

    def column(self, place: int) -> Cells:
        return self.columns[place] if place < len(self.columns) else pa.nulls(self.n)


class Batches:
    """Batches, end to end."""

    def __init__(self) -> None:
        self.starts = [0]  # of each batch, and of the next
        self._kept: list[list[Cells] | tuple[int, int]] = []  # columns, or their offset and size in the file
        self._lines: list[Array | range] = []
        self._extremes: list[list[Cells]] = []  # of each column: a few cells of each type that it has had
        self._held_bytes = 0
        self._file: IO[bytes] | None = None

    @property
    def n(self) -> int:
        return self.starts[-1]

    def add(self, batch: Batch) -> None:
        if not batch.n:
            return
        self.starts.append(self.n + batch.n)
        lines = range(batch.lines[0], batch.lines[-1] + 1)
        self._lines.append(lines if len(lines) == batch.n else batch.lines)
        self._note_types(batch.columns)
        self._held_bytes += sum(cells.get_total_buffer_size() for cells in batch.columns)
        self._kept.append(batch.columns if self._held_bytes <= stores.HELD_BYTES else self._spill(batch))

    def _note_types(self, columns: list[Cells]) -> None:
        self._extremes += [[] for _ in range(len(columns) - len(self._extremes))]
        for seen, cells in zip(self._extremes, columns, strict=False):
            if cells.type == pa.int64():
                seen.append(pa.array(list(pc.min_max(cells).values())))
            elif not seen or seen[-1].type != cells.type:
                seen.append(pa.nulls(0, cells.type))

    def _spill(self, batch: Batch) -> tuple[int, int]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="centroidal-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        record = pa.record_batch(batch.columns, [""] * len(batch.columns))
        offset = self._file.seek(0, io.SEEK_END)
        with pa.ipc.new_stream(self._file, record.schema) as writer:
            writer.write_batch(record)
        return offset, self._file.tell() - offset

    def types(self, width: int) -> list[CellType]:
        found = list(map(common_type, self._extremes))
        return (found + [pa.null()] * width)[:width]

    def batch(self, number: int) -> Batch:
        kept = self._kept[number]
        if isinstance(kept, tuple):
            assert self._file is not None
            offset, size = kept
            self._file.seek(offset)
            kept = pa.ipc.open_stream(self._file.read(size)).read_next_batch().columns
        lines = self._lines[number]
        return Batch(kept, np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines, {})

    def line(self, row: int) -> int:
        number = bisect.bisect_right(self.starts, row) - 1
        return int(self._lines[number][row - self.starts[number]])


class StoredTable(Table):
    def __init__(self, header: list[str] | None, width: int, batches: Batches, noun: str = "line") -> None:
        """`noun` is what the batches' lines are called."""
        super().__init__(header, batches.types(width), batches.n)
        self._batches = batches
        self._noun = noun

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Part]:
        starts = self._batches.starts
        for number in range(bisect.bisect_right(starts, start) - 1, len(starts) - 1):
            batch = self._batches.batch(number)
            cells = {column: as_type(batch.column(column), self.types[column]) for column in columns}
            yield Part(starts[number], starts[number + 1], cells)

    def place(self, row: int) -> str:
        return f"{self._noun} {self._batches.line(row)}"
