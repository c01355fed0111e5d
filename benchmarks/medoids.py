"""KMedoids beside FasterPAM and OneBatchPAM."""

import time

import numpy as np

from . import data
from .harness import OURS, Result, isolated, report, timed

# name: (workload, rows, metric)
FEATURES = {
    "fashion": ("fashion10", 10_000, "euclidean"),
    "letter": ("mssc/letter:100", 20_000, "manhattan"),
    "pendigits": ("mssc/pendigits:20", 10_992, "euclidean"),
    "cities": ("cities", 15_000, "euclidean"),
}


def _medoids(contender: str, X, k: int, metric: str, seed: int = 0):
    if contender.startswith(OURS):
        from centroidal import KMedoids

        effort = contender.partition(" ")[2] or "normal"
        return KMedoids(k, metric=metric, effort=effort, random_state=seed).fit(X).medoid_indices_
    if contender == "onebatch":
        from onebatch import OneBatchPAM

        return OneBatchPAM(k, metric, n_jobs=-1, random_state=seed).fit(X).medoid_indices_
    from kmedoids import fasterpam
    from sklearn.metrics import pairwise_distances

    if metric != "precomputed":
        return fasterpam(pairwise_distances(X, metric=metric), k, random_state=seed).medoids
    return min((fasterpam(X, k, random_state=10 * seed + i) for i in range(10)), key=lambda r: r.loss).medoids


def _p_median(contender: str):
    from scipy.sparse.csgraph import shortest_path

    rows = []
    for number in [1, *range(1, 41)]:  # the first only loads code
        problem = np.load(data.need(f"pmed/pmed{number}.npz"))
        (i, j, length), graph = problem["edges"].T, np.zeros((problem["n"],) * 2)
        graph[i, j] = length
        table = shortest_path(graph, directed=False)
        for seed in range(1 if "best" in contender else 3):
            start = time.perf_counter()
            chosen = _medoids(contender, table, int(problem["p"]), "precomputed", seed)
            rows.append((time.perf_counter() - start, table[:, chosen].min(1).sum() / problem["optimum"] - 1))
    return np.array(rows[len(rows) // 41 :]).T


def pmedian(contenders: list[str]) -> None:
    """The 40 OR-Library problems, beside the best of ten FasterPAM starts."""
    print("targets: 34 optimal, a mean gap under 0.03% and no more time; best 38")
    for contender in contenders or [OURS, f"{OURS} best", "kmedoids"]:
        seconds, gaps = isolated(_p_median, contender)
        print(
            f"{contender:<18}{40 * (gaps == 0).mean():.1f} optimal, "
            f"mean gap {gaps.mean():.4%}, {40 * seconds.mean():.2f} s"
        )


def _from_features(contender: str, workload: str, n: int, metric: str) -> Result:
    from sklearn.metrics import pairwise_distances_argmin_min

    X, k = data.load(workload, "float32")
    X = X[np.random.default_rng(0).permutation(len(X))[:n]]
    _medoids(contender, X if OURS in contender else X[: 4 * k], k, metric)
    runs = []
    while len(runs) < 3 and sum(seconds for seconds, _ in runs) < 3:
        start = time.perf_counter()
        chosen = _medoids(contender, X, k, metric, len(runs))
        runs.append((time.perf_counter() - start, chosen))
    losses = [
        pairwise_distances_argmin_min(X, X[chosen], metric=metric)[1].sum(dtype=float) for _, chosen in runs
    ]
    return Result(np.mean([seconds for seconds, _ in runs]), np.mean(losses))


def _million() -> tuple[float, float]:
    X, k = data.load("blobs-1000000x16x50")
    return timed(lambda: _medoids(OURS, X, k, "euclidean"), 0)[:2]


def medoids(names: list[str]) -> None:
    """Medoids from features. The loss should be within 0.2% of FasterPAM's; fast, below OneBatchPAM's."""
    for name in names or FEATURES:
        for ours, peer, target in (OURS, "kmedoids", 5), (f"{OURS} fast", "onebatch", 2):
            mine, theirs = (isolated(_from_features, c, *FEATURES[name]) for c in (ours, peer))
            report(f"{name}, {ours}", {OURS: mine, peer: theirs}, target)
    print("a million rows of 16 columns, k=50: {:.1f} s (target 20 s), {:.0f} MB".format(*isolated(_million)))


SUITES = [pmedian, medoids]
