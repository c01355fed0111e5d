"""The rows of each of many clusters, in one array."""

import numpy as np

from ..arrays import Array
from ..kernels.sorting import sort_by_label


def sort_rows(labels: Array, k: int) -> tuple[Array, Array]:
    """The rows, cluster by cluster, and the k + 1 places between which the clusters lie."""
    starts = np.zeros(k + 2, np.intp)
    members = np.empty(len(labels), np.int32)
    sort_by_label(labels, starts, members)
    return members, starts[:-1]
