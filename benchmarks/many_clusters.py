"""Thousands of clusters and more: fits, the nearest few centers, and the indexes that they make."""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

from . import data
from .harness import OURS, Result, isolated, report, timed

# For fast and for the default, by workload.
_TARGETS = {"patches:4096": (2, 1), "patches:32768": (4, 1.5), "sentences:4096": (1, None)}
_SEEDS = range(5)
_QUERIES = 2000
_MOST_PROBES = 256


def _load(name: str) -> tuple[np.ndarray, int]:
    """`set:k`. Beside the files, `mirrored` is patches and their mirror images; `retina`, pixels' windows."""
    kind, _, k = name.partition(":")
    if not k:
        return data.load(name, "float32")
    if kind == "retina":
        pixels, _ = data.load("pixels", "float32")
        side = round(len(pixels) ** 0.5)
        windows = np.lib.stride_tricks.sliding_window_view(pixels.reshape(side, side, 3), (8, 8, 3))
        return windows[::2, ::2].reshape(-1, 192), int(k)
    X = np.load(data.need("patches.npy" if kind == "mirrored" else f"{kind}.npy")).astype(np.float32)
    if kind == "mirrored":
        X = np.concatenate([X, X.reshape(-1, 11, 11)[:, :, ::-1].reshape(X.shape)])
    return X, int(k)


def _fit(name: str, effort: str) -> Result:
    from centroidal import KMeans

    X, k = _load(name)
    seconds, megabytes, model = timed(lambda: KMeans(k, effort=effort, random_state=0).fit(X))
    return Result(seconds, data.cost(X, model.cluster_centers_, model.labels_), megabytes)


def _fit_peer(name: str) -> tuple[Result, float]:
    """With its labels, and the time of its training alone. PEER_PYTHON may name the Python that has it."""
    X, k = _load(name)
    script = Path(__file__).with_name("hierarchical_peer.py")
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/X.npy", X)
        python = os.environ.get("PEER_PYTHON", sys.executable)
        subprocess.run([python, "-P", script, f"{folder}/X.npy", str(k), f"{folder}/out.npz"], check=True)
        with np.load(f"{folder}/out.npz") as out:
            return Result(float(out["whole"]), data.cost(X, out["centers"], out["labels"])), float(
                out["train"]
            )


def many(names: list[str]) -> None:
    """Fits with labels at large k, against hierarchical SuperKMeans. Takes names such as patches:4096."""
    for name in names or [*_TARGETS, "fashion:4096", "retina:4096"]:
        peer, training = isolated(_fit_peer, name)
        contender = f"superkmeans ({training:.3g} s to train)"
        for effort, target in zip(("fast", "normal"), _TARGETS.get(name, (2, 1)), strict=True):
            report(f"{name}, {effort}", {OURS: isolated(_fit, name, effort), contender: peer}, target)


def most(names: list[str]) -> None:
    """A fast fit at k = 250,000 on two million rows: its time, and its memory beside the promise's."""
    for name in names or ["mirrored:250000"]:
        seconds, _, megabytes = isolated(_fit, name, "fast")
        X, k = _load(name)
        allowed = (1.5 * X.nbytes + 64 * len(X) + 3 * 8 * k * X.shape[1] + 3e8) / 2**20
        print(f"{name}: {seconds:.1f} s, in {megabytes:.0f} MB of the {allowed:.0f} promised")


def _time_search(contender: str, rows: np.ndarray, centers: np.ndarray, m: int | None) -> Result:
    """`predict`, for an m of None."""
    if contender == OURS:
        from centroidal import KMeans

        model = KMeans.from_centers(centers)
        search = model.predict if m is None else lambda rows: model.nearest(rows, m)
    else:
        import faiss

        index = faiss.IndexFlatL2(rows.shape[1])
        index.add(centers)
        search = lambda rows: index.search(rows, m or 1)  # noqa: E731
    if len(rows) > 1:
        return Result(timed(lambda: search(rows))[0])
    return Result(min(timeit.repeat(lambda: search(rows), number=20, repeat=50)) / 20)


def nearest(names: list[str]) -> None:
    """`nearest` on up to 50,000 rows, and `predict` on one, against faiss's flat search."""
    from centroidal import KMeans

    for name in names or ["sentences:1024", "fashion:1024", "patches:1024", "patches:16384"]:
        X, k = _load(name)
        centers = KMeans(k, effort="fast", random_state=0).fit(X).cluster_centers_
        for rows, m, target in [*((X[:50_000], m, 2) for m in (1, 8, 32)), (X[:1], None, 1)]:
            results = {who: isolated(_time_search, who, rows, centers, m) for who in (OURS, "faiss")}
            report(f"{name}, m={m}" if m else f"{name}, one row", results, target)


def _scanned(base: np.ndarray, queries: np.ndarray, truth: np.ndarray, centers: np.ndarray) -> float:
    """The vectors that an IVF index scans for a query, at 95% recall of its true neighbors."""
    from centroidal import KMeans

    model = KMeans.from_centers(centers)
    lists = model.predict(base)
    probes, _ = model.nearest(queries, min(_MOST_PROBES, len(centers)))
    recalls = (probes[:, :, None] == lists[truth][:, None, :]).sum(axis=(0, 2)).cumsum() / truth.size
    scanned = np.bincount(lists, minlength=len(centers))[probes].mean(axis=0).cumsum()
    return float(np.interp(0.95, recalls, scanned))


def index(names: list[str]) -> None:
    """The vectors scanned for 95% recall at 10, with our centers and with those of faiss's own training."""
    import faiss

    from centroidal import KMeans

    def train(contender: str, base: np.ndarray, k: int, seed: int) -> np.ndarray:
        if contender != "faiss":
            return KMeans(k, effort=contender, random_state=seed).fit(base).cluster_centers_
        ivf = faiss.IndexIVFFlat(faiss.IndexFlatL2(base.shape[1]), base.shape[1], k)
        ivf.cp.seed = seed
        ivf.cp.min_points_per_centroid = 1  # only silences a warning
        ivf.train(base)
        return ivf.quantizer.reconstruct_n(0, k)

    for name in names or ["sentences:1024", "fashion:1024", "fashion:256"]:
        X, k = _load(name)
        queries, base = np.split(np.random.default_rng(0).permutation(X), [_QUERIES])
        truth, _ = KMeans.from_centers(base).nearest(queries, 10)
        theirs, fast, normal = (
            np.mean([_scanned(base, queries, truth, train(who, base, k, seed)) for seed in _SEEDS])
            for who in ("faiss", "fast", "normal")
        )
        shares = (
            f"fast {fast / theirs:.3f} of that (target 1), the default {normal / theirs:.3f} (target 0.95)"
        )
        print(f"{name}: faiss {theirs:.0f} vectors; {shares}", flush=True)


SUITES = [many, most, nearest, index]
