"""A start for many clusters: the rows are cut into groups, and each group is searched by itself."""

import heapq
from collections.abc import Callable

import numpy as np

from ...arrays import Array
from ...assign.sketches import Sketcher, axes_sample, principal_sketcher
from ...blocks.frame import Frame
from ...blocks.members import group_rows
from ...blocks.sampling import evenly_spread, spread_rows
from ...data import steps
from ...data.rows import MemoryRows
from ...kernels.cpu import SPAN
from ...slabs import round_up, runs
from ...threads import count_threads, spread
from ..sensitivity import most_copied_rows
from .projection import projected

# The centers for some rows, of that number, by that generator.
type Searcher = Callable[[MemoryRows, int, np.random.Generator], Array]

_SEARCH_WORK = 2e8  # cycles assumed for a group, so that each is a task of its own
# Clusters are shared by the groups' weights and costs. More by cost gains a few parts in a thousand, but
# leaves their sizes less even, so that an index on them scans some 4% more rows.
_COST_EXPONENT = 0.25

# Wide groups are searched along a few axes. The sweeps that follow make up for the other directions.
_COLUMNS_AN_AXIS = 4
_WIDTHS = 32, 96  # of their sketches, the least and the most: with more, the cost comes out hardly lower
_LEAST_NARROWING = 2  # times fewer columns, to repay projecting the rows

# For the cohesion.
_PROBED_ROWS = 256  # which tell it to about 0.03
_COMPARED_VALUES = 2**22  # the most, in the rows that those are compared with
_NEAR_GROUPS = 3  # about as many as a cluster's neighbors lie in


def cohesion(rows: MemoryRows, group_centers: Array, k: int, rng: np.random.Generator) -> float:
    """The share of rows whose nearest other row, among about 2k, lies in one of their nearest groups.

    It is about 0.9 on images and embeddings. It is far less on noise in many columns, and among clusters that
    lie every which way: there, any groups would cut most clusters to pieces.
    """
    sample = rows.sample(min(2 * k, max(_PROBED_ROWS, _COMPARED_VALUES // rows.d)), rng)
    if sample.n <= len(group_centers):  # a few rows hold nearly all the weight
        return 1.0
    points = sample.block.points(np.arange(sample.n))
    probes = sample.like(evenly_spread(points, _PROBED_ROWS))
    nearest_rows, _ = probes.assigner.nearest(points, 2)  # the first is the probe itself
    nearest_groups, _ = probes.assigner.nearest(group_centers, _NEAR_GROUPS)
    their_groups = steps.label(sample.like(points[nearest_rows[:, 1]]), group_centers)
    return float((nearest_groups == their_groups[:, None]).any(axis=1).mean())


def top_down_labels(
    rows: MemoryRows, group_centers: Array, k: int, search: Searcher, rng: np.random.Generator
) -> Array:
    """Each row's cluster. There must be k rows or more."""
    groups = len(group_centers)
    tally = steps.tally(rows, group_centers)
    group_of = steps.label(rows, group_centers)
    members = group_rows(group_of, groups)
    axes = _axes_within(rows, group_of, group_centers)
    del group_of
    rows.forget()
    sizes = np.array([len(part) for part in members])
    masses = tally.costs**_COST_EXPONENT * tally.weights ** (1 - _COST_EXPONENT)
    shares = share_clusters(k, masses, sizes.tolist())
    firsts = np.cumsum([0, *shares])
    seeds = rng.integers(2**63, size=groups)  # one for each group, so that threads cannot change a bit
    largest_first = np.argsort(-sizes, kind="stable")
    room = most_copied_rows(rows)
    labels = np.empty(rows.n, np.int32)

    def job(start: int, stop: int) -> None:
        for group in largest_first[start:stop]:
            group_rng = np.random.default_rng(seeds[group])
            found = _label_group(rows, members[group], shares[group], room, axes, search, group_rng)
            labels[members[group]] = firsts[group] + found

    # Each thread holds a copy of its group.
    fitting = int(sizes[largest_first].cumsum().searchsorted(room, side="right"))
    spread(job, groups, groups * _SEARCH_WORK, min(count_threads(rows.block.n_jobs), max(1, fitting)))
    return labels


def _axes_within(rows: MemoryRows, groups: Array, group_centers: Array) -> Array | None:
    """The main directions in which rows differ from their groups' centers. None if the rows are narrow."""
    least, most = _WIDTHS
    width = round_up(min(max(rows.d // _COLUMNS_AN_AXIS, least), most), SPAN)
    if rows.d < _LEAST_NARROWING * width:
        return None
    picks = spread_rows(rows.n, axes_sample(width))
    gaps = rows.block.points(picks) - group_centers[groups[picks]]
    return principal_sketcher(gaps, Frame(np.zeros(rows.d), rows.frame.reach), width, rows.block.n_jobs).axes


def _label_group(
    rows: MemoryRows,
    members: Array,
    k: int,
    room: int,
    axes: Array | None,
    search: Searcher,
    rng: np.random.Generator,
) -> Array:
    """A group of more rows than there is `room` to copy is searched by so many, and labeled in parts."""
    if k <= 1:
        return np.zeros(len(members), np.int32)
    searched = rows.apart(members[spread_rows(len(members), max(room, k))])
    is_whole = searched.n == len(members)
    frame = searched.frame if is_whole else rows.frame  # which must cover every member

    def narrowed(part: MemoryRows) -> MemoryRows:
        return part if axes is None else projected(part.block.X, Sketcher(frame, axes), part.block.weights)

    searched = narrowed(searched)
    centers = search(searched, k, rng)
    if is_whole:
        return steps.label(searched, centers)
    del searched
    parts = runs(0, len(members), room)
    return np.concatenate([steps.label(narrowed(rows.apart(members[part])), centers) for part in parts])


def share_clusters(k: int, masses: Array, sizes: list[int]) -> list[int]:
    """The clusters for each group: in proportion to its mass, but at least one and no more than its rows.

    It is Sainte-Laguë's method of sharing seats. An empty group gets none.
    """
    shares = [min(size, 1) for size in sizes]
    claims = [(-mass, group) for group, mass in enumerate(masses.tolist()) if sizes[group] > 1]
    heapq.heapify(claims)
    for _ in range(k - sum(shares)):
        _, group = heapq.heappop(claims)
        shares[group] += 1
        if shares[group] < sizes[group]:
            heapq.heappush(claims, (-float(masses[group]) / (2 * shares[group] - 1), group))
    return shares
