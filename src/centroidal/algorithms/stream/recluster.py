"""Clustering a stream's points with the batch search, under the numbers of an earlier clustering."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...data import steps
from ...data.input_rows import InputRows
from ...data.rows import MemoryRows
from ...data.source import MemorySource
from ...metrics.table import EUCLIDEAN
from ..finishing import Clustering, Numbering, finish_centers
from ..focus import cluster_in_focus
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


class _Found(NamedTuple):
    clustering: Clustering


def recluster(points: Weighted, k: int, seed: int, earlier: Array | None, effort: str) -> Clusters:
    unit = points.weights.max()
    source = MemorySource(points.points, points.weights / unit, n_jobs=None)
    if source.n <= _FEW_POINTS_A_CENTER * k:
        effort = "fast"

    def cluster(rows: InputRows) -> _Found:
        options = SearchOptions(k, effort, np.random.default_rng(seed))
        return _Found(_cluster(rows.in_memory(), options, earlier))

    rows, found = cluster_in_focus(InputRows(source, EUCLIDEAN).load(), cluster)
    centers, _, tally, _ = found.clustering
    weight = float(tally.weights.sum())
    between = math.sqrt(tally.cost / weight) / rows.scale
    inside = points.lost / math.sqrt(weight) / math.sqrt(unit)
    return Clusters(centers, tally.weights * unit, math.hypot(between, inside))


def _cluster(rows: MemoryRows, options: SearchOptions, earlier: Array | None) -> Clustering:
    """A saved stream holds no centers, but works them out again. So any change here can renumber it."""
    found = finish_centers(rows, Search(rows, options, _LIMITS).run().centers, np.float64, Numbering.BY_SIZE)
    if earlier is None:
        return found
    run = hard_lloyd(rows, rows.metric.embed_centers(earlier), _LIMITS)
    refitted = finish_centers(rows, run.centers, np.float64, Numbering.AS_FOUND)
    if refitted.tally.cost <= _LOYALTY * found.tally.cost:
        return refitted
    order = _numbering_after(rows, refitted.centers, found.centers)
    centers = found.centers[order]
    return Clustering(found.published[order], centers, rows.reduce(steps.tally, centers), refitted.form)


def _numbering_after(rows: MemoryRows, earlier: Array, centers: Array) -> Array:
    """The order of the centers in which the most weight keeps its number."""
    from scipy.optimize import linear_sum_assignment

    k = len(centers)
    pairs = rows.assigner.labels(earlier) * np.intp(k)
    pairs += rows.assigner.labels(centers)
    shared = np.bincount(pairs, rows.block.weights, k * k).reshape(k, k)
    _, order = linear_sum_assignment(shared, maximize=True)
    return np.asarray(order)
