"""New places for centers whose clusters have emptied."""

import numpy as np

from ..arrays import Array
from ..kernels.seeding import pick_greedily
from ..rows import steps
from ..rows.rows import Rows
from .stopping import probe_rows

_POOL = 768  # of the costliest rows, to choose from
_PROBES = 256  # ordinary rows, which compete with those


def refill(rows: Rows, centers: Array, moved: Array, weights: Array) -> bool:
    """Put the clusters of `moved` that have no weight on rows. Say whether there were any to take.

    Clusters left over double an occupied one, so that no center is invented.
    """
    holes = np.flatnonzero(weights == 0)
    moved[holes] = moved[weights.argmax()]
    chooses = 1 < len(holes) < _POOL and rows.n > 4 * _PROBES and rows.d * _POOL < 2**22
    points = rows.reduce(steps.farthest, centers, moved, _POOL if chooses else len(holes)).points
    if len(points) > len(holes):
        points = _most_useful(rows, moved, points, len(holes))
    moved[holes[: len(points)]] = points
    return len(points) > 0


def _most_useful(rows: Rows, centers: Array, farthest: Array, count: int) -> Array:
    """The costliest rows often lie together, where one center would serve them all."""
    probe = probe_rows(rows, _PROBES)
    points = np.concatenate([farthest, probe.points(np.arange(probe.n))])
    jury, picks, gains = probe.like(points), np.empty(count, np.intp), np.empty(len(points))
    weights: Array = np.where(np.arange(len(points)) < len(farthest), 1, rows.n / _PROBES).astype(
        jury.rough_type
    )
    pick_greedily(jury.rough_costs(points), weights, jury.rough_costs(centers).min(axis=0), gains, picks)
    return points[picks]
