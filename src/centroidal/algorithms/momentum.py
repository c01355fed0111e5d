"""Nesterov's momentum, for the long, shallow valleys in which Lloyd's iteration creeps."""

import numpy as np

from ..arrays import Array
from ..rows.rows import Rows

_MOST = 0.9  # of the last step, added to the next
_MOST_SOFT = 0.98  # a soft cost is smooth, and its valleys are longer
_OUTLOOK = 5  # a step lowers the cost by twice its `falls`, and promises more than as much again


class Momentum:
    def __init__(self, rows: Rows, is_soft: bool) -> None:
        self._most, self._outlook = (_MOST_SOFT, 0) if is_soft else (_MOST, _OUTLOOK)
        self._metric, self._scale = rows.metric, rows.frame.scale
        self._last: Array | None = None
        self._streak = 0

    def lead(self, centers: Array, means: Array, shifts: Array, weights: Array) -> tuple[Array, Array]:
        """Where to sweep from next; and for each cluster, the fall in its mean cost that this step foretells.

        It starts afresh whenever the step runs uphill (O'Donoghue and Candes 2015).
        """
        last, self._last = self._last, means
        if last is None or not weights.all():
            self._streak = 0
            return means, shifts
        step = means - last
        falls = np.einsum("ij,ij->i", (means - centers) * self._scale, step * self._scale)
        self._streak = self._streak + 1 if (falls * weights).sum() > 0 else 0
        step *= min(self._most, self._streak / (self._streak + 1))
        step += means
        return self._metric.center(step, means), np.maximum(self._outlook * falls, shifts)
