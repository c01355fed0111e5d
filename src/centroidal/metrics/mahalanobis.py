"""The Mahalanobis metric: Euclidean, after whitening."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays import LEAST_DIVISOR, Array, float_type
from ..blocks.sampling import evenly_spaced
from ..kernels.distance_kinds import SQUARES
from ..slabs import runs
from .metric import Entry, Metric, Training, refuse_params

# A direction with less than this share of the largest eigenvalue holds only rounding.
_FLAT = 1e-12
_FLAT_IN_FLOAT32 = 100 * _FLAT
_ROUNDED_BELOW_ZERO = -1e-8  # of the largest eigenvalue: one more negative is no accident
_ORIGIN_ROWS = 1024  # whose median is the origin
_SLAB_VALUES = 2**17  # which stay in the cache
_LEAST_SLAB_ROWS = 256  # so that a product with a large matrix runs at full speed


class _Whitening(NamedTuple):
    forward: Array  # (d, rank)
    backward: Array  # (rank, d)


class Mahalanobis(Metric):
    kind = SQUARES
    power = 2

    def __init__(self, entry: Entry, origin: Array, forward: Array, backward: Array) -> None:
        super().__init__(entry)
        self.origin = origin
        self.forward = forward
        self.backward = backward

    @classmethod
    def learn(cls, entry: Entry, params: dict[str, Any], training: Training) -> Self:
        refuse_params(entry, params, but=("VI",))
        X, weights = training.glimpse()
        counted = X if weights is None or weights.all() else X[weights > 0]
        origin = np.median(evenly_spaced(counted, _ORIGIN_ROWS).astype(np.float64), axis=0)
        if params.get("VI") is not None:
            return cls(entry, origin, *_from_inverse(params["VI"], training.d))
        if weights is None:
            raise ValueError('Without rows to learn it from, mahalanobis needs metric_params={"VI": ...}.')
        return cls(entry, origin, *_from_rows(X, np.broadcast_to(weights, len(X)), origin))

    def state(self) -> dict[str, Array]:
        return {"origin": self.origin, "forward": self.forward, "backward": self.backward}

    @classmethod
    def from_state(cls, entry: Entry, state: dict[str, Any], d: int) -> Self:
        metric = cls(entry, **state)
        rank = len(metric.backward)
        shapes = metric.origin.shape, metric.forward.shape, metric.backward.shape
        if not rank or shapes != ((d,), (d, rank), (rank, d)):
            raise ValueError("its whitening is wrong")
        return metric

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        out: Array = np.empty((len(X), self.forward.shape[1]), float_type(X))
        with np.errstate(all="ignore"):
            for part in _slabs(X):
                out[part] = (X[part] - self.origin) @ self.forward
        return out

    def unembed(self, centers: Array) -> Array:
        return np.asarray(centers @ self.backward + self.origin)


def _slabs(X: Array) -> Iterator[slice]:
    return runs(0, len(X), max(_LEAST_SLAB_ROWS, _SLAB_VALUES // X.shape[1]))


def _axes(matrix: Array, flat: float) -> tuple[Array, Array, Array]:
    """A symmetric matrix as its diagonal's roots, and the unit-free rest's eigenvectors and roots."""
    sizes = np.sqrt(np.abs(matrix.diagonal()))
    sizes[sizes == 0] = 1
    values, vectors = np.linalg.eigh(matrix / sizes / sizes[:, None])
    if values[0] < _ROUNDED_BELOW_ZERO * values[-1] or values[-1] < 0:
        raise ValueError("VI must be positive semidefinite, as the inverse of a covariance matrix is.")
    keep = values > flat * values[-1]
    if not keep.any():  # one direction, in which every distance is 0
        return sizes, 0 * vectors[:, :1], np.ones(1)
    return sizes, vectors[:, keep], np.sqrt(values[keep])


def _from_inverse(VI: Any, d: int) -> _Whitening:
    VI = np.asarray(VI, np.float64)
    if VI.shape != (d, d) or not np.isfinite(VI).all():
        raise ValueError(f"VI must be a finite matrix of shape {(d, d)}.")
    sizes, vectors, roots = _axes(VI / 2 + VI.T / 2, _FLAT)
    return _Whitening(sizes[:, None] * vectors * roots, (vectors / roots).T / sizes)


def _from_rows(X: Array, weights: Array, origin: Array) -> _Whitening:
    """Whiten by the covariance, counting a row of weight w as w rows. Flat directions drop out."""
    units = _column_units(X, weights, origin)
    total = weights.sum()
    mean = np.zeros(len(units))
    products = np.zeros((len(units), len(units)))
    for part in _slabs(X):
        kept = weights[part] > 0
        gaps = (X[part][kept] - origin) / units
        shares = weights[part][kept] / total
        mean += shares @ gaps
        products += gaps.T @ (gaps * shares[:, None])
    bessel = total / (total - 1) if total >= 2 else 1
    covariance = (products - np.outer(mean, mean)) * bessel
    sizes, vectors, roots = _axes(covariance, _FLAT if X.dtype == np.float64 else _FLAT_IN_FLOAT32)
    sizes *= units
    return _Whitening(vectors / roots / sizes[:, None], (vectors * roots).T * sizes)


def _column_units(X: Array, weights: Array, origin: Array) -> Array:
    """For each column, a power of two above its values, in which no product overflows."""
    reach = np.full(X.shape[1], LEAST_DIVISOR)
    for part in _slabs(X):
        gaps = np.abs(X[part][weights[part] > 0] - origin)
        reach = np.maximum(reach, gaps.max(axis=0, initial=0))
    return np.ldexp(1.0, np.frexp(reach)[1])
