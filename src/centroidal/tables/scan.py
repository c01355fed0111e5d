"""One pass over a table's values, which keeps them and finds what a preparation is learned from."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..data import stores
from ..data.file_rows import FileRows
from ..slabs import slabs
from ..threads import pipelined
from .table import Part
from .values import ValueReader

_SAMPLE_SHARE = 4  # the sample of a large table takes one part in so many of the memory for a small one
_SLAB_VALUES = 2**18  # of columns whose statistics are taken together, within the cache


class Scan(NamedTuple):
    values: Array | FileRows  # (rows, features), with NaN for a missing one
    sample: Array  # all those rows or, if they are too many for memory, some drawn at random, in order
    lows: Array  # of each feature, over all the rows; NaN if it has no value
    highs: Array
    has_gaps: bool


def is_large(n: int, width: int) -> bool:
    """By float64, so that the type in which a table is saved does not change its sample."""
    return 8 * n * width > stores.HELD_BYTES


def scan_values(reader: ValueReader) -> Scan:
    table = reader.table
    width = reader.starts[-1]
    drawn = np.arange(table.n)
    kept: FileRows | None = None
    is_own_array = table.array is not None and reader.places == list(range(len(table.names)))
    if is_large(table.n, width):
        size = max(2, stores.HELD_BYTES // (_SAMPLE_SHARE * 8 * width))
        drawn = np.sort(np.random.default_rng(0).choice(table.n, min(size, table.n), replace=False))
        kept = None if is_own_array else FileRows(width, reader.dtype)
    sample: Array = np.empty((len(drawn), width), reader.dtype, order="F")
    lows = np.full(width, np.nan)
    highs = np.full(width, np.nan)
    has_gaps = False

    def take_in(part: Part) -> None:
        nonlocal has_gaps
        values = reader.read(part)
        first, last = np.searchsorted(drawn, [part.start, part.stop])
        sample[first:last] = values if last - first == part.n else values[drawn[first:last] - part.start]
        np.fmin(lows, np.fmin.reduce(values), out=lows)
        np.fmax(highs, np.fmax.reduce(values), out=highs)
        has_gaps = has_gaps or bool(np.isnan(values).any())
        if kept is not None:
            kept.append(values)

    list(pipelined(take_in, table.parts(reader.places), depth=1))
    if is_own_array:
        assert table.array is not None
        return Scan(table.array, sample, lows, highs, has_gaps)
    return Scan(sample if kept is None else kept, sample, lows, highs, has_gaps)


def learn_scales(scan: Scan, features: Array, is_scaled: Array) -> tuple[Array, Array, Array]:
    """The median of each of some features, with the offset and the unit that standardize it if it is to be.

    Those are the mean and the standard deviation, once the median has filled the gaps.
    """
    fills = np.empty(len(features))
    offsets = np.zeros(len(features))
    units = np.ones(len(features))
    for run in slabs(len(features), len(scan.sample), _SLAB_VALUES):
        chosen = features[run]
        values = np.array(scan.sample.T[chosen], np.float64, order="C")
        # The sample may have missed the few rows that have a value, or that differ.
        is_flat = ~(np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1))
        values[is_flat, 0] = np.nan_to_num(scan.lows[chosen][is_flat])
        is_missed = is_flat & (scan.lows[chosen] < scan.highs[chosen])
        values[is_missed, -1] = scan.highs[chosen][is_missed]
        missing = np.isnan(values)
        fills[run] = np.nanmedian(values, axis=1) if missing.any() else np.median(values, axis=1)
        if not is_scaled[run].any():
            continue
        gaps = np.where(missing, 0, values - fills[run, None])
        sizes = np.abs(gaps).max(axis=1)  # dividing by them keeps the squares from overflowing
        sizes[sizes == 0] = 1
        gaps /= sizes[:, None]
        deviations = gaps.std(axis=1) * sizes
        offsets[run] = np.where(is_scaled[run], fills[run] + gaps.mean(axis=1) * sizes, 0)
        units[run] = np.where(is_scaled[run] & (deviations > 0), deviations, 1)
    return fills, offsets, units
