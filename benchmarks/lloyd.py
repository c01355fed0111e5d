"""The same work for everyone: 20 iterations from one start, and labeling."""

import itertools

import numpy as np

from . import data, peers
from .harness import OURS, Result, installed, isolated, report, timed

PEERS = ["scikit-learn", "intelex", "faiss"]
MIDDLING = [
    "mssc/letter:26",
    "mssc/shuttle:30",
    "blobs-300000x8x40",
    "blobs-200000x24x100",
    "noise-100000x64x200",
]
TYPES = ["float32", "float64"]


def time_fit(contender: str, name: str, dtype: str, patience: float = 1.5) -> Result:
    X, k = data.load(name, dtype)
    init = data.start(X, k)
    peers.fit(
        contender, X[:: max(1, X.shape[0] // (20 * k))], k, init=init, iterations=2
    )  # imports stay out of the memory
    seconds, megabytes, fitted = timed(lambda: peers.fit(contender, X, k, init=init), patience)
    return Result(seconds, data.cost(X, *fitted), megabytes)


def time_predict(contender: str, name: str, dtype: str, rows: int | None = None) -> Result:
    X, k = data.load(name, dtype)
    distinct = np.unique(data.start(X, min(len(X), 20 * k)), axis=0)
    centers, X = data.start(distinct, k), X[:rows]
    predict = peers.predictor(contender, X, centers)
    seconds, megabytes, labels = timed(lambda: predict(X))
    return Result(seconds, data.cost(X, centers, labels), megabytes)


def _compare(job, names, targets) -> None:
    for name, dtype in itertools.product(map(data.resolve, names), TYPES):
        sparse = name.startswith("news")
        contenders = [OURS, *filter(installed, PEERS[:1] if sparse else PEERS)]
        results = {c: isolated(job, c, name, dtype) for c in contenders}
        report(f"{name} {dtype}", results, targets(name))


def _by_width(name: str, narrow: float, middling: float, wide: float) -> float:
    d = data.load(name, "float32")[0].shape[1]
    return narrow if d < 8 else middling if d <= 64 else wide


def lloyd(names: list[str]) -> None:
    """A whole fit from a given start: 20 iterations, tol=0."""
    special = {"fashion10": 2.5, "news20": 2, "news200": 2}
    _compare(
        time_fit, names or data.SIX + MIDDLING, lambda name: special.get(name) or _by_width(name, 15, 6, 6)
    )


def superkmeans(names: list[str]) -> None:
    """The same rows and iterations as SuperKMeans, in float32."""
    for name in map(data.resolve, names or data.SIX[3:]):
        report(name, {c: isolated(time_fit, c, name, "float32") for c in (OURS, "superkmeans")}, 2)


def predict(names: list[str]) -> None:
    """Labeling all the rows."""
    _compare(time_predict, names or data.SIX, lambda name: _by_width(name, 10, 4, 1.3))


def time_iris(contender: str) -> Result:
    from sklearn.datasets import load_iris

    X = load_iris().data
    seconds, _, fitted = timed(lambda: peers.fit(contender, X, 3, init=X[[0, 50, 100]]))
    return Result(seconds, data.cost(X, *fitted))


def small(_: list[str]) -> None:
    """The overhead of a call: Lloyd on iris, and labeling one row."""
    pair = OURS, "scikit-learn"
    report("iris", {c: isolated(time_iris, c) for c in pair}, 3)
    report("one row", {c: isolated(time_predict, c, "blobs-1000x16x8", "float64", 1) for c in pair}, 3)


def _cells(contender: str, cells: list[tuple[str, str]]) -> list[float]:
    return [time_fit(contender, name, dtype, 0.1).seconds for name, dtype in cells]


def grid(names: list[str]) -> None:
    """Lloyd beside scikit-learn over a grid of shapes, in search of a cliff."""
    shapes = itertools.product(
        [1000, 17_001, 250_003, 2_000_000], [1, 3, 13, 65, 300, 1536], [2, 9, 70, 513, 4096]
    )
    shapes = [(n, d, k) for n, d, k in shapes if 2 * k <= n and n * (d + 16) * (k + 24) < 6e9]
    names = names or [f"{('blobs', 'noise')[i % 3 == 2]}-{n}x{d}x{k}" for i, (n, d, k) in enumerate(shapes)]
    cells = list(zip(names, itertools.cycle(TYPES)))
    ours, theirs = (np.array(isolated(_cells, c, cells)) for c in (OURS, "scikit-learn"))
    ratios = theirs / ours
    for i in ratios.argsort()[:12]:
        print(f"{' '.join(cells[i]):<36}{ours[i]:>10.4g} s {ratios[i]:>7.2f}x")
    print(
        f"{len(cells)} cells: worst {ratios.min():.2f}x (target 1x), median {np.median(ratios):.1f}x,",
        end=" ",
    )
    print(f"{(ratios >= 2).mean():.0%} at 2x or more (target 90%)")


def scaling(names: list[str]) -> None:
    """Our own time and memory at ten times the rows."""
    for name in names or ["blobs-2000000x3x64", "blobs-200000x35x50", "blobs-50000x384x256"]:
        one, ten = (
            isolated(time_fit, OURS, name.replace("x", zero + "x", 1), "float32") for zero in ("", "0")
        )
        print(f"{name}: {one.seconds:.3g} s and {one.megabytes:.0f} MB;", end=" ")
        print(f"at ten times the rows, {ten.seconds:.3g} s and {ten.megabytes:.0f} MB")


SUITES = [lloyd, predict, small, superkmeans, grid, scaling]
