"""Rows on disk, and on a Dask cluster of worker processes on this machine."""

import contextlib
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from . import data
from .harness import OURS, Result, isolated, report, resident, timed


def _write(path: Path, n: int, d: int, k: int) -> None:
    rng = np.random.default_rng(0)
    centers = rng.standard_normal((k, d), np.float32) * max(0.5, 8 / d)
    out = np.lib.format.open_memmap(path.with_suffix(".npy"), "w+", np.float32, (n, d))
    for start in range(0, n, step := 2**24 // d):
        size = min(step, n - start)
        out[start : start + size] = (
            rng.standard_normal((size, d), np.float32) + centers[rng.integers(k, size=size)]
        )
    if path.suffix == ".parquet":
        import pyarrow as pa
        from pyarrow import parquet

        names = [f"x{f}" for f in range(d)]
        with parquet.ParquetWriter(
            path, pa.schema(dict.fromkeys(names, pa.float32())), use_dictionary=False
        ) as file:
            for start in range(0, n, step := 2**17):
                file.write_table(pa.table(list(np.ascontiguousarray(out[start : start + step].T)), names))


def _fit_file(path: Path, k: int, in_memory: bool):
    """The result, with the peak of the process's own memory; and the passes over the rows."""
    from centroidal import KMeans
    from centroidal.data.input_rows import InputRows

    X = np.load(path.with_suffix(".npy")) if in_memory else path
    peak, done, passes, reduce = [0.0], threading.Event(), [], InputRows.reduce
    InputRows.reduce = lambda *args: passes.append(1) or reduce(*args)

    def watch():
        while not done.wait(0.01):
            peak[0] = max(peak[0], resident("RssAnon"))

    def fit():
        passes.clear()
        return KMeans(k, random_state=0).fit(X).inertia_

    threading.Thread(target=watch, daemon=True).start()
    seconds, _, cost = timed(fit)
    done.set()
    return Result(seconds, cost, peak[0]), len(passes) + 1  # one more opens the blocks


def disk(names: list[str]) -> None:
    """A default fit of a cached 4 GB file, beside the same rows in memory. Takes NxDxK.npy or .parquet."""
    for name in names or ["8000000x128x64.npy", "64000000x16x64.npy", "8000000x128x64.parquet"]:
        n, d, k = map(int, Path(name).stem.split("x"))
        with tempfile.TemporaryDirectory() as folder:
            isolated(_write, path := Path(folder, name), n, d, k)
            (ours, passes), (held, _) = (isolated(_fit_file, path, k, flag) for flag in (False, True))
        report(f"{name}, {passes} passes, under 1,000 MB", {OURS: ours, "in memory": held}, 0.5)


@contextlib.contextmanager
def _spread(X, workers: int):
    import dask.array as da
    from distributed import Client, wait

    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with Client(n_workers=workers, threads_per_worker=1, **options) as client:
        parts = np.array_split(X, max(4, len(X) // 1_000_000))
        futures = client.scatter(parts, hash=False)
        rows = da.concatenate(
            [da.from_delayed(f, p.shape, X.dtype) for f, p in zip(futures, parts, strict=True)]
        )
        wait(rows := rows.persist())
        yield rows


def _fit_dask(contender: str, name: str, workers: int) -> Result:
    from centroidal import KMeans

    X, k = data.load(name)
    if not workers:
        seconds, _, model = timed(lambda: KMeans(k, random_state=0).fit(X))
        return Result(seconds, model.inertia_)
    with _spread(X, workers) as rows:
        if contender == OURS:
            seconds, _, model = timed(lambda: KMeans(k, random_state=0).fit(rows), 4)
        else:
            from dask_ml import cluster

            start = time.perf_counter()
            model = cluster.KMeans(k, random_state=0).fit(rows)
            seconds = time.perf_counter() - start
    return Result(seconds, -KMeans.from_centers(model.cluster_centers_).score(X))


def dask(names: list[str]) -> None:
    """Default fits on two one-thread workers: beside dask-ml, in memory, and one worker."""
    small, large = names or ["blobs-1000000x16x64", "blobs-10000000x16x64"]
    two = isolated(_fit_dask, OURS, large, 2)
    report(large, {OURS: two, "in memory": isolated(_fit_dask, OURS, large, 0)}, 1 / 3)
    report(large, {OURS: two, "one worker": isolated(_fit_dask, OURS, large, 1)}, 1.6)
    report(small, {c: isolated(_fit_dask, c, small, 2) for c in (OURS, "dask-ml")}, 50)


SUITES = [disk, dask]
