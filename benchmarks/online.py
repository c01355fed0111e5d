"""The online classes beside River and MiniBatchKMeans."""

import time

import numpy as np

from . import data
from .harness import OURS, Result, isolated, report, timed

STREAMS = ["sipu/s1:15", "sipu/a3:50", "mssc/letter:26", "mssc/pendigits:10", "mssc/shuttle:7", "kdd"]
TARGETS = {(2, 2): 1, (5, 4): 3, (20, 16): 15, (100, 64): 40, (5, -50_000): 1}
METHODS = "learn_one", "predict_one", "learn_many"
CASES = [(k, d, method) for k, d in TARGETS for method in METHODS if d > 2 or "one" in method]


def time_per_row(contender: str, k: int, d: int, method: str) -> Result:
    """A negative d means rows of 20 keys out of that many."""
    from river.cluster import KMeans

    from centroidal import OnlineKMeans

    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000 if d > 0 else 200, d if d > 0 else 20))
    keys = lambda: range(d) if d > 0 else rng.choice(-d, 20, replace=False).tolist()  # noqa: E731
    model = (OnlineKMeans if contender == OURS else KMeans)(k, seed=0)
    model.learn_one(dict.fromkeys(range(abs(d)), 0.0))
    if method == "learn_many" and contender == OURS:
        return Result(timed(lambda: model.learn_many(X), 0.3)[0] / len(X))
    rows, call = (
        [dict(zip(keys(), row, strict=True)) for row in X[: 200 if d > 0 else 20].tolist()],
        getattr(model, method.replace("many", "one")),
    )

    def loop():
        for x in rows:
            call(x)

    return Result(timed(loop, 0.3)[0] / len(rows))


def _all_per_row(contender: str, cases) -> list[Result]:
    return [time_per_row(contender, *case) for case in cases]


def online(_: list[str]) -> None:
    """Seconds for each row, beside River."""
    for (k, d, method), ours, river in zip(
        CASES, *(isolated(_all_per_row, c, CASES) for c in (OURS, "river")), strict=True
    ):
        shape = f"d={d}" if d > 0 else f"20 keys of {-d}"
        report(
            f"{method}, k={k}, {shape}",
            {OURS: ours, "river": river},
            100 if "many" in method else TARGETS[k, d],
        )


def _one_pass(contender: str, name: str, is_sorted: bool) -> Result:
    from sklearn.cluster import MiniBatchKMeans

    from centroidal import KMeans, StreamKMeans

    X, k = data.load(name)
    X = X[
        np.argsort(X[:, X.var(axis=0).argmax()], kind="stable")
        if is_sorted
        else np.random.default_rng(0).permutation(len(X))
    ]

    def feed():
        model = (StreamKMeans if contender == OURS else MiniBatchKMeans)(k, random_state=0)
        for start in range(0, len(X), 1024):
            model.partial_fit(X[start : start + 1024])
        return model

    seconds, _, model = timed(feed, 0.3)
    return Result(seconds, -KMeans.from_centers(model.cluster_centers_).score(X))


def _passes(contender: str, names: list[str]) -> list[Result]:
    return [_one_pass(contender, name, is_sorted) for name in names for is_sorted in (False, True)]


def _batch_costs(names: list[str]) -> list[float]:
    from sklearn.cluster import KMeans

    return [KMeans(k, n_init=10, random_state=0).fit(X).inertia_ for X, k in map(data.load, names)]


def _long_run() -> str:
    import tracemalloc

    from centroidal import StreamKMeans

    X, k = data.load("blobs-100000x8x20")
    rows, model = [dict(enumerate(row)) for row in X.tolist()], StreamKMeans(k)
    model.partial_fit(X).predict_one(rows[0])
    model, start = StreamKMeans(k), time.perf_counter()
    for x in rows:
        model.learn_one(x)
        model.predict_one(x)
    each, held = (time.perf_counter() - start) / len(rows), []
    tracemalloc.start()
    model = StreamKMeans(k)
    for _ in range(100):
        model.learn_many(X)
        held.append(tracemalloc.get_traced_memory()[0] / 1e6)
    return (
        f"learn and predict: {each * 1e6:.1f} us a row. Held after 1M rows: "
        f"{held[9]:.2f} MB; after 10M: {held[99]:.2f} MB"
    )


def stream(names: list[str]) -> None:
    """One pass in batches of 1,024. The cost should be within 1.03 of scikit-learn's n_init=10."""
    names = names or STREAMS
    ours, theirs, costs = (
        isolated(_passes, OURS, names),
        isolated(_passes, "minibatch", names),
        isolated(_batch_costs, names),
    )
    for i, (mine, other) in enumerate(zip(ours, theirs, strict=True)):
        title = (
            f"{names[i // 2]} {('shuffled', 'sorted')[i % 2]}, "
            f"at {mine.cost / costs[i // 2]:.4f} of the batch cost"
        )
        report(title, {OURS: mine, "minibatch": other}, 2)
    print(isolated(_long_run))


SUITES = [online, stream]
