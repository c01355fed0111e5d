"""The rows of each cluster."""

import numpy as np

from ..arrays import Array
from ..kernels.sorting import sort_by_label


def sort_rows(labels: Array, k: int) -> tuple[Array, Array]:
    """The rows, cluster by cluster, and the k + 1 places between which the clusters lie."""
    starts = np.zeros(k + 2, np.intp)
    members = np.empty(len(labels), np.int32)
    sort_by_label(labels, starts, members)
    return members, starts[:-1]


def group_rows(labels: Array, k: int) -> list[Array]:
    """The rows of each cluster, in order."""
    members, starts = sort_rows(labels.astype(np.int32, copy=False), k)
    return np.split(members, starts[1:-1])
