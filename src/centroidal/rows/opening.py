"""Which kind of block holds a given array."""

from typing import Any

import numpy as np

from ..arrays import Array, float_type, is_sparse, is_tensor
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


def open_counted(
    X: Any, weights: Array, metric: Metric, n_jobs: int | None, frame: Frame | None = None, offset: int = 0
) -> tuple[Block | None, float]:
    """Embed the user's rows, and leave out those that can change no center.

    Also gives the weight of the blank ones, which lie at distance 1 from every center.
    """
    X, blank_weight = metric.embed(X, n_jobs), 0.0
    if (blank := metric.blank_rows(X)) is not None:
        weights, blank_weight = np.where(blank, 0, weights), float((blank * weights).sum())
    if weights is UNWEIGHTED or weights.all():
        return open_block(X, weights, metric, n_jobs, frame, offset), blank_weight
    if not len(kept := np.flatnonzero(weights)):
        return None, blank_weight
    block = open_block(X[kept], weights[kept], metric, n_jobs, frame, offset)
    block.numbers = kept + offset
    return block, blank_weight


def measure_once(X: Any, n_jobs: int | None, metric: Metric, centers: Array) -> Array:
    """The (rows, centers) distances from the user's rows."""
    block = open_block(metric.embed(X, n_jobs), UNWEIGHTED, metric, n_jobs)
    distances: Array = block.distances(centers).astype(float_type(X), copy=False)
    if (blank := metric.blank_rows(block.X)) is not None:
        distances[blank] = 1
    return distances


def label_once(X: Any, n_jobs: int | None, metric: Metric, centers: Array) -> Array:
    """The labels of the user's rows."""
    X = metric.embed(X, n_jobs)
    if _kind(X, metric) is DenseBlock:
        labels = label_rows(X, centers, metric.form, n_jobs)
    else:
        labels = open_block(X, UNWEIGHTED, metric, n_jobs).labels(centers, False)
    if (blank := metric.blank_rows(X)) is not None:
        labels[blank] = 0
    return labels


def _kind(X: Any, metric: Metric) -> type[Block]:
    if is_tensor(X):
        from .device import DeviceBlock

        return DeviceBlock
    return PairwiseBlock if isinstance(metric, Pairwise) else SparseBlock if is_sparse(X) else DenseBlock
