"""Rows along a few principal axes: where a rough answer will do, the other directions mostly add time."""

import numpy as np

from ...assign.sketches import Sketcher
from ...blocks.block import Block
from ...blocks.dense import DenseBlock
from ...data.rows import MemoryRows
from ...metrics.table import EUCLIDEAN


def projected(block: Block, sketcher: Sketcher) -> MemoryRows:
    """Their coordinates in the sketcher's frame, with their weights."""
    count = min(len(sketcher.axes), block.d)
    points = np.ascontiguousarray(sketcher.sketch(block.X, n_jobs=block.n_jobs)[:, :count])
    return MemoryRows(DenseBlock(points, block.weights, n_jobs=block.n_jobs), EUCLIDEAN)
