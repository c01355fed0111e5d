"""Memberships: from a row's distances to its shares. They are held for only a slab of rows at a time."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Array, aligned
from ...assign.assigner import Quantity
from ...blocks.frame import frame_of
from ...data.rows import MemoryRows
from ...kernels.cpu import TILE_ROWS
from ...kernels.memberships import respond
from ...slabs import ceil_div, round_up, runs, slabs
from ...threads import spread

_SLAB_VALUES = 2**19  # few enough to stay in the cache
_HELD_PULLS = 2**22  # at a time: each further slab of them takes another pass over all the memberships
_LARGEST_RATIO = 1e150  # of a table's unit to the width, so that its square is finite


class Responsibility(NamedTuple):
    """How a distance d becomes a center's share of a row, before the shares are normalized."""

    kind: str | Callable[[float, float], float]  # "gaussian", "exponential", "fuzzy" or f(beta, d)
    width: float  # a length: beta is 1 / width^power. Unlike beta, it cannot overflow.
    m: float

    @property
    def is_fuzzy(self) -> bool:
        return self.kind == "fuzzy"

    @property
    def power(self) -> int:
        """That of the distance, in its formula."""
        return 2 if self.kind in ("gaussian", "fuzzy") else 1

    @property
    def pull(self) -> float:
        """The power of its membership with which a row pulls on a center."""
        return float(self.m) if self.is_fuzzy else 1.0


def membership_slabs(
    rows: MemoryRows, centers: Array, responsibility: Responsibility, power: float, span: slice
) -> Iterator[tuple[slice, Array]]:
    """Each slab of a `span` of rows, with its (k, padded rows) memberships raised to `power`."""
    count = span.stop - span.start
    slab_count = ceil_div(count * (len(centers) + TILE_ROWS), _SLAB_VALUES)
    length = round_up(ceil_div(count, slab_count), TILE_ROWS)
    table = aligned((len(centers), length), np.float64)
    quantity = Quantity.SQUARED_DISTANCE if responsibility.power == 2 else Quantity.DISTANCE
    unit = rows.assigner.unit
    # The kernel takes powers of two, and distances in the table's unit.
    beta = min(unit / responsibility.width, _LARGEST_RATIO) ** responsibility.power / math.log(2)
    stiffness = responsibility.m if responsibility.is_fuzzy else beta
    for part in runs(span.start, span.stop, length):
        size = part.stop - part.start
        rows.assigner.fill_table(table, centers, quantity, part)
        table[:, size:] = 1
        if callable(responsibility.kind):
            numbers = rows.block.row_numbers(np.arange(part.start, part.stop))
            distances = table[:, :size] * unit
            table[:, :size] = _ask_function(responsibility.kind, 1 / responsibility.width, distances, numbers)
        else:
            respond(table, responsibility.is_fuzzy, stiffness, power)
        yield part, table


def _ask_function(
    function: Callable[[float, float], float], beta: float, distances: Array, numbers: Array
) -> Array:
    values = np.array([function(beta, d) for d in distances.ravel().tolist()], np.float64)
    values = values.reshape(distances.shape)
    bad = np.argwhere(~((values >= 0) & (values < np.inf)))
    if len(bad):
        j, i = bad[0]
        raise ValueError(
            f"A responsibility must be finite and not negative, but the function gave {values[j, i]} "
            f"for row {numbers[i]}, at distance {distances[j, i]:g}."
        )
    unclaimed = np.flatnonzero(~values.any(axis=0))
    values[distances[:, unclaimed].argmin(axis=0), unclaimed] = 1
    values /= values.max(axis=0)  # so that the sum cannot overflow
    return np.asarray(values / values.sum(axis=0))


def spread_slabs(
    job: Callable[[int, int], None],
    count: int,
    rows: MemoryRows,
    k: int,
    responsibility: Responsibility,
    step: int = 1,
) -> None:
    """Threads share a job that finds all the rows' memberships, unless it calls the user's code."""
    cycles = 6 * rows.assigner.sweep_work(k) + 8 * rows.n * k
    spread(job, count, cycles, 1 if callable(responsibility.kind) else rows.assigner.slab_jobs, step)


def memberships(
    rows: MemoryRows,
    centers: Array,
    responsibility: Responsibility,
    power: float = 1.0,
    chosen: slice = slice(None),
) -> Array:
    """(rows, `chosen` centers), raised to `power`."""
    out = np.empty((rows.n, len(centers[chosen])))

    def job(start: int, stop: int) -> None:
        for part, table in membership_slabs(rows, centers, responsibility, power, slice(start, stop)):
            out[part] = table[chosen, : part.stop - part.start].T

    spread_slabs(job, rows.n, rows, len(centers), responsibility, TILE_ROWS)
    return out


def new_memberships(rows: MemoryRows, centers: Array, responsibility: Responsibility) -> Array:
    """The block step for rows that were not in the fit, and so may lie anywhere."""
    frame = frame_of(centers).merge(rows.frame).lossless()
    rows = MemoryRows(rows.block.in_frame(frame), rows.metric)
    if rows.assigner.resolves(centers):
        return memberships(rows, centers, responsibility)
    out = np.empty((rows.n, len(centers)))
    rows.assigner.write_distances(out, centers)
    for part in slabs(rows.n, len(centers), _SLAB_VALUES):
        numbers = rows.block.row_numbers(np.arange(part.start, part.stop))
        out[part] = _shares_at_any_scale(out[part].T, responsibility, numbers).T
    return out


def _shares_at_any_scale(distances: Array, responsibility: Responsibility, numbers: Array) -> Array:
    """(centers, rows). Each row's distances are taken relative to its least, so no one unit need suit all."""
    if callable(responsibility.kind):
        return _ask_function(responsibility.kind, 1 / responsibility.width, distances, numbers)
    k, n = distances.shape
    least = distances.min(axis=0)
    with np.errstate(all="ignore"):
        if responsibility.is_fuzzy:
            excess = (distances / least) ** 2
        else:
            excess = (distances - least) / responsibility.width
            if responsibility.power == 2:
                excess *= (distances + least) / responsibility.width
    table = np.ones((k, round_up(n, TILE_ROWS)))
    table[:, :n] = np.where(distances == least, float(responsibility.is_fuzzy), excess)
    respond(
        table, responsibility.is_fuzzy, responsibility.m if responsibility.is_fuzzy else 1 / math.log(2), 1.0
    )
    return table[:, :n]


def pulls(rows: MemoryRows, centers: Array, responsibility: Responsibility) -> Iterator[tuple[slice, Array]]:
    """For each slab of the centers, (centers, rows): the weight with which each row pulls on each."""
    for chosen in slabs(len(centers), rows.n, _HELD_PULLS):
        shares = memberships(rows, centers, responsibility, responsibility.pull, chosen)
        shares *= rows.block.weights[:, None]
        yield chosen, np.ascontiguousarray(shares.T)
