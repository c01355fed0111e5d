"""A start for many clusters: the rows are cut into groups, and each group is searched by itself."""

import heapq
from collections.abc import Callable

import numpy as np

from ...arrays import Array, group_rows
from ...data import steps
from ...data.rows import MemoryRows
from ...progress import Progress
from ...threads import spread

# The centers for some rows, of that number, by that generator.
type Searcher = Callable[[MemoryRows, int, np.random.Generator], Array]

_SEARCH_WORK = 2e8  # cycles assumed for a group, so that each is a task of its own


def top_down_labels(
    rows: MemoryRows, k: int, groups: int, search: Searcher, rng: np.random.Generator, progress: Progress
) -> Array:
    """Each row's cluster. There must be k rows or more."""
    group_centers = search(rows, groups, rng)
    tally = steps.tally(rows, group_centers)
    members = group_rows(steps.label(rows, group_centers), groups)
    rows.forget()
    shares = share_clusters(k, tally.costs, [len(part) for part in members])
    firsts = np.cumsum([0, *shares])
    seeds = rng.integers(2**63, size=groups)  # one for each group, so that threads cannot change a bit
    largest_first = np.argsort(shares, kind="stable")[::-1]
    labels = np.empty(rows.n, np.int32)

    def job(start: int, stop: int) -> None:
        for group in largest_first[start:stop]:
            labels[members[group]] = firsts[group]
            if shares[group] > 1:
                part = rows.apart(members[group])
                centers = search(part, shares[group], np.random.default_rng(seeds[group]))
                labels[members[group]] += steps.label(part, centers)

    progress("Seeding", 0, 1)
    spread(job, groups, groups * _SEARCH_WORK, rows.block.n_jobs)
    return labels


def share_clusters(k: int, costs: Array, sizes: list[int]) -> list[int]:
    """The clusters for each group: in proportion to its cost, but at least one and no more than its rows.

    It is Sainte-Laguë's method of sharing seats. An empty group gets none.
    """
    shares = [min(size, 1) for size in sizes]
    claims = [(-cost, group) for group, cost in enumerate(costs.tolist()) if sizes[group] > 1]
    heapq.heapify(claims)
    for _ in range(k - sum(shares)):
        _, group = heapq.heappop(claims)
        shares[group] += 1
        if shares[group] < sizes[group]:
            heapq.heappush(claims, (-float(costs[group]) / (2 * shares[group] - 1), group))
    return shares
