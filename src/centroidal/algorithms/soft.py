"""Soft k-means: every row pulls on every center, by its membership."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..rows import soft
from ..rows.block import Block, Sweep
from ..rows.medians import Medians
from ..rows.rows import MemoryRows, Rows
from ..rows.soft import Rule
from .lloyd import Run, lloyd
from .stopping import Limits, probe_rows
from .summary import hold, summarize

_HELD = 2**22  # numbers in a table over the sample that medians are taken from
_MEDOID_ROWS = 2000  # the sample that medoids are taken from; all are used up to twice this
_MERGED = 0.05  # of the distance that it began with from its nearest neighbor


def auto_width(rows: Rows, centers: Array, power: int) -> float:
    """The width at which the rule's bell has the spread of a hard fit's clusters.

    In c columns, exp(-(d / width)^p) has a mean d^p of width^p c / p.
    """
    probe = probe_rows(rows, 2048)
    distances = np.sort(rows.metric.distance_of(probe.costs(centers, False), rows.frame.scale))
    typical = distances[: int(0.99 * len(distances))]  # far rows do not count
    if not typical[-1]:  # nearly every row is on its center
        gaps = _gaps(probe, centers)
        return float(gaps[(gaps > 0) & (gaps < np.inf)].min(initial=np.finfo(float).max)) / 16
    columns = max(1, np.count_nonzero((probe.X[0] != probe.X).any(axis=0)))
    return float(typical[-1] * (np.mean((typical / typical[-1]) ** power) * power / columns) ** (1 / power))


def _gaps(block: Block, centers: Array) -> Array:
    """The distance from each center to its nearest other."""
    points, gaps = block.like(centers), np.empty(len(centers))
    for part in np.array_split(np.arange(len(centers)), 1 + len(centers) ** 2 // _HELD):
        table = points.distances(centers[part])
        table[part, np.arange(len(part))] = np.inf
        gaps[part] = table.min(axis=0)
    return gaps


def have_merged(rows: Rows, start: Array, end: Array) -> bool:
    block = probe_rows(rows, 1)
    return len(end) > 1 and bool((_gaps(block, end) <= _MERGED * _gaps(block, start)).any())


def soft_centers(rows: Rows, centers: Array, rule: Rule, limits: Limits, rng: np.random.Generator) -> Run:
    """Lloyd's loop, with a soft sweep."""
    held = hold(rows, len(centers), 0, rng) if limits.hurry and not rows.metric.uses_median else rows
    if held is not rows:
        centers = soft_centers(held, centers, rule, limits, rng).centers
    sweep: Callable[[Array], Sweep] = lambda centers: rows.reduce(soft.soft_sweep, centers, rule)  # noqa: E731
    if rows.metric.uses_median:  # medians do not merge across blocks
        sample = summarize(
            rows, len(centers), max(4 * len(centers), _HELD // (2 * (len(centers) + rows.d))), rng
        )
        rows, sweep = MemoryRows(sample), _median_sweep(sample, rule)
    return lloyd(rows, centers, limits, sweep)


def _pulls(block: Block, centers: Array, rule: Rule) -> Array:
    return (soft.memberships(block, centers, rule, soft.pull(rule)) * block.weights[:, None]).T


def _median_sweep(block: Block, rule: Rule) -> Callable[[Array], Sweep]:
    medians, together = Medians(block.X, block.n_jobs), np.zeros(block.n, np.int32)

    def sweep(centers: Array) -> Sweep:
        parts = [
            medians.under(together, pull, 1) for pull in np.ascontiguousarray(_pulls(block, centers, rule))
        ]
        return Sweep(
            np.concatenate([p.centers for p in parts]), np.concatenate([p.weights for p in parts]), np.inf
        )

    return sweep


def soft_medoids(
    rows: Rows, centers: Array, rule: Rule, limits: Limits, rng: np.random.Generator
) -> tuple[Array, Run]:
    """Move each center to the row of least membership-weighted distance. Returns their numbers too.

    Where two centers want one row, the rows are shared out at the least total cost.
    """
    from scipy.optimize import linear_sum_assignment

    sample = summarize(rows, len(centers), max(_MEDOID_ROWS, 2 * len(centers)), rng)
    points = sample.points(np.arange(sample.n))
    table = sample.fill_table(points, 1, 0, sample.n, np.empty((sample.n, sample.n)))
    seen: set[bytes] = set()
    for n_iter in range(1, limits.max_iter + 1):
        limits.progress("Sweeping", n_iter, limits.max_iter)
        pulls = _pulls(sample, centers, rule)
        picks = linear_sum_assignment(
            (pulls / np.maximum(pulls.sum(axis=1, keepdims=True), 1e-300)) @ table.T
        )[1]
        settled, centers = np.array_equal(points[picks], centers), points[picks]
        if settled or picks.tobytes() in seen:
            break
        seen.add(picks.tobytes())
    return sample.row_numbers(np.resize(picks, len(centers))), Run(centers, n_iter, settled)
