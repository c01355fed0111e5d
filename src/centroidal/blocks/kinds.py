"""Which kind of block holds a given array."""

from typing import Any

import numpy as np

from ..arrays import is_sparse
from .block import Block
from .dense import DenseBlock
from .sparse import SparseBlock


def block_type(X: Any) -> type[Block]:
    """`X` is a clean array, a canonical CSR matrix, or a tensor on a GPU."""
    if isinstance(X, np.ndarray):
        return DenseBlock
    if is_sparse(X):
        return SparseBlock
    from .gpu import GpuBlock  # imports PyTorch

    return GpuBlock
