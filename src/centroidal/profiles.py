"""What sets each cluster apart."""

import numpy as np

from .arrays import Array


def standouts(X: Array, labels: Array, k: int, weights: Array | None = None) -> Array:
    """(k, d): how many standard deviations each cluster's mean lies above the mean of all rows."""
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
