"""Moving centers from where they help least to where they would help most.

As in random swap (Fränti 2018), a trial replaces centers, descends, and is kept if the cost fell.
As in breathing k-means (Fritzke 2020), it moves many at first and fewer after each failure.
The first trials after a success are greedy, and later ones more and more random.
"""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...data.rows import MemoryRows
from ...progress import Progress
from ..hard import rounded
from ..seeding import add_centers, costly_points
from ..shelf import Shelved, shelve, unshelve
from .descent import LocalOptimum, can_transfer, descend
from .moves import least_useful, split_costliest
from .plan import small_gains, splits_first

# A trial.
_PASSES = 8  # of moves in its descent: enough to tell a good one
_CENTERS_A_MOVED_ONE = 12  # at first; k-means++ misplaces about one center in so many
_CANDIDATES = 6  # for each center in a greedy trial
_SHARED_CANDIDATES = 12  # more, among all its centers, since a small table takes no longer than a tiny one
_LEAST_GAIN = 1e-6  # of the cost: a smaller change is float32's rounding

# A row has only a few centers to choose from in a descent, so a second descent can go lower.
_CLOSE = 0.05  # of an average cluster's cost: a trial this near the best gets one
_SECOND_PASSES = 4 * _PASSES
_ALL_LISTED = 4  # centers, up to which every row could choose from all

# Patience.
_GREEDY_FAILURES = 3  # in a row, before trials turn random
_GREEDY_NOISE = 0.2  # on the choice of centers to move, as a share of the noise in a random trial
_RETURN_FAILURES = 8  # more that a random trial counts for, if it only finds the best again
_LLOYD_RETURN = 0.01  # of the cost: Lloyd's descents stop early, so one this near has found the best again

# Work past the budget, while trials are finding clusters that had been missed.
_OVERDRAFT = 24  # descents
_MISSED = 0.25  # of an average cluster's cost: a gain this large found a missed cluster
_IDLE = 0.05  # of the median loss: a center this dispensable shares a cluster with another
_SMALL_GAINS_AFTER_A_FIND = 3  # trials that may then gain little, before the overdraft is withdrawn


class Budget(NamedTuple):
    work: float  # in estimated cycles
    patience: int  # failures in a row that end the search


def relocate(
    rows: MemoryRows, centers: Shelved, budget: Budget, rng: np.random.Generator, progress: Progress
) -> LocalOptimum:
    """The best local optimum found from these centers, with all the work that was spent."""
    search = _Relocation(rows, centers, budget, rng)
    del centers  # the trials need their room
    while search.may_go_on():
        progress("Searching", min(100, int(100 * search.spent / budget.work)), 100)
        search.make_trial()
    return search.best._replace(work=search.spent)


class _Relocation:
    def __init__(self, rows: MemoryRows, centers: Shelved, budget: Budget, rng: np.random.Generator) -> None:
        self._rows = rows
        self._budget = budget
        self._rng = rng
        self._k = centers.shape[0]
        self.spent = 0.0
        self._accept(self._descend(centers, _PASSES))
        self._descent_work = self.spent
        self._moved = max(1, self._k // _CENTERS_A_MOVED_ONE)  # centers in the next trial
        self._splits = splits_first(rows.d)  # whether it splits clusters, or puts centers on rows
        self._small_gains_left = small_gains(rows.d)
        self._return_margin = _LEAST_GAIN if can_transfer(rows) else _LLOYD_RETURN

    def may_go_on(self) -> bool:
        if self._k == 1 or not self.best.cost > 0:
            return False
        if self._failures + _RETURN_FAILURES * self._returns >= self._budget.patience:
            return False
        overdraft = _OVERDRAFT * self._descent_work if self._small_gains_left > 0 else 0
        return self.spent + self._descent_work <= self._budget.work + overdraft

    def make_trial(self) -> None:
        trial = self._descend(shelve(self._propose()), _PASSES)
        is_close = _LEAST_GAIN < trial.cost / self.best.cost - 1 < _CLOSE / self._k
        if is_close and self._k > _ALL_LISTED and self.spent < self._budget.work:
            trial = self._descend(trial.centers, _SECOND_PASSES)
        gain = 1 - trial.cost / self.best.cost
        self._review_overdraft(gain)
        if gain > _LEAST_GAIN:
            self._accept(trial)
        else:
            self._reject(gain)

    def _descend(self, centers: Shelved, passes: int) -> LocalOptimum:
        optimum = descend(self._rows, centers, passes)
        self.spent += optimum.work
        return optimum

    def _propose(self) -> Array:
        """The best centers, with the least useful ones put elsewhere."""
        rows = self._rows
        best = self.best
        rng = self._rng
        is_greedy = self._failures < _GREEDY_FAILURES
        spread = math.log1p(self._failures) * (_GREEDY_NOISE if is_greedy else 1)
        centers = unshelve(best.centers, copy=True)
        gone = least_useful(rows, centers, self._losses * rng.lognormal(0, spread, self._k), self._moved)
        if self._moved == 1 and not is_greedy:
            odds = best.costs if self._failures % 2 else np.ones_like(best.costs)  # by cost and not, in turn
            centers[gone] = costly_points(rows, odds, 1, rng)
        elif self._splits:
            split_costliest(rows, best, centers, gone, rng)
        else:
            candidates = _CANDIDATES + _SHARED_CANDIDATES // self._moved
            centers[gone] = add_centers(rows, best.costs.copy(), len(gone), candidates, rng)
        return rounded(rows, centers) if rows.is_cramped(self._k) else centers  # which shelves them smaller

    def _review_overdraft(self, gain: float) -> None:
        """Many centers moved at once may hide a find, so such a trial counts less against the overdraft."""
        if gain > _MISSED * self._moved / self._k:
            self._small_gains_left = _SMALL_GAINS_AFTER_A_FIND
        elif self._moved == 1:
            self._small_gains_left -= 1
        elif self._losses.min() > _IDLE * np.median(self._losses):
            self._small_gains_left -= 0.5

    def _accept(self, optimum: LocalOptimum) -> None:
        self.best = optimum
        row_losses = (optimum.second_costs - optimum.costs) * self._rows.block.weights
        self._losses = np.bincount(optimum.labels, row_losses, self._k)  # if each center were taken away
        self._failures = 0
        self._returns = 0

    def _reject(self, gain: float) -> None:
        if self._failures >= _GREEDY_FAILURES and gain > -self._return_margin:
            self._returns += 1
        self._failures += 1
        self._moved = max(1, self._moved // 2)
        self._splits = not self._splits
