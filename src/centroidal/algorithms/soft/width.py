"""How soft a fit should be, and whether it was so soft that its centers merged."""

import numpy as np

from ...arrays import Array
from ...assign.assigner import Quantity
from ...data import steps
from ...data.rows import MemoryRows, Rows
from ...slabs import slabs
from ..shelf import Shelved, unshelve

_PROBED_ROWS = 2048  # that the clusters' spread is read from
_TYPICAL_SHARE = 0.99  # of them: far rows do not count
_WIDTHS_A_GAP = 16  # where rows lie on their centers: at so many widths, another center's share is nil
_MERGED = 0.05  # of the distance that a center began with from its nearest neighbor


def auto_width(rows: Rows, centers: Array, power: int) -> float:
    """The width at which the responsibility's bell has the spread of a hard fit's clusters.

    In c columns, exp(-(d / width)^p) has a mean d^p of width^p c / p.
    """
    probe = rows.probe(_PROBED_ROWS)
    distances = np.sort(steps.own_distances(probe, centers))
    typical = distances[: int(_TYPICAL_SHARE * len(distances))]
    largest = typical[-1]
    if not largest:
        gaps = _gaps(probe, centers)
        return float(gaps[(gaps > 0) & (gaps < np.inf)].min(initial=np.finfo(float).max)) / _WIDTHS_A_GAP
    X = probe.block.X
    varying_columns = max(1, np.count_nonzero((X[0] != X).any(axis=0)))
    mean_power = np.mean((typical / largest) ** power)  # relative to the largest, so that it cannot overflow
    return float(largest * (mean_power * power / varying_columns) ** (1 / power))


def have_merged(rows: Rows, start: Shelved, end: Array) -> bool:
    if len(end) == 1:
        return False
    probe = rows.probe(1)
    return bool((_gaps(probe, end) <= _MERGED * _gaps(probe, unshelve(start))).any())


def _gaps(rows: MemoryRows, centers: Array) -> Array:
    """The distance from each center to its nearest other."""
    gaps = np.full(len(centers), np.inf)
    assigner = rows.like(centers).assigner
    for some in slabs(*centers.shape):
        for others, table in assigner.slabs(centers[some], Quantity.EXACT_DISTANCE):
            is_itself = np.arange(some.start, some.stop)[:, None] == np.arange(others.start, others.stop)
            table[is_itself] = np.inf
            gaps[some] = np.minimum(table.min(axis=1), gaps[some])
    return gaps
