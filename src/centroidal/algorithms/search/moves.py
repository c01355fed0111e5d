"""The moves of a relocation trial: which centers to take away, and how to split clusters with them."""

import numpy as np

from ...arrays import Array
from ...blocks.sampling import draw_among
from ...data.rows import MemoryRows
from .descent import LocalOptimum

_NEIGHBORS = 3  # a center and the nearest others, which take its rows and so must stay
_SPLIT_NOISE = 0.1  # on the clusters' costs, so that a failed split is not simply tried again
_AXIS_VALUES = 2**17  # of a cluster's rows, that its main axis is found from
_LEAST_AXIS_ROWS = 8
_POWER_ITERATIONS = 4  # a rough axis will do, since a descent follows


def least_useful(rows: MemoryRows, centers: Array, losses: Array, count: int) -> Array:
    """Up to `count` centers whose rows would lose least without them, and that do not rely on each other."""
    if count == 1:
        return np.array([losses.argmin()])
    neighbors = rows.like(centers).assigner.few_nearest(centers, 2)[:, :_NEIGHBORS].tolist()
    chosen: list[int] = []
    needed: set[int] = set()
    for j in losses.argsort().tolist():
        if j not in needed and len(chosen) < count:
            chosen.append(j)
            needed.update(neighbors[j])
    return np.array(chosen)


def split_costliest(
    rows: MemoryRows, optimum: LocalOptimum, centers: Array, gone: Array, rng: np.random.Generator
) -> None:
    """Use the `centers` that are `gone` to halve the costliest clusters along their main axes, in place.

    In many columns this beats a new center on a row, which is far from all other rows.
    """
    scale = rows.frame.scale
    costs = np.bincount(optimum.labels, optimum.costs * rows.block.weights, len(centers))
    costs[gone] = 0
    costliest = np.argsort(-costs * rng.lognormal(0, _SPLIT_NOISE, len(costs)))
    most_members = _LEAST_AXIS_ROWS + _AXIS_VALUES // rows.d
    for new, old in zip(gone, costliest, strict=False):
        members = draw_among(np.flatnonzero(optimum.labels == old), most_members, rng)
        gaps = (rows.block.points(members) - centers[old]) * scale
        if gaps.any():
            offset = _main_axis(gaps) / scale
            centers[new] = centers[old] + offset
            centers[old] -= offset


def _main_axis(gaps: Array) -> Array:
    """Along the direction in which rows spread most, and about as long as a row lies from their middle."""
    axis = gaps[np.abs(gaps).max(axis=1).argmax()]
    for _ in range(_POWER_ITERATIONS):  # with einsum, since BLAS would leave threads spinning
        along = np.einsum("ij,j->i", gaps, axis / np.abs(axis).max())
        axis = np.einsum("i,ij->j", along / np.abs(along).sum(), gaps)
    return np.asarray(axis)
