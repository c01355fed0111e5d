"""Which kind of block holds a given array."""

from typing import Any

from ..arrays import Array, is_sparse
from ..metrics.metric import Metric
from ..metrics.pairwise import Pairwise
from .block import UNWEIGHTED, Block
from .dense import DenseBlock, label_rows
from .frame import Frame
from .pairwise import PairwiseBlock
from .sparse import SparseBlock


def open_block(
    X: Any, weights: Array, metric: Metric, n_jobs: int | None, frame: Frame | None = None, offset: int = 0
) -> Block:
    """`X` is already embedded. Without a frame it is measured, which checks its values."""
    return _kind(X, metric)(X, weights, metric, n_jobs, frame, offset)


def label_once(X: Any, centers: Array, metric: Metric, n_jobs: int | None) -> Array:
    if _kind(X, metric) is DenseBlock:
        labels = label_rows(X, centers, metric.form, n_jobs)
    else:
        labels = open_block(X, UNWEIGHTED, metric, n_jobs).labels(centers, False)
    if (blank := metric.blank_rows(X)) is not None:
        labels[blank] = 0
    return labels


def _kind(X: Any, metric: Metric) -> type[Block]:
    return PairwiseBlock if isinstance(metric, Pairwise) else SparseBlock if is_sparse(X) else DenseBlock
