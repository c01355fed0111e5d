"""Nesterov's momentum, for the long, shallow valleys in which Lloyd's iteration creeps."""

import numpy as np

from ..arrays import Array
from ..data.rows import Rows
from .lloyd import Step, Update

_MOST_MOMENTUM = 0.9  # of the last move, added to the next
_MOST_SOFT_MOMENTUM = 0.98  # a soft cost is smooth, and its valleys are longer
_OUTLOOK = 5  # a move lowers the cost by twice its `descents`, and promises more than as much again


class AcceleratedStep(Step):
    """Another step, for means, each begun a little beyond where the last one ended.

    The momentum starts afresh whenever the centers move uphill (O'Donoghue and Candes 2015).
    """

    def __init__(self, step: Step, rows: Rows, is_soft: bool) -> None:
        self._step = step
        self._rule = rows.metric.center_rule
        self._scale = rows.scale
        self._most = _MOST_SOFT_MOMENTUM if is_soft else _MOST_MOMENTUM
        self._outlook = 0 if is_soft else _OUTLOOK  # a soft fit stops by movement, and not by cost
        self._last: Array | None = None
        self._streak = 0  # moves downhill in a row

    def __call__(self, centers: Array) -> Update:
        update = self._step(centers)
        last = self._last
        self._last = update.centers
        if last is None or not update.weights.all():
            self._streak = 0
            return update
        move = update.centers - last
        downhill = update.centers - centers
        downhill *= self._scale
        descents = np.einsum("ij,ij->i", downhill, move * self._scale)
        self._streak = self._streak + 1 if (descents * update.weights).sum() > 0 else 0
        move *= min(self._most, self._streak / (self._streak + 1))
        move += update.centers
        next_start = self._rule.project(move, update.centers)
        # The stop rule goes by the shifts, so they must allow for what the momentum will yet gain.
        shifts = np.maximum(self._outlook * descents, update.shifts)
        return update._replace(next_start=next_start, shifts=shifts)

    def result(self, last: Update) -> Array:
        return self._step.result(last)
