"""Metrics on a sphere. Between unit vectors, the straight line keeps the order of the angle."""

import re
from typing import Any, Self

import numpy as np

from ..arrays import Array, float_type, is_sparse, is_tensor, plain, to_host
from ..blocks.values import RowError
from ..kernels.directions import normalize_rows
from ..kernels.distance_kinds import SQUARES
from ..threads import spread
from .metric import Entry, Metric, Training, refuse_params

EARTH_RADIUS = 6371.0088  # the mean radius, in km

# The words of a name such as "pickup_lon", "decimalLatitude" or "GPSLat2".
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LATITUDE = re.compile(r"lats?|.*latitud.*")
_LONGITUDE = re.compile(r"(lon|lng|long)s?|.*longitud.*")


class Cosine(Metric):
    """One minus the cosine, which is half the squared chord."""

    kind = SQUARES
    power = 2
    is_length = False

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        if is_tensor(X):
            from ..kernels.gpu.calls import normalize

            return normalize(X)
        if is_sparse(X):
            values = _normalized(X.data, X.indptr.astype(np.intp), X.shape[0], n_jobs)
            return type(X)((values, X.indices, X.indptr), X.shape)
        return _normalized(X, np.array([X.shape[1]]), len(X), n_jobs)

    def embed_centers(self, centers: Array) -> Array:
        points = np.array(centers, np.float64, order="C")
        return _normalized(points, np.array([points.shape[1]]), len(points), 1, out=points)

    def blank_rows(self, X: Any) -> Array | None:
        if is_sparse(X):
            blank = np.diff(X.indptr) == 0
        elif is_tensor(X):
            blank = to_host(X.any(dim=1) == 0)
        else:
            blank = X[:, 0] == 0  # this alone clears most data
            if blank.any():
                blank &= np.einsum("ij,ij->i", X, X) == 0
        return blank if blank.any() else None

    def report(self, lengths: Array) -> Array:
        lengths *= lengths
        lengths /= 2
        return lengths

    def inertia(self, cost: float) -> float:
        return cost / 2


def _normalized(values: Array, starts: Array, n: int, n_jobs: int | None, out: Array | None = None) -> Array:
    """`starts` is as `normalize_rows` takes it. `out` may be the values themselves."""
    if out is None:
        out = np.empty(values.shape, float_type(values))
    flat = plain(values).reshape(-1)

    def job(first: int, last: int) -> None:
        normalize_rows(flat, starts, first, last, out.reshape(-1))

    spread(job, n, 4 * out.size, n_jobs)
    return out


class Haversine(Metric):
    """Great-circle kilometers, between (latitude, longitude) in degrees.

    Where the columns' names put the longitude first, so do the rows and the centers.
    """

    kind = SQUARES
    power = 2
    is_length = False
    longitude_first = False

    def __init__(self, entry: Entry, longitude_first: bool = False) -> None:
        super().__init__(entry)
        self.longitude_first = longitude_first

    @classmethod
    def learn(cls, entry: Entry, params: dict[str, Any], training: Training) -> Self:
        refuse_params(entry, params)
        return cls(entry, bool(is_longitude_first(training.names)))

    def state(self) -> dict[str, Any]:
        return {"longitude_first": True} if self.longitude_first else {}

    @classmethod
    def from_state(cls, entry: Entry, state: dict[str, Any], d: int) -> Self:
        refuse_params(entry, state, but=("longitude_first",))
        return cls(entry, bool(state.get("longitude_first")))

    def _ordered(self, pairs: Array) -> Array:
        """From the user's order to (latitude, longitude), or back."""
        return pairs[:, ::-1] if self.longitude_first else pairs

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        if X.shape[1] != 2:
            raise ValueError(
                f"haversine takes two columns, latitude and longitude in degrees, not {X.shape[1]}."
            )
        out = np.empty((len(X), 3))

        def job(start: int, stop: int) -> None:
            latitude, longitude = self._ordered(X[start:stop]).T.astype(np.float64, order="C")
            _check_latitudes(latitude, start)
            with np.errstate(invalid="ignore"):
                longitude -= 360 * np.floor((longitude + 180) / 360)  # one spelling for each place
                ring = np.where(np.abs(latitude) == 90, 0, np.cos(np.radians(latitude)))
                out[start:stop, 0] = ring * np.cos(np.radians(longitude))
                out[start:stop, 1] = ring * np.sin(np.radians(longitude))
                out[start:stop, 2] = np.sin(np.radians(latitude))

        spread(job, len(X), 200 * len(X), n_jobs)
        return out

    def unembed(self, centers: Array) -> Array:
        x, y, z = centers.T
        latitude = np.arctan2(z, np.hypot(x, y))
        longitude = np.arctan2(y, x)
        return np.ascontiguousarray(self._ordered(np.degrees(np.column_stack([latitude, longitude]))))

    def report(self, lengths: Array) -> Array:
        lengths /= 2
        np.arcsin(np.minimum(lengths, 1, out=lengths), out=lengths)
        lengths *= 2 * EARTH_RADIUS
        return lengths

    def inertia(self, cost: float) -> float:
        return cost * EARTH_RADIUS**2


def is_longitude_first(names: Any) -> bool | None:
    """What the names of two columns say of their order, or None if they say nothing."""
    if names is None or len(names) != 2:
        return None
    first, second = ({word.lower() for word in _WORD.findall(str(name))} for name in names)
    first, second = first - second, second - first  # "long_beach_lat" is a latitude
    vote = _eastward(first) - _eastward(second)
    if vote:
        return vote > 0
    # Within a word, as in "startlng", a few letters prove nothing unless the other name agrees.
    first_text, second_text = " ".join(first), " ".join(second)
    is_first = bool(re.search("lon|lng", first_text)) and "lat" in second_text
    is_second = bool(re.search("lon|lng", second_text)) and "lat" in first_text
    return None if is_first == is_second else is_first


def _eastward(words: set[str]) -> int:
    """1 for a longitude, -1 for a latitude, and 0 for neither or both."""
    return any(map(_LONGITUDE.fullmatch, words)) - any(map(_LATITUDE.fullmatch, words))


def _check_latitudes(latitudes: Array, offset: int) -> None:
    wrong = (np.abs(latitudes) > 90) & np.isfinite(latitudes)
    if wrong.any():
        row = int(wrong.argmax())
        raise RowError(
            f"The latitude at row {{row}} is {latitudes[row]:g}, outside -90 to 90. "
            "haversine takes latitude first, then longitude, in degrees, "
            "unless the columns' names give the other order.",
            offset + row,
        )
