"""Sweeps in which each cluster's rows choose among its neighboring centers alone.

They take the same time at any k, but leave a few rows in the wrong cluster. So only a search makes them.
"""

import numpy as np

from ...arrays import Array, plain
from ...assign.sketches import principal_sketcher
from ...blocks.block import Block
from ...blocks.members import sort_rows
from ...blocks.tiles import make_tile
from ...kernels.cpu import POINTS_AT_ONCE, SPAN, TILE_ROWS
from ...kernels.neighborhoods import Clusters, Findings, Neighbors, sweep_neighborhoods
from ...slabs import round_up
from ...threads import spread
from .partition import Partition
from .projection import projected

# Neighbors are found along the means' principal axes. The other directions mostly show a mean's own noise.
_COLUMNS_AN_AXIS = 6
_AXES = 16, 64  # the least and the most: more list hardly better neighbors

# After a sweep of all the rows, the next few take only those that came closest to moving.
_SWEEPS_A_WHOLE_ONE = 4
_LEAST_BORDER_SHARE = 0.25  # of the rows, so that those few sweeps take about as long as a whole one
_QUANTILE_VALUES = 2**14  # that the border's width is read from

# Of a mean's last move, added to it for the next sweep. A thin cluster's moves are mostly noise.
_MOST_MOMENTUM = 0.7
_ROWS_FOR_HALF_MOMENTUM = 16


class Neighborhoods:
    """Each cluster's neighbors, and the sweeps that they serve. Costs are in the rows' frame."""

    def __init__(self, partition: Partition, listed: int) -> None:
        self.partition = partition
        self.costs = np.zeros(partition.k)  # of each cluster, before the last sweep of all the rows
        self._listed = min(listed, partition.k)
        block = partition.rows.block
        least, most = _AXES
        width = round_up(min(max(block.d // _COLUMNS_AN_AXIS, least), most, block.d + 1), SPAN)
        self._sketcher = principal_sketcher(partition.means, block.frame, width, block.n_jobs)
        self.list_neighbors()

    def list_neighbors(self) -> None:
        """Set `neighbors` (k, listed) for the means as they are now. Each cluster is among its own."""
        points = projected(self.partition.means, self._sketcher, n_jobs=self.partition.rows.block.n_jobs)
        self.neighbors, _ = points.assigner.nearest(points.block.X.astype(np.float64), self._listed)

    def sweep(self, count: int) -> None:
        """So many times, or until no row moves."""
        partition = self.partition
        rows = partition.rows
        border_share = max(_LEAST_BORDER_SHARE, TILE_ROWS * partition.k / rows.n)  # less is no quicker
        rows_a_cluster = _effective_rows(rows.block) / partition.k
        momentum = _MOST_MOMENTUM * rows_a_cluster / (rows_a_cluster + _ROWS_FOR_HALF_MOMENTUM)
        margins = np.empty(rows.n, np.float32)
        border = None
        last_means = partition.means
        for done in range(count):
            centers = partition.means - last_means
            centers *= momentum
            centers += partition.means
            centers = rows.metric.center_rule.project(centers, partition.means)
            last_means = partition.means.copy()
            findings = Findings(partition.labels.copy(), margins, np.zeros(partition.k))
            if border_share >= 1 or done % _SWEEPS_A_WHOLE_ONE == 0:
                self._sweep_rows(partition.by_cluster, partition.starts, centers, findings)
                self.costs = findings.costs
                border = None
            else:
                border = _least(margins, border_share) if border is None else border
                order, starts = sort_rows(partition.labels[border], partition.k)
                self._sweep_rows(border[order], starts, centers, findings)
            del centers
            if not partition.relabel(findings.labels):
                return

    def settle(self) -> None:
        """One sweep with no momentum. It takes back the overshoot, which a stop rule would count as gain."""
        self.sweep(1)

    def _sweep_rows(self, members: Array, starts: Array, centers: Array, out: Findings) -> None:
        partition = self.partition
        block = partition.rows.block
        clusters = Clusters(members, starts, centers, partition.sizes, partition.weights, self.neighbors)
        occupied = np.flatnonzero(np.diff(starts))
        width = round_up(block.d, SPAN)
        shift_type = np.promote_types(centers.dtype, block.frame.padded_shift(block.X.dtype).dtype)

        def job(start: int, stop: int) -> None:
            tile = make_tile(np.zeros(width, shift_type), width + 1, np.float32, block.frame.scale)
            tile.values.fill(0)
            near = Neighbors(
                points=np.empty((self._listed, width), np.float32),
                squares=np.full(self._listed + POINTS_AT_ONCE, np.inf, np.float32),
                factors=np.ones(self._listed + POINTS_AT_ONCE, np.float32),
            )
            sweep_neighborhoods(
                plain(block.X), block.weights, clusters, occupied[start:stop], tile, near, out
            )

        tiles = len(occupied) + len(members) / TILE_ROWS
        spread(job, len(occupied), tiles * (self._listed + TILE_ROWS) * (width + SPAN), block.n_jobs)


def _effective_rows(block: Block) -> float:
    """The rows of equal weight whose mean is as steady as that of these (Kish 1965)."""
    if not block.is_weighted:
        return block.n
    shares = block.weights / block.weights.sum()
    return float(1 / np.einsum("i,i", shares, shares))


def _least(values: Array, share: float) -> Array:
    """The places of about that share of the values, the least."""
    some = values[:: 1 + len(values) // _QUANTILE_VALUES]
    return np.flatnonzero(values <= np.sort(some)[int(share * len(some))]).astype(np.int32)
