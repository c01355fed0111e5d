"""Default fits: cost and time together, and how often the known answer is found."""

import csv
import time

import numpy as np

from . import data, peers
from .harness import OURS, Result, installed, isolated, report, timed

SEEDS = 5
QUICK = ["faiss", "minibatch", "superkmeans", "superkmeans hierarchical"]
SIPU = ["s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "birch1", "birch2"]


def _runs(contender: str, X, k: int, seeds: int, **options):
    """The time, centers and labels of a fit for each seed."""
    name, _, effort = contender.partition(" ")
    if name == OURS:
        contender, options = name, {"effort": effort or "normal"}
    for seed in range(seeds):
        start = time.perf_counter()
        centers, labels = peers.fit(contender, X, k, seed, **options)
        yield time.perf_counter() - start, centers, labels


def time_seeds(contender: str, name: str) -> Result:
    X, k = data.load(name, "float32")
    # A first fit compiles or loads code. A slice of the rows is enough for the slow peers.
    next(_runs(contender, X if OURS in contender else X[:: max(1, len(X) // (8 * k))], k, 1))
    runs = []
    for seconds, centers, labels in _runs(contender, X, k, SEEDS):
        runs.append((seconds, data.cost(X, centers, labels)))
        if sum(seconds for seconds, _ in runs) > 20:  # a slow peer gets fewer seeds
            break
    return Result(*np.mean(runs, axis=0))


def default(names: list[str]) -> None:
    """Default and fast fits beside the peers' defaults. Draws out/frontier.png."""
    everything, ratios, costs = {}, [], []
    for name in map(data.resolve, names or data.SIX):
        wide = data.load(name, "float32")[0].shape[1] >= 128  # SuperKMeans is made for these
        thorough = [OURS, "scikit-learn", *filter(installed, ["intelex"])]
        quick = list(filter(installed, QUICK if wide else QUICK[:2]))
        results = everything[name] = {
            c: isolated(time_seeds, c, name) for c in [*thorough, f"{OURS} fast", *quick]
        }
        ratios.append(report(f"{name}, default", {c: results[c] for c in thorough}, 3))
        costs.append(results[OURS].cost / results["scikit-learn"].cost)
        fast = {OURS: results[f"{OURS} fast"], **{c: results[c] for c in quick}}
        report(
            f"{name}, fast, at {fast[OURS].cost / results['scikit-learn'].cost:.3f} of scikit-learn's cost",
            fast,
            2,
        )
    print(f"default: {np.exp(np.log(ratios).mean()):.1f}x in the geometric mean (target 10x)")
    print(
        f"cost over scikit-learn's: mean {np.mean(costs):.4f} (target 0.99), "
        f"worst {max(costs):.4f} (target 1.001)"
    )
    from .frontier import draw

    draw(everything)


def _gaps(contender: str):
    """For each published problem and seed: the time, and the gap to the best known cost."""
    rows = []
    for line in csv.DictReader(data.need("mssc/best_known.csv").open()):
        X, k = data.load(f"mssc/{line['dataset']}:{line['k']}")
        options = {} if OURS in contender else {"n_init": 10}
        next(_runs(contender.split()[0], X, k, 1))
        for seconds, *fitted in _runs(contender, X, k, SEEDS, **options):
            rows.append((seconds, data.cost(X, *fitted) / float(line["objective"]) - 1, len(X) < 10_000))
    return np.array(rows).T


def optima(contenders: list[str]) -> None:
    """Small sets with published optima, beside scikit-learn with n_init=10."""
    print("targets: 85% reached, a mean gap under 0.05% and half of scikit-learn's time; best 97%")
    for contender in contenders or [OURS, f"{OURS} best", "scikit-learn"]:
        seconds, gaps, small = isolated(_gaps, contender)
        print(
            f"{contender:<18}reached {(gaps <= 2e-5).mean():.1%}, mean gap {gaps.clip(0).mean():.4%},",
            end=" ",
        )
        print(
            f"{seconds.sum() / SEEDS:.2f} s in all, {(seconds * small).sum() / SEEDS:.2f} s without skin",
            flush=True,
        )


def _missed(contender: str):
    """For each set and seed: the time, and the centroid index (Fränti, Rezaei and Zhao 2014)."""
    from scipy.spatial.distance import cdist

    rows = []
    for name in SIPU:
        truth = np.load(data.need(f"sipu/{name}.npz"))["centers"].astype(float)
        X, k = data.load(f"sipu/{name}:{len(truth)}")
        next(_runs(contender, X, k, 1))
        for seconds, centers, _ in _runs(contender, X, k, 4 * SEEDS):
            table = cdist(centers, truth)
            rows.append((seconds, k - min(len(set(table.argmin(axis))) for axis in (0, 1))))
    return np.array(rows).T


def sipu(_: list[str]) -> None:
    """Ten sets with true centers: how often none is missed."""
    print("targets: every fit, in less time than scikit-learn")
    for contender in OURS, "scikit-learn":
        seconds, missed = isolated(_missed, contender)
        print(
            f"{contender:<14}none missed in {(missed == 0).mean():.1%}, "
            f"{seconds.sum() / 4 / SEEDS:.2f} s for the ten"
        )


def _column(contender: str) -> Result:
    X = np.random.default_rng(0).lognormal(size=(1_000_000, 1))
    if contender == OURS:
        seconds, megabytes, fitted = timed(lambda: peers.fit(OURS, X, 16))
        return Result(seconds, data.cost(X, *fitted), megabytes)
    from ckmeans import ckmeans

    seconds, megabytes, groups = timed(lambda: ckmeans(X[:, 0], 16))
    return Result(seconds, sum(group.var() * len(group) for group in groups), megabytes)


def column(_: list[str]) -> None:
    """The optimal clustering of a million values at k=16."""
    report("a single column", {c: isolated(_column, c) for c in (OURS, "ckmeans")}, 2)


def _range(contender: str) -> Result:
    from sklearn.metrics import silhouette_score

    from centroidal import choose_k

    X, ks = data.load("sipu/s1:15")[0], range(2, 31)
    if contender == OURS:
        return Result(timed(lambda: choose_k(X, ks, random_state=0))[0])
    return Result(timed(lambda: [silhouette_score(X, peers.fit(contender, X, k)[1]) for k in ks], 0)[0])


def choose(_: list[str]) -> None:
    """How often choose_k finds the true k, and its time beside a loop of scikit-learn fits."""
    from centroidal import choose_k

    for name in [*SIPU[:7], "r15", "d31", "dim032"]:
        arrays = np.load(data.need(f"sipu/{name}.npz"))
        found = [choose_k(arrays["X"], random_state=seed) for seed in range(SEEDS)]
        print(
            f"{name:<8}true {len(set(arrays['y']))}, found",
            *(f"{c.best_k}{'' if c.clear else '?'}" for c in found),
        )
    report("s1, k from 2 to 30", {c: isolated(_range, c) for c in (OURS, "scikit-learn")}, 10)


SUITES = [default, optima, sipu, column, choose]
