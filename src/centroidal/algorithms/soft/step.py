"""The soft step of Lloyd's loop."""

import numpy as np

from ...arrays import Array, aligned, plain
from ...blocks.frame import Frame
from ...blocks.room import are_large
from ...centers.rule import Sweep
from ...data.rows import MemoryRows, Rows
from ...kernels.cpu import TILE_ROWS
from ...kernels.memberships import add_weighted
from ...slabs import ceil_div, round_up, slabs
from ...threads import count_stripes
from ..hard import complete_step
from ..lloyd import Step, Update
from .memberships import Responsibility, membership_slabs, pulls, spread_slabs

# Stripes let threads share the work, but each adds k x d numbers to merge.
_MOST_STRIPES = 16
_LEAST_STRIPE_PAIRS = 2**16  # enough to hand to a thread
_LEAST_STRIPE_ROWS_A_CENTER = 4
_LEAST_STRIPE_ROWS_A_LARGE_CENTER = 16  # so that all the sums are small beside the rows

_AVERAGED_VALUES = 2**18  # of the centers at a time, since that takes several copies of them
_LEAST_PULL = 1e-250  # a center with less has only underflowed memberships, and counts as empty
_LEAST_MOVE = 2.0**-46  # of a center's gap from the frame's shift: a smaller move is the sums' rounding


class SoftStep(Step):
    """Each center goes to where the metric's rule puts it, for all the rows, weighted by their memberships.

    Unless that rule is the mean, the rows must be in memory.
    """

    def __init__(self, rows: Rows, responsibility: Responsibility) -> None:
        self._rows = rows
        self._responsibility = responsibility

    def __call__(self, centers: Array) -> Update:
        center_rule = self._rows.metric.center_rule
        block_step = _soft_means if center_rule.is_mean else _soft_centers
        sweep = self._rows.reduce(block_step, centers, self._responsibility)
        return complete_step(self._rows, centers, center_rule.project(sweep.centers, centers), sweep)


def _soft_centers(rows: MemoryRows, centers: Array, responsibility: Responsibility) -> Sweep:
    """Under any center rule: each center is that of one cluster of all the rows, with weights of its own."""
    together = np.zeros(rows.n, np.int32)
    weightings = (weights for _, slab in pulls(rows, centers, responsibility) for weights in slab)
    found = [rows.center_finder.find(together, weights, 1) for weights in weightings]
    moved = np.concatenate([sweep.centers for sweep in found])
    return Sweep(moved, np.concatenate([sweep.weights for sweep in found]))


def _soft_means(rows: MemoryRows, centers: Array, responsibility: Responsibility) -> Sweep:
    k, d = centers.shape
    n = rows.n
    frame = rows.frame
    least_rows = _LEAST_STRIPE_ROWS_A_LARGE_CENTER if are_large(centers.size) else _LEAST_STRIPE_ROWS_A_CENTER
    worth_merging = n // (least_rows * k)
    worth_sharing = n * k // _LEAST_STRIPE_PAIRS
    stripes = count_stripes(_MOST_STRIPES, worth_merging, worth_sharing)
    length = ceil_div(n, stripes)
    shift = np.zeros(round_up(d, TILE_ROWS))
    shift[:d] = frame.shift
    sums = np.zeros((stripes, k, len(shift) + 1))  # the last column is the total pull

    def job(first: int, last: int) -> None:
        for stripe in range(first, last):
            span = slice(stripe * length, min(stripe * length + length, n))
            _add_stripe(rows, centers, responsibility, span, shift, sums[stripe])

    spread_slabs(job, ceil_div(n, length), rows, k, responsibility)
    if k * d <= _AVERAGED_VALUES:
        return _means_of(sums.sum(axis=0), centers, frame)
    means = np.empty((k, d))
    weights = np.empty(k)
    for part in slabs(k, d, _AVERAGED_VALUES):
        means[part], weights[part], _ = _means_of(sums[:, part].sum(axis=0), centers[part], frame)
    return Sweep(means, weights)


def _means_of(totals: Array, centers: Array, frame: Frame) -> Sweep:
    weights = np.where(totals[:, -1] > _LEAST_PULL, totals[:, -1], 0)
    offsets = totals[:, : centers.shape[1]] / np.where(weights > 0, weights, 1)[:, None]
    means = offsets / frame.scale + frame.shift
    # A center on a far row must stay exactly there, or that row's cost would dwarf all the others'.
    np.copyto(means, centers, where=np.abs(means - centers) <= _LEAST_MOVE * np.abs(centers - frame.shift))
    return Sweep(means, weights)


def _add_stripe(
    rows: MemoryRows, centers: Array, responsibility: Responsibility, span: slice, shift: Array, sums: Array
) -> None:
    block = rows.block
    view = plain(block.X)
    strip = None
    for part, table in membership_slabs(rows, centers, responsibility, responsibility.pull, span):
        padded_weights = np.zeros(table.shape[1])
        padded_weights[: part.stop - part.start] = block.weights[part] if block.is_weighted else block.weights
        if strip is None:
            strip = aligned((table.shape[1], TILE_ROWS), np.float64)
        add_weighted(view[part], table, padded_weights, shift, rows.frame.scale, strip, sums)
