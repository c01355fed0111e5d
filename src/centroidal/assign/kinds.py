"""The assigner for a metric that the kernels compute, by how the rows are stored."""

from ..blocks.block import Block, Storage
from .assigner import Assigner, Distance
from .dense import DenseAssigner
from .sparse import SparseAssigner


def kernel_assigner(block: Block, metric: Distance) -> Assigner:
    if block.storage is Storage.DENSE:
        return DenseAssigner(block, metric)
    if block.storage is Storage.SPARSE:
        return SparseAssigner(block, metric)
    from .gpu import GpuAssigner  # imports PyTorch and Triton

    return GpuAssigner(block, metric)
