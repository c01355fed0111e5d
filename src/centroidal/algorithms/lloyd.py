"""Lloyd's loop: a step, repeated until a rule says stop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from ..arrays import Array
from .options import Limits


class Update(NamedTuple):
    """What one step did. The loop hands it from the step to the rule, and never looks inside its arrays."""

    start: Array  # the centers that it began from
    centers: Array  # where it moved them
    next_start: Array  # those again or, with momentum, a little farther on
    weights: Array  # of the clusters
    shifts: Array  # for each center, the cost of the gap that it crossed: for a mean, its squared shift
    cost: float  # about the new centers; infinite if the step did not find it
    is_fixed_point: bool
    has_refilled: bool  # whether an empty cluster's center was put on a row


class Step(ABC):
    """Assigns the rows, and moves the centers."""

    @abstractmethod
    def __call__(self, centers: Array) -> Update: ...

    def result(self, last: Update) -> Array:
        """The centers to end with."""
        return last.centers


class Run(NamedTuple):
    centers: Array
    n_iter: int
    converged: bool


def lloyd(step: Step, has_converged: Callable[[Update], bool], centers: Array, limits: Limits) -> Run:
    n_iter = 0
    while True:
        update = step(centers)
        n_iter += 1
        limits.progress("Sweeping", n_iter, limits.max_iter)
        converged = has_converged(update)
        if converged or n_iter >= limits.max_iter:
            return Run(step.result(update), n_iter, converged)
        centers = update.next_start
        del update  # it holds the last centers, whose room the next step needs
