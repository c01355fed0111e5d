"""Hard k-means from given centers: its steps, and the parts of Lloyd's loop that each center rule needs."""

import numpy as np

from ..arrays import Array
from ..centers.rule import Descent, Sweep
from ..data import steps
from ..data.rows import MemoryRows, Rows
from .empty_clusters import refill
from .lloyd import Run, Step, Update, lloyd
from .momentum import AcceleratedStep
from .options import Limits
from .sensitivity import draw_stand_in
from .shelf import Shelved, unshelve
from .stopping import CostStopRule, MeasuredCostStopRule, MovementStopRule, StopRule

_LEAST_STAND_IN = 50_000  # rows: a median of a few thousand is off by a few hundredths of a deviation
_ROUNDING = 1 - 1e-12  # two sums of the same costs may differ by this much


def rounded(rows: Rows, centers: Array) -> Array:
    """Round centers, in place, to the type of the rows, so that a fixed point survives it."""
    if rows.center_type is not np.float64:
        np.positive(centers, out=centers, dtype=rows.center_type)
    return centers


def as_start(rows: Rows, means: Array) -> Array:
    """What the search found, as centers that a step could have left. May overwrite `means`."""
    return rounded(rows, rows.metric.center_rule.project(means, means))


def complete_step(rows: Rows, start: Array, centers: Array, sweep: Sweep) -> Update:
    """Refill the clusters that a sweep from `start` left empty, and measure how far the centers moved."""
    has_refilled = not sweep.weights.all() and refill(rows, start, centers, sweep.weights)
    shifts = rows.metric.between(centers, start, rows.scale)
    is_fixed_point = not shifts.any() and np.array_equal(centers, start)  # a shift can underflow
    return Update(start, centers, centers, sweep.weights, shifts, sweep.cost, is_fixed_point, has_refilled)


class HardStep(Step):
    """Each row goes to its nearest center, and each center to where the metric's rule puts it."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def __call__(self, centers: Array) -> Update:
        return self._move(centers, self._rows.reduce(steps.sweep, centers))

    def _move(self, start: Array, sweep: Sweep) -> Update:
        rows = self._rows
        centers = rounded(rows, rows.metric.center_rule.project(sweep.centers, start))
        return complete_step(rows, start, centers, sweep)


class NonMonotoneStep(HardStep):
    """For a rule that may raise the cost, as the mean may under a user's distance. It keeps the best."""

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self._best: Array | None = None
        self._lowest_cost = np.inf

    def __call__(self, centers: Array) -> Update:
        sweep, start_cost = self._rows.reduce(steps.costed_sweep, centers)
        if start_cost.value < self._lowest_cost:
            self._best = centers
            self._lowest_cost = start_cost.value
        update = self._move(centers, sweep)
        # The finder's cost is not the metric's, and a point's distance to itself may round to above 0.
        return update._replace(cost=np.inf, is_fixed_point=np.array_equal(update.centers, centers))

    def result(self, last: Update) -> Array:
        last_cost = self._rows.reduce(steps.tally, last.centers).cost
        if self._best is not None and self._lowest_cost < last_cost * _ROUNDING:
            return self._best
        return last.centers


def hard_lloyd(
    rows: Rows, centers: Shelved, limits: Limits, accelerate: bool = False, stand_in: MemoryRows | None = None
) -> Run:
    """`accelerate` says that only the end matters, and not that each step is Lloyd's own.

    A `stand_in` is a large sample in memory, if one has been drawn. It saves passes over the rows.
    """
    rule = rows.metric.center_rule
    if not rule.is_mean and rows.resident is None:
        rng = np.random.default_rng(0)
        rows = stand_in or draw_stand_in(rows, centers.shape[0], _LEAST_STAND_IN, rng) or rows
    step: Step = HardStep(rows)
    stop_rule: type[StopRule]
    match rule.descent:
        case Descent.QUADRATIC:
            stop_rule = CostStopRule
            if accelerate and limits.tol and not rows.is_cramped(centers.shape[0]):  # momentum takes copies
                step = AcceleratedStep(step, rows, is_soft=False)
        case Descent.MONOTONE:
            stop_rule = MeasuredCostStopRule
        case Descent.NON_MONOTONE:
            stop_rule = MovementStopRule
            step = NonMonotoneStep(rows)
    return lloyd(step, stop_rule(rows, limits.tol, stand_in), unshelve(centers), limits)
