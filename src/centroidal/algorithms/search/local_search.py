"""The search among many clusters, from a top-down start: by neighborhoods, merges and splits."""

from ...arrays import Array
from ...progress import Progress
from ..hard import HardStep, as_start
from ..lloyd import Update
from .merge_split import merge_and_split
from .neighborhoods import Neighborhoods
from .partition import Partition
from .plan import TopDownPlan

_SWEEPS_BEFORE_MERGING = 2  # which mend the borders between the groups
_FEW_MOVED_CENTERS = 0.003  # of them all: after a round that moved fewer, another is not worth its time
# Of Lloyd's steps. A further one is plain, since the two kinds of sweep may undo each other's last few moves.
_MOST_ASSISTED_STEPS = 6


def search_locally(partition: Partition, plan: TopDownPlan, progress: Progress) -> Neighborhoods:
    neighborhoods = Neighborhoods(partition, plan.neighbors)
    for done in range(plan.rounds):
        progress("Searching", done, plan.rounds)
        neighborhoods.sweep(_SWEEPS_BEFORE_MERGING)
        if merge_and_split(neighborhoods) < _FEW_MOVED_CENTERS * partition.k:
            break
    neighborhoods.sweep(plan.sweeps)
    return neighborhoods


def centers_of(partition: Partition) -> Array:
    """Its means, as a start for Lloyd's loop. The rows' assigner is told of its labels."""
    partition.average()
    partition.rows.assigner.guess(partition.labels, partition.k)
    return as_start(partition.rows, partition.means.astype(float))


class AssistedStep(HardStep):
    """Lloyd's step, begun where sweeps of the neighborhoods lead from the last one.

    They gain most of what further steps would, in a small part of the time.
    """

    def __init__(self, neighborhoods: Neighborhoods, sweeps: int) -> None:
        super().__init__(neighborhoods.partition.rows)
        self._neighborhoods = neighborhoods
        self._sweeps = sweeps
        self._assists_left = _MOST_ASSISTED_STEPS
        self._labels: Array | None = None  # from the last step, if this one is to begin from them

    def __call__(self, centers: Array) -> Update:
        partition = self._neighborhoods.partition
        if self._labels is not None:
            partition.relabel(self._labels)
            self._neighborhoods.sweep(self._sweeps)
            centers = centers_of(partition)
            self._assists_left -= 1
        update = super().__call__(centers)
        self._labels = None
        if self._assists_left and not update.has_refilled:
            self._labels = partition.rows.assigner.labels(centers).copy()
        return update
