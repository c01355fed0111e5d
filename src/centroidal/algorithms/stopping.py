"""When an iteration has settled, in terms that no unit and no far row can sway."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..progress import Progress, silent
from ..rows import steps
from ..rows.block import UNWEIGHTED, Block, Sweep
from ..rows.rows import Rows
from .sampling import draw_rows

_PROBES = 256  # rows that a typical cost is read from
_KEPT = 243  # of them: the costliest twentieth is left out
# Multiples of the golden ratio spread evenly and fall in step with no period in the data.
_PLACES = np.sort(np.arange(0.5, _PROBES) * 0.6180339887498949 % 1)


class Limits(NamedTuple):
    max_iter: int
    tol: float
    progress: Progress = silent


class Yardstick:
    """Compares a step with the cost of a typical row. Rows count by weight, as if repeated."""

    def __init__(self, rows: Rows, tol: float) -> None:
        self._rows, self._tol = rows, tol
        self._probe: Block | None = None
        self._typical = np.inf

    def is_below(self, amount: float, centers: Array) -> bool:
        """Whether `amount` is at most `tol` of a typical row's cost at these centers."""
        if not self._tol or amount > self._tol * self._typical:
            return False
        if self._probe is None:
            self._probe = self._rows.take(
                draw_rows(self._rows, steps.Mass(), _PLACES).rows, UNWEIGHTED
            )
        self._typical = np.sort(self._probe.costs(centers, False))[:_KEPT].sum() / _PROBES
        return bool(amount <= self._tol * self._typical)

    def is_settled(self, shifts: Array, sweep: Sweep, centers: Array) -> bool:
        """Whether the cost has stopped falling: moving a mean lowers it by weight times shift."""
        if not self._tol:
            return False
        fall = float((sweep.weights * shifts).sum())
        return fall <= self._tol * sweep.cost and self.is_below(fall / sweep.weights.sum(), centers)
