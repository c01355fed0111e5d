"""Metrics on a sphere. Between unit vectors, the straight line keeps the order of the angle."""

from typing import Any

import numpy as np

from ..arrays import Array, float_type, is_sparse, is_tensor, plain, to_host
from ..kernels.directions import normalize_rows
from ..threads import spread
from .metric import Metric

EARTH_RADIUS = 6371.0088  # the mean radius, in km


class _Spherical(Metric):
    is_flat = False

    def center(self, means: Array, old: Array) -> Array:
        lengths = np.sqrt(np.einsum("ij,ij->i", means, means))
        # A mean of equal rows stays on them; where rows cancel out, any direction is as good.
        lengths[np.abs(lengths - 1) < 2e-7] = 1
        lost = lengths < 1e-100
        means[lost], lengths[lost] = old[lost], 1
        means /= lengths[:, None]
        return means


class Cosine(_Spherical):
    """One minus the cosine, which is half the squared chord."""

    name = "cosine"

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        if is_tensor(X):
            from ..kernels.gpu.calls import normalize

            return normalize(X)
        values = X.data if is_sparse(X) else X
        starts = X.indptr.astype(np.intp) if is_sparse(X) else np.array([X.shape[1]])
        out, flat = np.empty(values.shape, float_type(X)), plain(values).reshape(-1)
        spread(
            lambda a, b: normalize_rows(flat, starts, a, b, out.reshape(-1)), X.shape[0], 4 * out.size, n_jobs
        )
        return type(X)((out, X.indices, X.indptr), X.shape) if is_sparse(X) else out

    def blank_rows(self, X: Any) -> Array | None:
        if is_sparse(X):
            blank = np.diff(X.indptr) == 0
        elif is_tensor(X):
            blank = to_host(X.any(dim=1) == 0)
        else:
            blank = X[:, 0] == 0
            blank[blank] = np.einsum("ij,ij->i", X, X)[blank] == 0 if blank.any() else False
        return blank if blank.any() else None

    def report(self, lengths: Array) -> Array:
        lengths *= lengths
        lengths /= 2
        return lengths

    def inertia(self, cost: float) -> float:
        return cost / 2


class Haversine(_Spherical):
    """Great-circle kilometers, between (latitude, longitude) in degrees."""

    name = "haversine"

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        if X.shape[1] != 2:
            raise ValueError(
                f"haversine takes two columns, latitude and longitude in degrees, not {X.shape[1]}."
            )
        out = np.empty((len(X), 3))

        def job(start: int, stop: int) -> None:
            latitude, longitude = X[start:stop].T.astype(np.float64, order="C")
            if (wrong := (np.abs(latitude) > 90) & np.isfinite(latitude)).any():
                raise ValueError(
                    f"The latitude at row {start + wrong.argmax()} is {latitude[wrong][0]:g}, "
                    "outside -90 to 90. "
                    "haversine takes latitude first, then longitude, in degrees."
                )
            with np.errstate(invalid="ignore"):
                longitude -= 360 * np.floor((longitude + 180) / 360)  # one spelling for each place
                ring = np.where(np.abs(latitude) == 90, 0, np.cos(np.radians(latitude)))
                out[start:stop, 0] = ring * np.cos(np.radians(longitude))
                out[start:stop, 1] = ring * np.sin(np.radians(longitude))
                out[start:stop, 2] = np.sin(np.radians(latitude))

        spread(job, len(X), 200 * len(X), n_jobs)
        return out

    def restore(self, centers: Array) -> Array:
        x, y, z = centers.T
        return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))

    def report(self, lengths: Array) -> Array:
        lengths /= 2
        np.arcsin(np.minimum(lengths, 1, out=lengths), out=lengths)
        lengths *= 2 * EARTH_RADIUS
        return lengths

    def inertia(self, cost: float) -> float:
        return cost * EARTH_RADIUS**2
