"""Going downhill from given centers on rows in memory, as the search does many times."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, plain
from ...data.rows import MemoryRows
from ...kernels.distances import LISTED
from ...kernels.hartigan import Partition, transfer_rows
from ..hard import hard_lloyd
from ..options import Limits
from ..shelf import Shelved, shelve, shelve_placed, unshelve

_CALL_WORK = 150_000  # cycles that Python spends on one descent
_LLOYD_TOL = 1e-3  # enough to tell a good trial from a bad one


class LocalOptimum(NamedTuple):
    """Where a descent ended. Its costs are rough."""

    centers: Shelved
    labels: Array
    costs: Array  # of each row, at its own center
    second_costs: Array  # and at the next best
    cost: float
    work: float  # an estimate in cycles, which depends on the data alone


def can_transfer(rows: MemoryRows) -> bool:
    return rows.metric.center_rule.can_transfer(rows.block)


def descend(rows: MemoryRows, centers: Shelved, passes: int) -> LocalOptimum:
    """By Hartigan's moves where they apply, since they end lower; and otherwise by Lloyd's iteration."""
    if can_transfer(rows):
        return _by_hartigan(rows, centers, passes)
    return _by_lloyd(rows, centers, passes)


def _by_lloyd(rows: MemoryRows, start: Shelved, passes: int) -> LocalOptimum:
    assigner = rows.assigner
    centers, sweeps, _ = hard_lloyd(rows, start, Limits(passes, _LLOYD_TOL))
    costs = assigner.costs(centers)
    seconds = assigner.few_nearest(centers, 2)[:, 1].copy()
    second_costs = np.maximum(assigner.costs_under(seconds, centers), costs)
    cost = (costs * rows.block.weights).sum()
    work = (sweeps + 1) * (2 * _CALL_WORK + assigner.sweep_work(len(centers)))
    labels = assigner.labels(centers).copy()
    rows.make_room(len(centers))
    return LocalOptimum(shelve(centers), labels, costs, second_costs, cost, work)


def _by_hartigan(rows: MemoryRows, centers: Shelved, passes: int) -> LocalOptimum:
    k, d = centers.shape
    n = rows.n
    block = rows.block
    frame = block.frame
    dtype = rows.assigner.rough_type
    shift = rows.assigner.rough_shift
    state = Partition(
        near=rows.assigner.few_nearest(unshelve(centers), LISTED),
        labels=np.empty(n, np.int32),
        costs=np.empty(n, dtype),
        second_costs=np.empty(n, dtype),
        means=np.empty((k, len(shift)), dtype),
        sums=np.zeros((k, len(shift))),
        weights=np.zeros((k, 1)),
        travels=np.zeros((k, 1)),
        seen=np.empty(n),
        alarms=np.empty(n),
    )
    row: Array = np.zeros(len(shift), dtype)
    cost, visits = transfer_rows(plain(block.X), block.weights, shift, frame.scale, row, passes, state)
    found = shelve_placed(state.means[:, :d], frame)
    pairs = (n + visits) * state.near.shape[1]
    work = _CALL_WORK + rows.assigner.sweep_work(k) + pairs * (12 + d / 6)
    return LocalOptimum(found, state.labels, state.costs, state.second_costs, cost, work)
