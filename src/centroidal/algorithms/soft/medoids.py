"""Soft medoids: each center is the row of least membership-weighted distance, among a sample."""

import functools

import numpy as np

from ...arrays import LEAST_DIVISOR, Array
from ...assign.assigner import Quantity
from ...blocks.matrices import product
from ...data.rows import MemoryRows, Rows
from ...slabs import slabs
from ..lloyd import Run
from ..medoids.search import MedoidRun
from ..options import Limits
from ..search.plan import tapered_size
from ..sensitivity import sensitivity_sample
from .memberships import Responsibility, memberships, pulls

_SAMPLED_ROWS = 2000
_LEAST_ROWS_A_MEDOID = 2
_MOST_TABLED_ROWS = 5000  # whose whole table takes 200 MB; sharing out more would also hold up Ctrl-C


def soft_medoids(
    rows: Rows, centers: Array, responsibility: Responsibility, limits: Limits, rng: np.random.Generator
) -> MedoidRun:
    """Move each center to its best row, until the choice repeats."""
    k = len(centers)
    size = tapered_size(rows.n, max(_SAMPLED_ROWS, _LEAST_ROWS_A_MEDOID * k))
    sample = sensitivity_sample(rows, k, size, rng)
    pick = functools.partial(_pick_among_members, sample, responsibility)
    if sample.n <= _MOST_TABLED_ROWS:
        table = np.empty((sample.n, sample.n))
        sample.fill_table_of(table, np.arange(sample.n), Quantity.DISTANCE)
        pick = functools.partial(_pick_among_all, sample, responsibility, table)
    seen: set[bytes] = set()
    for n_iter in range(1, limits.max_iter + 1):
        limits.progress("Sweeping", n_iter, limits.max_iter)
        picks = pick(centers)
        moved = sample.block.points(picks)
        converged = np.array_equal(moved, centers)
        centers = moved
        if converged or picks.tobytes() in seen:
            break
        seen.add(picks.tobytes())
    return MedoidRun(sample.block.row_numbers(np.resize(picks, k)), Run(centers, n_iter, converged))


def _pick_among_all(rows: MemoryRows, responsibility: Responsibility, table: Array, centers: Array) -> Array:
    """Where two centers want one row, the rows are shared out at the least total cost."""
    from scipy.optimize import linear_sum_assignment

    costs = np.empty((len(centers), rows.n))
    for chosen, weights in pulls(rows, centers, responsibility):
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), LEAST_DIVISOR)
        costs[chosen] = product(table, weights.T, rows.block.n_jobs).T
    return np.asarray(linear_sum_assignment(costs)[1])


def _pick_among_members(rows: MemoryRows, responsibility: Responsibility, centers: Array) -> Array:
    """With no table: a center tries only the rows that it is nearest to. One with none takes the first."""
    labels = rows.assigner.labels(centers, False)
    totals = np.zeros(rows.n)  # for each row, were it its cluster's medoid
    for part in slabs(rows.n, max(rows.n, rows.d)):
        places = np.arange(part.start, part.stop)
        pulling = rows.subset(places, rows.block.row_weights(places))
        weights = memberships(pulling, centers, responsibility, responsibility.pull)
        weights *= pulling.block.weights[:, None]
        table = np.empty((len(places), rows.n))
        rows.fill_table_of(table, places, Quantity.DISTANCE)
        totals += np.einsum("ij,ij->j", table, weights[:, labels])
    order = np.lexsort((totals, labels))
    occupied, firsts = np.unique(labels[order], return_index=True)
    picks = np.zeros(len(centers), np.intp)
    picks[occupied] = order[firsts]
    return picks
