"""Rules that stop Lloyd's loop, in terms that no unit and no far row can sway."""

from abc import ABC, abstractmethod

import numpy as np

from ..arrays import Array
from ..blocks.room import are_large
from ..data import steps
from ..data.rows import MemoryRows, Rows
from ..slabs import slabs
from .lloyd import Update

_PROBED_ROWS = 256  # that a typical cost is read from
_TYPICAL_SHARE = 0.95  # of them: the costliest are left out
_JITTER = 1e-13  # soft sums may never repeat to the bit, so a movement this small is none


class StopRule(ABC):
    """Stops at a fixed point, or once a step's progress is under a share `tol` of the typical rows' cost."""

    def __init__(self, rows: Rows, tol: float, stand_in: MemoryRows | None = None) -> None:
        self._rows = rows
        self._tol = tol
        self._probed_rows = stand_in or rows
        self._probe: MemoryRows | None = None
        self._typical_cost = np.inf  # of a row, when it was last measured

    @abstractmethod
    def _progress(self, update: Update) -> float:
        """In units of cost, and for all the rows together."""

    def __call__(self, update: Update) -> bool:
        if update.is_fixed_point:
            return True
        if update.has_refilled or not self._tol:
            return False
        progress = self._progress(update)
        progress_a_row = progress / update.weights.sum()
        # The whole cost, and the last typical one, are above the typical cost now, and take no work.
        if progress > self._tol * update.cost or progress_a_row > self._tol * self._typical_cost:
            return False
        costs = np.sort(self._probe_costs(update.centers))
        self._typical_cost = costs[: int(_TYPICAL_SHARE * len(costs))].sum() / len(costs)
        return bool(progress_a_row <= self._tol * self._typical_cost)

    def _probe_costs(self, centers: Array) -> Array:
        probe = self._probe = self._probe or self._probed_rows.probe(_PROBED_ROWS)
        if not are_large(centers.size):
            return probe.assigner.costs(centers, False)
        costs: Array = np.min(
            [probe.assigner.costs(centers[part], False) for part in slabs(*centers.shape)], 0
        )
        probe.forget()
        return costs


class CostStopRule(StopRule):
    """By the fall in cost, which for a mean is its weight times its squared shift."""

    def _progress(self, update: Update) -> float:
        return float((update.weights * update.shifts).sum())


class MeasuredCostStopRule(StopRule):
    """By the fall in cost, from a pass over the rows. A median's shift would far overstate it."""

    def _progress(self, update: Update) -> float:
        fall = self._rows.reduce(steps.fall, update.start, update.centers).value
        return 2 * fall  # labeling the rows again gains about as much


class MovementStopRule(CostStopRule):
    """By the centers' movement, where the cost need not fall. `tol` is a share of a typical distance."""

    def __init__(self, rows: Rows, tol: float, stand_in: MemoryRows | None = None) -> None:
        super().__init__(rows, max(tol, _JITTER) ** rows.metric.power, stand_in)
