"""The Mahalanobis metric: Euclidean, after whitening."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ..arrays import Array, float_type
from .metric import Metric

_FLAT = 1e-12  # a direction with less than this share of the largest eigenvalue holds only rounding


def _slabs(X: Array) -> Iterator[slice]:
    step = max(256, 2**17 // X.shape[1])
    return (slice(start, start + step) for start in range(0, len(X), step))


def _axes(matrix: Array, flat: float) -> tuple[Array, Array, Array]:
    """A symmetric matrix as its diagonal's roots, and the unit-free rest's eigenvectors and roots."""
    sizes = np.sqrt(np.abs(matrix.diagonal()))
    sizes[sizes == 0] = 1
    values, vectors = np.linalg.eigh(matrix / sizes / sizes[:, None])
    if values[0] < -1e-8 * values[-1] or values[-1] < 0:
        raise ValueError("VI must be positive semidefinite, as the inverse of a covariance matrix is.")
    keep = values > flat * values[-1]
    return (
        (sizes, vectors[:, keep], np.sqrt(values[keep]))
        if keep.any()
        else (sizes, 0 * vectors[:, :1], np.ones(1))
    )


class Mahalanobis(Metric):
    name = "mahalanobis"

    def __init__(self, origin: Array, forward: Array, backward: Array) -> None:
        self.origin, self.forward, self.backward = origin, forward, backward

    @classmethod
    def from_inverse(cls, VI: Any, origin: Array) -> Self:
        VI, d = np.asarray(VI, np.float64), len(origin)
        if VI.shape != (d, d) or not np.isfinite(VI).all():
            raise ValueError(f"VI must be a finite matrix of shape {(d, d)}.")
        sizes, vectors, roots = _axes(VI / 2 + VI.T / 2, _FLAT)
        return cls(origin, sizes[:, None] * vectors * roots, (vectors / roots).T / sizes)

    @classmethod
    def from_rows(cls, X: Array, weights: Array, origin: Array) -> Self:
        """Whiten by the covariance, counting a row of weight w as w rows. Flat directions drop out."""
        weights, units = np.broadcast_to(weights, len(X)), np.full(X.shape[1], 1e-300)
        for part in _slabs(X):
            units = np.maximum(units, np.abs(X[part][weights[part] > 0] - origin).max(axis=0, initial=0))
        units = np.ldexp(1.0, np.frexp(units)[1])
        total, mean, products = weights.sum(), np.zeros(len(units)), np.zeros((len(units),) * 2)
        for part in _slabs(X):
            kept = weights[part] > 0
            gaps, shares = (X[part][kept] - origin) / units, weights[part][kept] / total
            mean += shares @ gaps
            products += gaps.T @ (gaps * shares[:, None])
        covariance = (products - np.outer(mean, mean)) * (total / (total - 1) if total >= 2 else 1)
        sizes, vectors, roots = _axes(covariance, _FLAT if X.dtype == np.float64 else 100 * _FLAT)
        sizes *= units
        return cls(origin, vectors / roots / sizes[:, None], (vectors * roots).T * sizes)

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        out = np.empty((len(X), self.forward.shape[1]), float_type(X))
        with np.errstate(all="ignore"):
            for part in _slabs(X):
                out[part] = (X[part] - self.origin) @ self.forward
        return out

    def restore(self, centers: Array) -> Array:
        return np.asarray(centers @ self.backward + self.origin)

    def state(self) -> dict[str, Array]:
        return {"origin": self.origin, "forward": self.forward, "backward": self.backward}
