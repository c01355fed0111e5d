"""What sets each cluster apart."""

import numpy as np

from .arrays import Array

_VALUES = 2**21
_ROWS_A_CLUSTER = 2000  # sampled on average, which gives a mean to about 0.02 deviations


def standouts(X: Array, labels: Array, k: int, weights: Array | None = None) -> Array:
    """(k, d): how many standard deviations each cluster's mean lies above the mean of all rows.

    On large data they come from a sample, which holds the whole of each small cluster.
    """
    if (step := min(X.size // _VALUES, len(X) // (_ROWS_A_CLUSTER * k))) > 1:
        is_small = np.bincount(labels, minlength=k) < step * _ROWS_A_CLUSTER // 10
        kept = is_small[labels] if is_small.any() else np.zeros(len(X), bool)
        kept[np.random.default_rng(0).integers(len(X), size=len(X) // step)] = True
        rows = np.flatnonzero(kept)
        shares = np.where(is_small[labels[rows]], -np.expm1(-1 / step), 1)
        X, labels, weights = (
            np.asarray(X[rows]),
            labels[rows],
            shares * (1 if weights is None else weights[rows]),
        )
    weights = np.ones(len(X)) if weights is None else weights / weights.max()
    sizes, out = np.bincount(labels, weights, k), np.zeros((k, X.shape[1]))
    for f, column in enumerate(X.T):
        gaps = column - np.float64(column[0])
        gaps /= np.abs(gaps).max() or 1
        gaps -= np.average(gaps, weights=weights)
        spread = np.sqrt(np.average(gaps * gaps, weights=weights))
        np.divide(
            np.bincount(labels, gaps * weights, k), sizes * spread, out=out[:, f], where=sizes * spread > 0
        )
    return out
