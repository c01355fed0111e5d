"""The rows of .npy files, end to end."""

import bisect
from pathlib import Path

import numpy as np

from ..arrays import Array, native_type
from ..shards import no_rows

_MOST_MAPS = 64  # kept open. Each holds a file handle, of which macOS allows 256


class NpyRows:
    """Sliced like the array that joining them would give. Files with no rows are passed over."""

    def __init__(self, files: list[Path]) -> None:
        self._files: list[Path] = []
        self._maps: list[Array] = []  # of every file, or of none
        self._cuts = [0]
        stays_open = len(files) <= _MOST_MAPS
        dtypes = set()
        d = 0
        for file in files:
            rows = _map(file)
            if rows.shape[:1] == (0,):
                continue
            _check(rows, file)
            if self._files and rows.shape[1] != d:
                raise ValueError(f"{file} has {rows.shape[1]} columns, but {self._files[0]} has {d}.")
            d = rows.shape[1]
            dtypes.add(rows.dtype)
            self._files.append(file)
            self._cuts.append(self._cuts[-1] + len(rows))
            if stays_open:
                self._maps.append(rows)
        if not self._files:
            raise no_rows(files)
        self.shape = self._cuts[-1], d
        self.dtype = native_type(np.result_type(*dtypes))
        are_clean = all(rows.dtype == self.dtype and rows.flags.c_contiguous for rows in self._maps)
        self.is_read_in_place = stays_open and are_clean

    def __getitem__(self, span: slice) -> Array:
        first = bisect.bisect_right(self._cuts, span.start) - 1
        last = bisect.bisect_left(self._cuts, span.stop) - 1
        if first == last and self._maps and self._maps[first].dtype == self.dtype:
            return self._maps[first][span.start - self._cuts[first] : span.stop - self._cuts[first]]
        out = np.empty((span.stop - span.start, self.shape[1]), self.dtype)
        for shard in range(first, last + 1):
            rows = self._maps[shard] if self._maps else _map(self._files[shard])
            offset = self._cuts[shard]
            start = max(span.start, offset)
            stop = min(span.stop, self._cuts[shard + 1])
            out[start - span.start : stop - span.start] = rows[start - offset : stop - offset]
        return out


def _map(file: Path) -> Array:
    try:
        return np.lib.format.open_memmap(file, "r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"Cannot read {file}. {error}") from None


def _check(rows: Array, file: Path) -> None:
    if rows.ndim != 2 or not rows.size or rows.dtype.kind not in "biuf":
        raise ValueError(
            f"Cannot read {file}. Expected a 2D array of numbers, but got {rows.dtype} of shape {rows.shape}."
        )
