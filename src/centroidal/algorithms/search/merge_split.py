"""Relocation among many clusters: pairs that are cheap to merge give their centers to halve costly ones.

Groups are cut before their clusters are known, so a cluster that straddles two gets a center in each,
while a group may be short of one. No sweep could mend that, since the two places lie far apart.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...kernels.bisect import COLUMNS_AT_ONCE, empty_cells, halve_cells
from ...slabs import ceil_div, round_up, runs
from ...threads import spread
from .neighborhoods import Neighborhoods
from .partition import Partition

_TRIED_SHARE = 1 / 4  # of the clusters, the costliest, which are halved on trial
_PARTNERS = 4  # of a cluster's nearest neighbors, itself included, that it may merge with
_MOST_USUAL_SIZES = 4  # of rows, that a cluster is halved by
_HALVED_VALUES = 2**20  # the most that a thread copies at a time
# Sweeps win back much of what a merge loses, and add to what a split gains.
_LOSS_THAT_STAYS = 0.7


class _Splits(NamedTuple):
    clusters: Array
    gains: Array
    halves: list[Array]  # of each, the rows that would leave


def merge_and_split(neighborhoods: Neighborhoods) -> Array:
    """One round, after which the neighbors are listed afresh. No cluster takes part twice.

    Returns what each center's move has gained so far, which for many is less than nothing.
    """
    partition = neighborhoods.partition
    splits = _try_splits(partition, neighborhoods.costs)
    partners, losses = _cheapest_merges(partition, neighborhoods.neighbors)
    cheapest_first = iter(losses.argsort(kind="stable").tolist())
    is_used = np.zeros(partition.k, bool)
    merged_into = np.arange(partition.k, dtype=np.int32)
    moves: list[tuple[int, Array]] = []
    gains = []
    for place in np.argsort(-splits.gains, kind="stable").tolist():
        if is_used[splits.clusters[place]]:
            continue
        is_used[splits.clusters[place]] = True
        gone = next((j for j in cheapest_first if not is_used[j] and not is_used[partners[j]]), None)
        if gone is None or splits.gains[place] <= _LOSS_THAT_STAYS * losses[gone]:
            break
        is_used[gone] = is_used[partners[gone]] = True
        merged_into[gone] = partners[gone]
        gains.append(splits.gains[place] - losses[gone])
        moves.append((gone, splits.halves[place]))
    if moves:
        labels = merged_into[partition.labels]
        for gone, half in moves:
            labels[half] = gone
        partition.relabel(labels)
        neighborhoods.list_neighbors()
    return np.array(gains)


def _cheapest_merges(partition: Partition, neighbors: Array) -> tuple[Array, Array]:
    """Each cluster's best partner, and the cost that merging with it adds, which is Ward's."""
    rows = partition.rows
    weights = partition.weights
    clusters = np.arange(partition.k, dtype=np.int32)
    partners = clusters.copy()  # an empty cluster needs none
    losses = np.where(weights > 0, np.inf, 0)
    means = rows.like(partition.means)
    centers = partition.means.astype(np.float64, copy=False)
    for others in np.ascontiguousarray(neighbors[:, :_PARTNERS].T):
        share = np.divide(weights, weights + weights[others], out=np.zeros(partition.k), where=weights > 0)
        loss = means.assigner.costs_under(others, centers) * weights[others] * share
        is_cheaper = (loss < losses) & (others != clusters) & (weights[others] > 0)
        partners[is_cheaper] = others[is_cheaper]
        losses[is_cheaper] = loss[is_cheaper]
    return partners, losses


def _try_splits(partition: Partition, costs: Array) -> _Splits:
    block = partition.rows.block
    costliest = np.argsort(-costs, kind="stable")[: int(_TRIED_SHARE * partition.k) + 1]
    costliest = costliest[(costs[costliest] > 0) & (partition.sizes[costliest] > 1)]
    most_rows = ceil_div(min(_MOST_USUAL_SIZES * block.X.size // partition.k, _HALVED_VALUES), block.d) + 1
    at_once = ceil_div(_HALVED_VALUES, most_rows * block.d)

    def job(start: int, stop: int) -> list[_Splits]:
        return [_halve(partition, costliest[part], most_rows) for part in runs(start, stop, at_once)]

    if not len(costliest):
        return _Splits(costliest, np.empty(0), [])
    done = spread(job, len(costliest), 8 * _TRIED_SHARE * block.X.size, block.n_jobs)
    parts = [splits for task in done for splits in task]
    gains = np.concatenate([splits.gains for splits in parts])
    return _Splits(costliest, gains, [half for splits in parts for half in splits.halves])


def _halve(partition: Partition, clusters: Array, most_rows: int) -> _Splits:
    """Each cluster along its main axis. Only `most_rows` of it take part, and a sweep moves the rest."""
    block = partition.rows.block
    counts = np.minimum(partition.sizes[clusters], most_rows)
    members = partition.members(clusters, counts)
    ends = counts.cumsum()
    count = len(clusters)
    width = round_up(block.d, COLUMNS_AT_ONCE)
    X = np.zeros((len(members), width))
    X[:, : block.d] = block.X[members]
    cells = empty_cells(len(members), 2 * count, width)
    cells.spans[:count] = np.column_stack([ends - counts, ends])
    cells.means[:count, : block.d] = partition.means[clusters]
    cells.means[:count, block.d :] = 0
    cells.scales[:count] = block.frame.scale
    halve_cells(X, np.array(block.row_weights(members)), cells, np.arange(count), count, np.empty((4, width)))
    low_weights, high_weights = cells.weights.reshape(2, count)
    gaps = partition.rows.metric.between(cells.means[:count], cells.means[count:], block.frame.scale)
    weights = low_weights + high_weights
    gains = gaps * (low_weights / weights) * (high_weights / weights) * partition.weights[clusters]
    return _Splits(clusters, gains, [members[cells.order[start:stop]] for start, stop in cells.spans[count:]])
