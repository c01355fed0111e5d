"""Moving centers from where they help least to where they would help most.

As in random swap (Fränti 2018), a trial replaces centers, descends, and is kept if the cost fell.
As in breathing k-means (Fritzke 2020), it moves many at first and fewer after each failure.
The first trials after a success are greedy, and later ones more and more random.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..progress import Progress
from ..rows.block import Block
from .descent import Valley, can_transfer, descend
from .seeding import add_centers, costly_points

_PASSES = 8  # of moves in a trial: enough to tell a good one
_GREEDY = 3  # failures in a row before trials turn random
_RETURN = 8  # more failures that a random trial counts for, if it only finds the best again
_CANDIDATES = 6  # for each center in a greedy trial
_CLOSE = 0.05  # of an average cluster's cost: a trial this near the best is taken further
_MISSED = 0.25  # of the same: a gain this large found a missed cluster, so there may be more
_IDLE = 0.05  # of the median loss: a center this dispensable shares a cluster with another
_OVERDRAFT = 24  # descents past the budget that such gains may buy


class Budget(NamedTuple):
    work: float  # in estimated cycles
    patience: int  # failures in a row that end the search


def _least_useful(block: Block, centers: Array, losses: Array, count: int) -> Array:
    """Centers whose rows would lose least without them, and that do not rely on each other."""
    if count == 1:
        return np.array([losses.argmin()])
    neighbors = block.like(centers).nearest(centers)[:, :3].tolist()
    chosen: list[int] = []
    spared: set[int] = set()
    for j in losses.argsort().tolist():
        if j not in spared and len(chosen) < count:
            chosen.append(j)
            spared.update(neighbors[j])
    return np.array(chosen)


def _split(block: Block, valley: Valley, centers: Array, gone: Array, rng: np.random.Generator) -> None:
    """Use the centers that are `gone` to halve the costliest clusters along their main axes.

    In many columns this beats a new center on a row, which is far from all other rows.
    """
    costs = np.bincount(valley.labels, valley.costs * block.weights, len(centers))
    costs[gone] = 0
    scale = block.frame.scale
    for new, old in zip(gone, np.argsort(-costs * rng.lognormal(0, 0.1, len(costs))), strict=False):
        members = rng.permutation(np.flatnonzero(valley.labels == old))[: 8 + 2**17 // block.d]
        gaps = (block.points(members) - centers[old]) * scale
        if gaps.any():
            axis = gaps[np.abs(gaps).max(axis=1).argmax()]
            for _ in range(4):  # power iteration; einsum, since BLAS would leave threads spinning
                axis = axis / np.abs(axis).max()
                along = np.einsum("ij,j->i", gaps, axis)
                axis = np.einsum("i,ij->j", along / np.abs(along).sum(), gaps)
            centers[new], centers[old] = centers[old] + axis / scale, centers[old] - axis / scale


def relocate(
    block: Block, centers: Array, budget: Budget, rng: np.random.Generator, progress: Progress
) -> Valley:
    k = len(centers)
    best = descend(block, centers, _PASSES)
    spent, step, failures, count = best.work, best.work, 0, max(1, k // 12)
    splitting, returns = block.d >= 16, 0
    lives = _GREEDY if block.d < 64 else 1.0  # small gains that may be had on overdraft
    while k > 1 and best.cost > 0 and failures + _RETURN * returns < budget.patience:
        if spent + step > budget.work + (_OVERDRAFT * step if lives > 0 else 0):
            break
        progress("Searching", min(100, int(100 * spent / budget.work)), 100)
        if not failures:
            losses = np.bincount(best.labels, (best.spares - best.costs) * block.weights, k)
        noise = rng.lognormal(0, math.log1p(failures) * (0.2 if failures < _GREEDY else 1), k)
        gone = _least_useful(block, best.centers, losses * noise, count)
        centers = best.centers.copy()
        if count == 1 and failures >= _GREEDY:
            costs = best.costs if failures % 2 else np.ones_like(best.costs)
            centers[gone] = costly_points(block, costs, 1, rng)
        elif splitting:
            _split(block, best, centers, gone, rng)
        else:
            centers[gone] = add_centers(block, best.costs.copy(), len(gone), _CANDIDATES + 12 // count, rng)
        trial = descend(block, centers, _PASSES)
        spent += trial.work
        # A row had only a few centers to choose from, so a second descent can go lower.
        if 1e-6 < trial.cost / best.cost - 1 < _CLOSE / k and k > 4 and spent < budget.work:
            trial = descend(block, trial.centers, 4 * _PASSES)
            spent += trial.work
        gain = 1 - trial.cost / best.cost
        if gain > _MISSED * count / k:
            lives = _GREEDY
        elif count == 1:
            lives -= 1
        elif losses.min() > _IDLE * np.median(losses):
            lives -= 0.5
        if gain > 1e-6:
            best, failures, returns = trial, 0, 0
        else:
            returns += failures >= _GREEDY and gain > (-1e-6 if can_transfer(block) else -0.01)
            failures, count, splitting = failures + 1, max(1, count // 2), not splitting
    return best._replace(work=spent)
