"""What sets each cluster apart."""

from typing import Any

import numpy as np

from .arrays import Array
from .slabs import slabs

_VALUES = 2**21  # so many are all used, since a sample would save little
_ROWS_A_CLUSTER = 2000  # sampled on average, which gives a mean to about 0.02 deviations
_LEAST_SAMPLED = _ROWS_A_CLUSTER // 10  # a cluster that would get fewer is taken whole
_SLAB_VALUES = 2**19


def standouts(X: Any, labels: Array, k: int, weights: Array | None = None) -> Array:
    """(k, d): how many standard deviations each cluster's mean lies above the mean of all rows.

    On large data they come from a sample, which holds the whole of each small cluster.
    """
    shares = _sample(labels, k, X.size)
    if weights is not None:
        shares *= weights / weights.max()
    origin = np.asarray(X[:1], np.float64)[0]
    sums = np.zeros((k, X.shape[1]))
    squares = np.zeros(X.shape[1])
    units = np.full(X.shape[1], np.finfo(float).tiny)  # the largest gaps so far, so that no square overflows
    for rows in slabs(len(X), X.shape[1], _SLAB_VALUES):
        kept = np.flatnonzero(shares[rows])
        if not len(kept):
            continue
        kept = kept[np.argsort(labels[rows][kept], kind="stable")]
        gaps = X[rows.start + kept] - origin
        own_shares = shares[rows][kept]
        new_units = np.maximum(units, np.maximum(gaps.max(axis=0), -gaps.min(axis=0)))
        sums *= units / new_units
        squares *= (units / new_units) ** 2
        units = new_units
        gaps /= units
        weighted = gaps * own_shares[:, None]
        clusters, starts = np.unique(labels[rows][kept], return_index=True)
        sums[clusters] += np.add.reduceat(weighted, starts)
        squares += np.einsum("ij,ij->j", weighted, gaps)
    sizes = np.bincount(labels, shares, k)[:, None]
    mean = sums.sum(axis=0) / sizes.sum()
    deviations = np.sqrt(np.maximum(squares / sizes.sum() - mean * mean, 0))
    scales = sizes * deviations
    return np.asarray(np.divide(sums - sizes * mean, scales, out=np.zeros_like(sums), where=scales > 0))


def _sample(labels: Array, k: int, values: int) -> Array:
    """The weight of each row, which is 0 if it is not drawn."""
    n = len(labels)
    step = min(values // _VALUES, n // (_ROWS_A_CLUSTER * k))
    if step <= 1:
        return np.ones(n)
    shares = np.zeros(n)
    shares[np.random.default_rng(0).integers(n, size=n // step)] = 1
    is_small = np.bincount(labels, minlength=k) < step * _LEAST_SAMPLED
    chance = -np.expm1(-1 / step)  # that a row is drawn
    shares[is_small[labels]] = chance
    return shares
