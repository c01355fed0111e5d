"""Rows along a few principal axes: where a rough answer will do, the other directions mostly add time."""

import numpy as np

from ...arrays import Array
from ...assign.sketches import Sketcher
from ...blocks.block import UNWEIGHTED
from ...blocks.dense import DenseBlock
from ...data.rows import MemoryRows
from ...metrics.table import EUCLIDEAN


def projected(
    X: Array, sketcher: Sketcher, weights: Array = UNWEIGHTED, n_jobs: int | None = 1
) -> MemoryRows:
    """Their coordinates in the sketcher's frame, which must cover them."""
    count = min(len(sketcher.axes), X.shape[1])
    points = np.ascontiguousarray(sketcher.sketch(X, n_jobs=n_jobs)[:, :count])
    return MemoryRows(DenseBlock(points, weights, n_jobs), EUCLIDEAN)
