"""Every public class, method, metric and input type, beside the best peer for that job.

A door gives the job to time, for us or for the peer. What it does before that is not timed.
"""

import functools
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import centroidal

from . import data
from .harness import Result, isolated, timed

SIZES = {"tiny": "blobs-211x5x3", "middling": "blobs-20011x21x12", "large": "blobs-400009x13x33"}


def _kmeans(ours, k, **options):
    if ours:
        return centroidal.KMeans(k, random_state=0, **options)
    from sklearn.cluster import KMeans

    return KMeans(k, random_state=0)


def _as(kind, X):
    if kind in ("pandas", "polars"):
        names = [f"x{f}" for f in range(X.shape[1])]
        return __import__(kind).DataFrame(dict(zip(names, X.T, strict=True)))
    if kind == "sparse":
        from scipy.sparse import csr_array

        return csr_array(np.where(np.tile(X, 8) > np.linspace(1.5, 3, 8 * X.shape[1]), np.tile(X, 8), 0))
    return (
        X.tolist()
        if kind == "list"
        else np.asfortranarray(X)
        if kind == "fortran"
        else (X * 20 + 128).astype(kind)
    )


def _fit(kind, ours, X, k):
    rows = _as(kind, X)
    return lambda: _kmeans(ours, k).fit(rows)


def _weighted(ours, X, k):
    weights = np.random.default_rng(0).random(len(X))
    return lambda: _kmeans(ours, k).fit(X, sample_weight=weights)


def _method(name, kind, ours, X, k):
    rows = _as(kind, X)
    return functools.partial(getattr(_kmeans(ours, k).fit(rows[:2000]), name), rows)


def _fast(ours, X, k):
    from . import peers

    if ours:
        return lambda: _kmeans(ours, k, effort="fast").fit(X)
    return lambda: peers.fit("faiss", X, k)


def _metric(metric, ours, X, k):
    """The peer is scikit-learn, on rows that its user has mapped first."""
    X = X[:, :2] * 9 if metric == "haversine" else X
    if ours:
        return lambda: _kmeans(ours, k, metric=metric).fit(X)

    def mapped():
        if metric == "haversine":
            lat, lon = np.radians(X.T)
            return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        if metric == "cosine":
            return X / np.linalg.norm(X, axis=1, keepdims=True)
        return X @ np.linalg.cholesky(np.linalg.inv(np.cov(X.T))) if metric == "mahalanobis" else X

    return lambda: _kmeans(ours, k).fit(mapped())


def _fuzzy(predicting, ours, X, k):
    def fit(rows):
        if ours:
            return centroidal.SoftKMeans(k, responsibility="fuzzy", m=1.2, max_iter=30, random_state=0).fit(
                rows
            )
        from skfuzzy import cmeans

        return cmeans(rows.T, k, 1.2, 1e-4, 30 if len(rows) < 1e5 else 3, seed=0)[0]  # a tenth of ours

    if not predicting:
        return lambda: fit(X)
    if ours:
        return functools.partial(fit(X[:2000]).predict_proba, X)
    from skfuzzy import cmeans_predict

    return functools.partial(cmeans_predict, X.T, fit(X[:2000]), 1.2, 1e-4, 2)


def _gaussian(ours, X, k):
    if ours:
        return lambda: centroidal.SoftKMeans(k, random_state=0).fit(X)
    from sklearn.mixture import GaussianMixture

    return lambda: GaussianMixture(k, covariance_type="spherical", random_state=0).fit(X)


