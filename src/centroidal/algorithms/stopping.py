"""When an iteration has settled, in terms that no unit and no far row can sway."""

import functools
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..progress import Progress, silent
from ..rows import steps
from ..rows.block import Block, Sweep
from ..rows.rows import Rows

_PROBES = 256  # rows that a typical cost is read from
_KEPT = 243  # of them: the costliest twentieth is left out
_JITTER = 1e-13  # soft sums may never repeat to the bit, so a movement this small is none


class Limits(NamedTuple):
    max_iter: int
    tol: float
    progress: Progress = silent
    hurry: bool = False  # whether only the end matters, and not that each step is Lloyd's own


@functools.cache
def _places(count: int) -> Array:
    """Multiples of the golden ratio spread evenly, and fall in step with no period in the data."""
    return np.sort(np.arange(0.5, count) * 0.6180339887498949 % 1)


def probe_rows(rows: Rows, count: int) -> Block:
    """A fixed, unweighted sample, in which rows count by weight as if they were repeated."""
    return rows.take(steps.draw, steps.Mass(rows.totals), rows.offsets, _places(count), False)


class Yardstick:
    """Judges a step by the fall in cost or, where that need not fall, by the centers' movement."""

    def __init__(self, rows: Rows, tol: float, by_movement: bool) -> None:
        self._rows, self._typical = rows, np.inf
        self._measures = rows.metric.uses_median and not by_movement
        self._probe: Block | None = None
        self._tol = max(tol, _JITTER) ** (rows.metric.power or 2) if by_movement else tol

    def is_settled(self, shifts: Array, sweep: Sweep, before: Array, centers: Array) -> bool:
        """Moving a mean lowers the cost by its weight times its squared shift, so one test serves."""
        if not self._tol:
            return False
        fall = float((sweep.weights * shifts).sum())
        if self._measures:  # a median's shift far overstates its gain; relabeling then gains as much
            fall = 2 * self._rows.reduce(steps.fall, before, centers).value
        if fall > self._tol * sweep.cost or (fall := fall / sweep.weights.sum()) > self._tol * self._typical:
            return False
        self._probe = self._probe or probe_rows(self._rows.stand_in or self._rows, _PROBES)
        self._typical = np.sort(self._probe.costs(centers, False))[:_KEPT].sum() / _PROBES
        return bool(fall <= self._tol * self._typical)
