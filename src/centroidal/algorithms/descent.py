"""Going downhill from given centers on rows in memory, as the search does many times."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.hartigan import Partition, transfer_rows
from ..rows.block import Block
from ..rows.dense import DenseBlock
from ..rows.rows import MemoryRows
from .lloyd import lloyd
from .stopping import Limits

_CALL = 150_000  # cycles that Python spends on one descent


class Valley(NamedTuple):
    """Where a descent ended. Costs are rough, and `costs` and `spares` are for each row."""

    centers: Array
    labels: Array
    costs: Array  # at its own center
    spares: Array  # at the next best
    cost: float
    work: float  # an estimate in cycles, which depends on the data alone


def can_transfer(block: Block) -> bool:
    """Whether Hartigan's moves apply: they need dense rows, squared costs and means."""
    return isinstance(block, DenseBlock) and block.metric.power == 2


def descend(block: Block, centers: Array, passes: int) -> Valley:
    if isinstance(block, DenseBlock) and can_transfer(block):
        return _transfer(block, centers, passes)
    run = lloyd(MemoryRows(block), centers, Limits(passes, 1e-3))
    costs = block.costs(run.centers)
    spares = np.maximum(block.costs_under(block.nearest(run.centers)[:, 1].copy(), run.centers), costs)
    work = (run.n_iter + 1) * (2 * _CALL + block.sweep_work(len(centers)))
    return Valley(
        run.centers, block.labels(run.centers).copy(), costs, spares, (costs * block.weights).sum(), work
    )


def _transfer(block: DenseBlock, centers: Array, passes: int) -> Valley:
    (k, d), n, frame, dtype = centers.shape, block.n, block.frame, block.rough_type
    near, width = block.nearest(centers), len(block.rough_shift)
    state = Partition(
        near,
        np.empty(n, np.int32),
        np.empty(n, dtype),
        np.empty(n, dtype),
        np.empty((k, width), dtype),
        np.zeros((k, width)),
        np.zeros((k, 1)),
        np.zeros((k, 1)),
        np.empty(n),
        np.empty(n),
    )
    cost, visits = transfer_rows(
        block.view, block.weights, block.rough_shift, frame.scale, np.zeros(width, dtype), passes, state
    )
    centers = np.divide(state.means[:, :d], frame.scale, dtype=np.float64) + frame.shift
    work = _CALL + block.sweep_work(k) + (n + visits) * near.shape[1] * (12 + d / 6)
    return Valley(centers, state.labels, state.costs, state.second_costs, cost, work)
