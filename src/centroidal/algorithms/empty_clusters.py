"""New places for centers whose clusters have emptied."""

import numpy as np

from ..arrays import Array
from ..data import steps
from ..data.rows import Rows
from ..slabs import SLAB_VALUES
from .seeding import nearest_costs, pick_best

_FARTHEST_ROWS = 768  # to choose from
_ORDINARY_ROWS = 256  # which compete with those
_LEAST_ROWS_TO_CHOOSE = 4 * _ORDINARY_ROWS  # with fewer, choosing takes longer than the sweeps that it saves


def refill(rows: Rows, start: Array, centers: Array, weights: Array) -> bool:
    """Put the `centers` that have no weight on rows, in place. Say whether there were any to take.

    The rows have their labels under `start`. Centers left over double another, so that none is invented.
    """
    empty = np.flatnonzero(weights == 0)
    centers[empty] = centers[weights.argmax()]
    has_a_choice = 1 < len(empty) < _FARTHEST_ROWS and rows.n > _LEAST_ROWS_TO_CHOOSE
    has_room = rows.d * _FARTHEST_ROWS < SLAB_VALUES
    count = _FARTHEST_ROWS if has_a_choice and has_room else len(empty)
    points = rows.reduce(steps.farthest, start, centers, count).points
    if len(points) > len(empty):
        points = _most_useful(rows, centers, points, len(empty))
    centers[empty[: len(points)]] = points
    return len(points) > 0


def _most_useful(rows: Rows, centers: Array, farthest: Array, count: int) -> Array:
    """The costliest rows often lie together, where one center would serve them all."""
    ordinary = rows.probe(_ORDINARY_ROWS)
    points = np.concatenate([farthest, ordinary.block.points(np.arange(ordinary.n))])
    sample = ordinary.like(points)
    weights: Array = np.full(len(points), rows.n / _ORDINARY_ROWS, sample.assigner.rough_type)
    weights[: len(farthest)] = 1
    return pick_best(sample, points, weights, nearest_costs(sample, centers), count)