def _medoids(metric, ours, X, k):
    from scipy.spatial.distance import cdist

    X = X[: len(X) // 8 + 200 if len(X) < 1e5 else 9000]  # the peer needs the whole matrix
    rows = cdist(X, X) if metric == "precomputed" else X
    if ours:
        return lambda: centroidal.KMedoids(k, metric=metric, random_state=0).fit(rows)

    def job():
        from kmedoids import fasterpam
        from sklearn.metrics import pairwise_distances

        return fasterpam(
            rows if rows is not X else pairwise_distances(X, metric=metric, n_jobs=-1), k, random_state=0
        )

    return job


def _online(method, ours, X, k):
    rows = [dict(enumerate(row)) for row in X[:20_000].tolist()]

    def job():
        if ours:
            model = centroidal.OnlineKMeans(k, seed=0)
        else:
            from river.cluster import KMeans

            model = KMeans(k, seed=0)
        if ours and method == "learn_many":
            return model.learn_many(X[:20_000])
        return [model.learn_predict_one(row) for row in rows]

    return job


def _stream(method, ours, X, k):
    def job():
        if ours:
            model = centroidal.StreamKMeans(k, random_state=0)
        else:
            from sklearn.cluster import MiniBatchKMeans

            model = MiniBatchKMeans(k, random_state=0)
        for start in range(0, len(X), 1024):
            model.partial_fit(batch := X[start : start + 1024])
            if method == "each":
                model.predict(batch)
        return model.cluster_centers_

    return job


def _choose(ours, X, k):
    if ours:
        return lambda: centroidal.choose_k(X, range(2, 9), random_state=0)

    def job():
        from sklearn.metrics import silhouette_score

        size = min(len(X), 2500)
        return [silhouette_score(X, _kmeans(False, k).fit_predict(X), sample_size=size) for k in range(2, 9)]

    return job


def _recipe(ours, X, k):
    return lambda: centroidal.k_means(X, k, seed=0) if ours else _kmeans(False, k).set_params(n_init=3).fit(X)


def _saving(ours, X, k):
    import joblib

    model = _kmeans(ours, k).set_params(max_iter=1).fit(X)

    def job():
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "m")) if ours else joblib.dump(model, path := Path(folder, "m"))
            return centroidal.load(path) if ours else joblib.load(path)

    return job


partial = functools.partial
DOORS = {
    **{
        f"fit {kind}": partial(_fit, kind)
        for kind in ("f8", "f4", "u1", "i8", "fortran", "list", "pandas", "polars", "sparse")
    },
    "fit weighted": _weighted,
    "fit fast": _fast,
    **{
        f"predict {kind}": partial(_method, "predict", kind)
        for kind in ("f8", "f4", "i8", "list", "pandas", "polars", "sparse")
    },
    **{
        f"{name} {kind}": partial(_method, name, kind)
        for name in ("transform", "score")
        for kind in ("f8", "f4")
    },
    **{metric: partial(_metric, metric) for metric in ("cosine", "manhattan", "mahalanobis", "haversine")},
    "soft": _gaussian,
    "fuzzy": partial(_fuzzy, False),
    "predict_proba": partial(_fuzzy, True),
    **{
        f"medoids {metric}": partial(_medoids, metric)
        for metric in ("euclidean", "cityblock", "chebyshev", "precomputed")
    },
    **{f"online {method}": partial(_online, method) for method in ("learn_one", "learn_many")},
    **{f"stream, centers at {when}": partial(_stream, when) for when in ("end", "each")},
    "choose_k": _choose,
    "k_means": _recipe,
    "save and load": _saving,
}


def _warm(ours: bool, cells: list[tuple[str, str]]) -> list[float]:
    warnings.simplefilter("ignore")
    return [timed(DOORS[door](ours, *data.load(SIZES[size])), 0.15)[0] for door, size in cells]


def time_door(door: str, size: str) -> Result:
    return Result(*_warm(True, [(door, size)]))


def _cold(ours: bool, door: str) -> float:
    """Imports and the set-up count too."""
    warnings.simplefilter("ignore")
    rows, start = data.load(SIZES["middling"]), time.perf_counter()
    DOORS[door](ours, *rows)()
    return time.perf_counter() - start


def doors(names: list[str]) -> None:
    """Every way in, at three sizes and in a new process, from the worst ratio up. Takes doors' names."""
    chosen = [door for door in DOORS if not names or any(name in door for name in names)]
    cells = [(door, size) for door in chosen for size in SIZES]
    times = list(zip(*(isolated(_warm, ours, cells) for ours in (True, False)), strict=True))
    for door in chosen * (not names):
        cells.append((door, "new process"))
        times.append((isolated(_cold, True, door), isolated(_cold, False, door)))
    ratios = np.array([theirs / ours for ours, theirs in times])
    for i in ratios.argsort():
        print(f"{cells[i][0]:<26}{cells[i][1]:<13}{times[i][0]:>10.3g} s {ratios[i]:>8.2f}x")
    print(
        f"{len(cells)} cells: {(ratios >= 2).sum()} at 2x or more, "
        f"and {(ratios < 1).sum()} slower than the peer"
    )


SUITES = [doors]
