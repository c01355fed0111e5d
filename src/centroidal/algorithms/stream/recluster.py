"""Clustering a stream's points with the batch search, under the numbers of an earlier clustering."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...blocks.dense import DenseBlock
from ...data import steps
from ...data.rows import MemoryRows
from ...metrics.table import EUCLIDEAN
from ..finishing import finish_centers
from ..hard import hard_lloyd
from ..options import Limits, SearchOptions
from ..search.search import Search
from .condense import Weighted

_LOYALTY = 1.004  # the earlier centers, refitted, are kept unless a new search beats them by this
_FEW_POINTS_A_CENTER = 8  # up to which a fast search finds all that there is to find
_LIMITS = Limits(50, 1e-4)


class Clusters(NamedTuple):
    centers: Array
    weights: Array
    spread: float  # the root of the mean cost, with that inside the points: the cost itself could overflow


def recluster(points: Weighted, k: int, seed: int, earlier: Array | None, effort: str) -> Clusters:
    unit = points.weights.max()
    rows = MemoryRows(DenseBlock(points.points, points.weights / unit, n_jobs=None), EUCLIDEAN)
    if rows.n <= _FEW_POINTS_A_CENTER * k:
        effort = "fast"
    found = Search(rows, SearchOptions(k, effort, np.random.default_rng(seed)), _LIMITS).run()
    _, centers, tally = finish_centers(rows, found.centers, np.float64, by_size=True)
    if earlier is not None:
        refitted = finish_centers(rows, hard_lloyd(rows, earlier, _LIMITS).centers, np.float64, by_size=False)
        if refitted.tally.cost > _LOYALTY * tally.cost:
            centers = _numbered_after(rows, refitted.centers, centers)
        else:
            centers = refitted.centers
        tally = rows.reduce(steps.tally, centers)
    weight = float(tally.weights.sum())
    between = math.sqrt(tally.cost / weight) / rows.scale
    inside = points.lost / math.sqrt(weight) / math.sqrt(unit)
    return Clusters(centers, tally.weights * unit, math.hypot(between, inside))


def _numbered_after(rows: MemoryRows, earlier: Array, centers: Array) -> Array:
    """The centers, in the order in which the most weight keeps its number."""
    from scipy.optimize import linear_sum_assignment

    k = len(centers)
    pairs = rows.assigner.labels(earlier) * np.intp(k)
    pairs += rows.assigner.labels(centers)
    shared = np.bincount(pairs, rows.block.weights, k * k).reshape(k, k)
    _, order = linear_sum_assignment(shared, maximize=True)
    return centers[order]
