"""Plain NumPy versions of what the package computes. Nothing here imports it."""

import numpy as np


def costs(X, centers, power=2):
    """Each row's summed differences to each center, in float64 and in column order.

    Every row is rescaled by its own power of two, so only comparisons within a row mean anything.
    """
    gaps = np.abs(np.asarray(X, float)[:, None] - np.asarray(centers, float))
    nearest = np.maximum(gaps.max(axis=2).min(axis=1), 5e-324)
    totals = np.zeros(gaps.shape[:2])
    with np.errstate(over="ignore", under="ignore"):
        gaps = np.ldexp(gaps, -np.frexp(nearest)[1][:, None, None])
        for column in range(gaps.shape[2]):
            gap = gaps[:, :, column]
            totals += gap * gap if power == 2 else gap
    return totals


def labels(X, centers, power=2):
    parts = [costs(X[start : start + 256], centers, power) for start in range(0, len(X), 256)]
    return np.concatenate(parts).argmin(axis=1)


def inertia(X, centers, weights=1.0):
    X, centers = np.asarray(X, float), np.asarray(centers, float)
    return (((X - centers[labels(X, centers)]) ** 2).sum(axis=1) * weights).sum()


def lloyd(X, centers, iterations, weights=None, center=np.average):
    """For starts from which no cluster empties."""
    weights = np.ones(len(X)) if weights is None else weights
    for _ in range(iterations):
        own = labels(X, centers)
        centers = np.array(
            [center(X[own == j], axis=0, weights=weights[own == j]) for j in range(len(centers))]
        )
    return centers
