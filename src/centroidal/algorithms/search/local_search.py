"""The search among many clusters, from a top-down start: by neighborhoods, merges and splits."""

import numpy as np

from ...arrays import Array
from ...blocks.sampling import evenly_spread
from ...data import steps
from ...progress import Progress, silent
from ...slabs import SLAB_VALUES
from ..hard import HardStep, as_start
from ..lloyd import Run, Update, lloyd
from ..options import Limits
from ..stopping import CostStopRule
from .merge_split import merge_and_split
from .neighborhoods import Neighborhoods
from .partition import Partition
from .top_down_plan import TopDownPlan

_SWEEPS_BEFORE_MERGING = 2  # which mend the borders between the groups
_FEW_MOVED_CENTERS = 0.01  # of them all: after a round that moved fewer, another is not worth its time
_OVERDRAFT = 24  # rounds past the plan's, while they are finding clusters that had been missed
_MISSED = 0.5  # of an average cost above 0: a move that gains so much at once has found one
_FEW_FINDS = 0.003  # of the cost: a round whose finds gain less is the last

_PROBED_ROWS = 1024
_STRAYS_COST = 1.06  # times the least: on images and embeddings, missed neighbors add up to half as much
_MANY_MISLABELED = 0.02  # of the rows: if a step moves so many, the search had the wrong neighbors
# Of Lloyd's steps. A further one is plain, since the two kinds of sweep may undo each other's last few moves.
_MOST_ASSISTED_STEPS = 6


def search_locally(neighborhoods: Neighborhoods, plan: TopDownPlan, progress: Progress) -> None:
    """Rounds of merges and splits, and then the plan's sweeps."""
    for done in range(plan.rounds + _OVERDRAFT):
        progress("Searching", min(done, plan.rounds), plan.rounds)
        neighborhoods.sweep(_SWEEPS_BEFORE_MERGING)
        gains = merge_and_split(neighborhoods)
        costs = neighborhoods.costs
        finds = gains[gains * np.count_nonzero(costs) > _MISSED * costs.sum()]
        is_spent = done + 1 >= plan.rounds or len(gains) < _FEW_MOVED_CENTERS * len(costs)
        if is_spent and finds.sum() <= _FEW_FINDS * costs.sum():
            break
    neighborhoods.sweep(plan.sweeps)


def refine_locally(neighborhoods: Neighborhoods, plan: TopDownPlan, limits: Limits) -> Run:
    """Lloyd's loop after the search. A `tol` of 0 asks for a fixed point, whatever the plan says."""
    partition = neighborhoods.partition
    if plan.most_steps is not None and limits.tol:
        centers = _centers_of(partition)
        if not _has_strays(partition, centers):
            return Run(centers, 1, False)  # the one sweep is that which labels the rows
        del centers
        limits = limits._replace(max_iter=min(limits.max_iter, plan.most_steps))
    stop_rule = CostStopRule(partition.rows, limits.tol)
    return lloyd(_AssistedStep(neighborhoods, plan), stop_rule, _centers_of(partition), limits)


def _centers_of(partition: Partition) -> Array:
    """Its means, as a start for Lloyd's loop. The rows' assigner is told of its labels."""
    partition.average()
    partition.rows.assigner.guess(partition.labels, partition.k)
    return as_start(partition.rows, partition.means.astype(float))


def _has_strays(partition: Partition, centers: Array) -> bool:
    """Whether rows lie in clusters so far from their own that the sweeps could not bring them home."""
    rows = partition.rows
    picks = evenly_spread(np.arange(rows.n), min(_PROBED_ROWS, max(1, SLAB_VALUES // rows.d)))
    probe = rows.subset(picks, np.array(rows.block.row_weights(picks)))
    held_cost = steps.weighted_sum(probe, probe.assigner.costs_under(partition.labels[picks], centers))
    return held_cost.value > _STRAYS_COST * steps.total_cost(probe, centers).value


class _AssistedStep(HardStep):
    """Lloyd's step, begun where sweeps of the neighborhoods lead from the last one.

    They gain most of what further steps would, in a small part of the time.
    """

    def __init__(self, neighborhoods: Neighborhoods, plan: TopDownPlan) -> None:
        super().__init__(neighborhoods.partition.rows)
        self._neighborhoods = neighborhoods
        self._plan = plan
        self._assists_left = _MOST_ASSISTED_STEPS
        self._last_labels: Array | None = None

    def __call__(self, centers: Array) -> Update:
        if self._last_labels is not None and self._assists_left:
            centers = self._sweep_from(self._last_labels)
            self._assists_left -= 1
        update = super().__call__(centers)
        if self._assists_left:
            self._last_labels = self._neighborhoods.partition.rows.assigner.labels(centers).copy()
        return update

    def _sweep_from(self, labels: Array) -> Array:
        """The centers that the neighborhoods lead to."""
        neighborhoods = self._neighborhoods
        plan = self._plan
        partition = neighborhoods.partition
        moved = partition.relabel(labels)
        neighborhoods.list_neighbors()
        if moved > _MANY_MISLABELED * partition.rows.n or not partition.sizes.all():
            search_locally(neighborhoods, plan, silent)
        elif self._assists_left == _MOST_ASSISTED_STEPS:  # strays may have hidden a cheap merge until now
            search_locally(neighborhoods, plan._replace(rounds=1, sweeps=plan.sweeps_a_step), silent)
        else:
            neighborhoods.sweep(plan.sweeps_a_step)
        neighborhoods.settle()
        return _centers_of(partition)

    def result(self, last: Update) -> Array:
        """Where the last step began, if sweeps led there: its labels are known, and it gained little."""
        return last.start if self._assists_left and not last.has_refilled else last.centers
