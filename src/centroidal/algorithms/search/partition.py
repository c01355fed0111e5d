"""Rows in many clusters, whose means follow the labels."""

import numpy as np

from ...arrays import Array, plain
from ...blocks.members import sort_rows
from ...data.rows import MemoryRows
from ...kernels.cpu import SPAN
from ...kernels.neighborhoods import Pulls, pull_means
from ...slabs import round_up
from ...threads import spread


class Partition:
    """An empty cluster's mean is that of the heaviest."""

    def __init__(self, rows: MemoryRows, labels: Array, k: int) -> None:
        self.rows = rows
        self.k = k
        self.means: Array = np.empty((k, rows.d), rows.center_type)
        self._take_labels(labels)
        self.average()

    def average(self, is_chosen: Array | None = None) -> None:
        """Find the means of all the clusters afresh, or of some. Equal rows are then their own mean."""
        block = self.rows.block
        sizes = self.sizes.copy()
        members = self.by_cluster
        if is_chosen is not None:
            sizes[~is_chosen] = 0
            members = self.members(np.flatnonzero(is_chosen), sizes[is_chosen])
        starts = np.concatenate([[0], sizes.cumsum()])
        self.means[sizes > 0] = block.X[members[starts[:-1][sizes > 0]]]
        self._pull(Pulls(members, starts, block.row_weights(members) / self.weights.repeat(sizes)))
        self.means[self.weights == 0] = self.means[self.weights.argmax()]

    def relabel(self, labels: Array) -> int:
        """Take over these labels, and bring all else up to date. Returns the rows that moved."""
        moved = np.flatnonzero(labels != self.labels).astype(np.int32)
        weights = self.rows.block.row_weights(moved)
        clusters = np.concatenate([labels[moved], self.labels[moved]])
        signed_weights = np.concatenate([weights, -weights])
        self._take_labels(labels)
        # With more weight coming and going than it holds, a mean would lose digits to cancellation.
        is_churned = np.bincount(clusters, np.abs(signed_weights), self.k) > self.weights
        order, starts = sort_rows(clusters, self.k)
        shares = signed_weights / np.where(is_churned, np.inf, self.weights)[clusters]
        self._pull(Pulls(np.tile(moved, 2)[order], starts, shares[order]))
        self.average(is_churned)
        return len(moved)

    def _take_labels(self, labels: Array) -> None:
        block = self.rows.block
        self.labels = labels
        self.by_cluster, self.starts = sort_rows(labels, self.k)
        self.sizes = np.diff(self.starts)  # in rows
        if block.is_weighted:
            self.weights = np.bincount(labels, block.weights, self.k)
        else:
            self.weights = self.sizes * block.weights

    def _pull(self, pulls: Pulls) -> None:
        block = self.rows.block

        def job(first: int, last: int) -> None:
            pull_means(plain(block.X), pulls, first, last, np.zeros((3, round_up(block.d, SPAN))), self.means)

        spread(job, self.k, len(pulls.rows) * (block.d + 50), block.n_jobs)

    def members(self, clusters: Array, counts: Array) -> Array:
        """So many rows of each of some clusters, evenly spread, one cluster after another."""
        ranks = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        places = ranks * self.sizes[clusters].repeat(counts) // counts.repeat(counts)
        return np.asarray(self.by_cluster[self.starts[clusters].repeat(counts) + places])
