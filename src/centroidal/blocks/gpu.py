"""A block of rows on a GPU."""

import numpy as np
import torch
from torch import Tensor

from ..arrays import Array, to_device, to_host
from ..kernels.gpu import codes
from .block import Block, Storage
from .dense import DenseBlock
from .frame import Frame, frame_of
from .sampling import evenly_spread

_MEDIAN_ROWS = 60  # fetched to find the shift from: with the extremes, as many as `frame_of` looks at


class GpuBlock(Block):
    """`X` is a contiguous tensor. The weights stay on the host."""

    storage = Storage.GPU
    X: Tensor

    def dense(self) -> Array:
        return to_host(self.X)

    def points(self, rows: Array) -> Array:
        return to_host(self.X[to_device(rows, self.X)].double())

    def differs(self, labels: Array, centers: Array) -> Array:
        own = to_device(labels, self.X)
        points = to_device(centers, self.X)
        parts = [(self.X[part].double() != points[own[part]]).any(dim=1) for part in codes.slabs(self.X)]
        return to_host(torch.cat(parts))

    def on_host(self, most_values: float = np.inf) -> Block:
        if self.n * self.d > most_values:
            return self
        return DenseBlock(self.dense(), self.weights, self.n_jobs, self.frame, self.offset, self.numbers)

    def _find_frame(self) -> Frame:
        few = evenly_spread(self.X, _MEDIAN_ROWS)
        extremes = torch.stack(self.X.aminmax(dim=0))
        return frame_of(to_host(torch.cat([few, extremes]).double()))

    def _store(self, points: Array) -> Tensor:
        return to_device(points, self.X)

    def _stack(self, arrays: list[Tensor]) -> Tensor:
        return torch.cat(arrays)
