"""One pass over a table's values, which keeps them and finds what a preparation is learned from."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..data import stores
from ..data.file_rows import FileRows
from ..slabs import slabs
from ..threads import pipelined, spread
from .table import Part
from .values import ValueReader

_SAMPLE_SHARE = 4  # the sample of a large table takes one part in so many of the memory for a small one
_CYCLES_A_VALUE = 60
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
    """The median of each of some features, and the offset and unit that standardize it if it `is_scaled`."""
    fills = np.empty(len(features))
    offsets = np.zeros(len(features))
    units = np.ones(len(features))
    runs = list(slabs(len(features), len(scan.sample), _SLAB_VALUES))

    def learn(start: int, stop: int) -> None:
        for run in runs[start:stop]:
            values = _sampled(scan, features[run])
            has_gaps = scan.has_gaps and bool(np.isnan(values).any())
            fills[run] = np.nanmedian(values, axis=1) if has_gaps else np.median(values, axis=1)
            if is_scaled[run].any():
                means, deviations = _moments(values, fills[run], has_gaps)
                offsets[run] = np.where(is_scaled[run], means, 0)
                units[run] = np.where(is_scaled[run] & (deviations > 0), deviations, 1)

    spread(learn, len(runs), _CYCLES_A_VALUE * len(features) * len(scan.sample), None)
    return fills, offsets, units


def _sampled(scan: Scan, features: Array) -> Array:
    """(features, rows). A feature gains its few values that differ, if the sample missed those."""
    values = np.asarray(scan.sample.T[features], np.float64, order="C")
    lows = scan.lows[features]
    highs = scan.highs[features]
    is_flat = ~(np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1))
    values[is_flat, 0] = np.nan_to_num(lows[is_flat])
    is_missed = is_flat & (lows < highs)
    values[is_missed, -1] = highs[is_missed]
    return values


def _moments(values: Array, medians: Array, has_gaps: bool) -> tuple[Array, Array]:
    """The mean and the standard deviation of each row, once its median has filled its gaps."""
    gaps = values - medians[:, None]
    if has_gaps:
        gaps[np.isnan(gaps)] = 0
    sizes = np.maximum(gaps.max(axis=1), -gaps.min(axis=1))
    sizes[sizes == 0] = 1
    gaps /= sizes[:, None]  # so that the squares cannot overflow
    return medians + gaps.mean(axis=1) * sizes, gaps.std(axis=1) * sizes
