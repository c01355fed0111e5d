"""A block of dense rows."""

import numpy as np

from ..arrays import Array, float_type
from ..slabs import slabs
from .block import Block, Storage
from .frame import Frame, frame_of


class DenseBlock(Block):
    """`X` is a C-ordered array of float64, float32, float16, uint8 or int8."""

    storage = Storage.DENSE
    X: Array

    def dense(self) -> Array:
        return self.X

    def points(self, rows: Array) -> Array:
        return self.X.take(rows, axis=0).astype(np.float64, copy=False)

    def differs(self, labels: Array, centers: Array) -> Array:
        differs = np.empty(self.n, bool)
        for part in slabs(self.n, self.d):
            differs[part] = (self.X[part] != centers[labels[part]]).any(axis=1)
        return differs

    def _find_frame(self) -> Frame:
        return frame_of(self.X, self.n_jobs)

    def _store(self, points: Array) -> Array:
        return points.astype(float_type(self.X))

    def _stack(self, arrays: list[Array]) -> Array:
        return np.concatenate(arrays)
