"""Soft fits, other metrics, and a user's own distance."""

import functools
import math
import time

import numpy as np

from . import data
from .harness import OURS, Result, isolated, report, timed


def _fuzzy(contender: str, name: str) -> Result:
    from scipy.spatial.distance import cdist

    if name == "pixels":
        from sklearn.datasets import load_sample_image

        X, k = load_sample_image("china.jpg").reshape(-1, 3).astype(float), 16
    else:
        X, k = data.load(name)
    init = data.start(X, k) + 0.5
    if contender == OURS:
        from centroidal import SoftKMeans

        model = SoftKMeans(k, responsibility="fuzzy", init=init, max_iter=20, tol=0)
        seconds, megabytes, centers = timed(lambda: model.fit(X).cluster_centers_)
    else:
        from skfuzzy import cmeans

        first = cdist(init, X) ** -2
        first /= first.sum(axis=0)
        seconds, megabytes, centers = timed(lambda: cmeans(X.T, k, 2.0, 0, 20, init=first)[0])
    return Result(seconds, (1 / (cdist(X, centers) ** -2).sum(axis=1)).sum(), megabytes)


def soft(names: list[str]) -> None:
    """20 iterations of fuzzy c-means from one start, beside scikit-fuzzy."""
    for name in names or ["pixels", "mssc/letter:26"]:
        report(name, {c: isolated(_fuzzy, c, name) for c in (OURS, "skfuzzy")}, 25)


def _iteration(name: str, metric: str) -> float:
    from centroidal import KMeans

    X, k = data.load(name, "float32")
    model = KMeans(k, metric=metric, init=data.start(X, k), max_iter=20, tol=0)
    return timed(lambda: model.fit(X))[0] / model.n_iter_


def metrics(names: list[str]) -> None:
    """A fit's time for each iteration, relative to the Euclidean."""
    print("targets: cosine at most 1.3, manhattan at most 4")
    for name in names or ["mssc/letter:26", "blobs-100000x16x8", "blobs-300000x8x40", "blobs-100000x64x200"]:
        base, *others = (
            isolated(_iteration, name, metric) for metric in ("euclidean", "cosine", "manhattan")
        )
        print(
            f"{name:<24}euclidean {base * 1e3:.2f} ms, cosine {others[0] / base:.2f}, "
            f"manhattan {others[1] / base:.2f}"
        )


def numpy_style(x, y):
    return np.abs(x - y).sum()


def scalar_loop(x, y):
    total = 0.0
    for f in range(len(x)):
        total += (x[f] - y[f]) ** 2
    return math.sqrt(total)


def _custom(distance, compiled: bool) -> Result:
    """Pair by pair, a fiftieth of the rows is timed and the time multiplied."""
    from centroidal import KMeans

    X, k = data.load("noise-100000x16x8")
    fit = lambda X, metric: KMeans(k, metric=metric, init=X[:k], max_iter=20, tol=0).fit(X)  # noqa: E731
    fit(X[:100], distance)
    start = time.perf_counter()
    model = fit(X, distance) if compiled else fit(X[::50], functools.partial(distance))
    return Result((time.perf_counter() - start) * (1 if compiled else 50) * 21 / (model.n_iter_ + 1))


def function(_: list[str]) -> None:
    """A user's distance, compiling included, beside calling it pair by pair."""
    for distance, target in (numpy_style, 10), (scalar_loop, 50):
        report(
            distance.__name__,
            {c: isolated(_custom, distance, c == OURS) for c in (OURS, "pair by pair")},
            target,
        )


SUITES = [soft, metrics, function]
