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


def ranked(X, centers, m, power=2):
    """Each row's m nearest centers: the nearest, then the nearest of the rest, and so on."""
    out = np.empty((len(X), m), int)
    for i, row in enumerate(X):
        left = list(range(len(centers)))
        for place in range(m):
            out[i, place] = left.pop(costs(row[None], centers[left], power).argmin())
    return out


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


EARTH_RADIUS = 6371.0088


def distances(metric, X, centers, weights):
    """The (rows, centers) table. A metric that learns, learns from `X`, in which a weight of w is w rows."""
    gaps = X[:, None] - centers
    covariance = np.cov(X.T, fweights=weights.astype(int))
    match metric:
        case "euclidean":
            return np.linalg.norm(gaps, axis=2)
        case "manhattan" | "function" | "precomputed":
            return np.abs(gaps).sum(axis=2)
        case "chebyshev":
            return np.abs(gaps).max(axis=2)
        case "seuclidean":
            return np.sqrt((gaps**2 / covariance.diagonal()).sum(axis=2))
        case "mahalanobis":
            return np.sqrt((gaps @ np.linalg.inv(covariance) * gaps).sum(axis=2))
        case "cosine":
            return 1 - X @ centers.T / np.linalg.norm(X, axis=1)[:, None] / np.linalg.norm(centers, axis=1)
    assert metric == "haversine"
    halves = np.sin(np.radians(gaps) / 2) ** 2
    rings = np.cos(np.radians(X[:, :1])) * np.cos(np.radians(centers[:, 0]))
    return 2 * EARTH_RADIUS * np.arcsin(np.sqrt(halves[..., 0] + rings * halves[..., 1]))


def cost_at(metric, distances):
    """What `KMeans` minimizes."""
    if metric == "haversine":
        return (2 * EARTH_RADIUS * np.sin(distances / (2 * EARTH_RADIUS))) ** 2
    return distances if metric in ("cosine", "manhattan") else distances**2
