"""Promises 6 and 7: bounded memory, and a good guest."""

import multiprocessing
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from samples import blobs, run_python
from scipy.sparse import issparse, random_array
from test_contract_sizes import centers_of, every_class, make

from centroidal.threads import count_threads

pytestmark = pytest.mark.filterwarnings("ignore:Some centers have merged")


def assert_memory_is_bounded(model, X):
    n, d = X.shape
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    stored = X.data.nbytes + X.indices.nbytes if issparse(X) else X.nbytes
    has_medoids = hasattr(model, "medoid_indices_")
    assert peak < 1.5 * stored + 64 * n + 3 * 8 * model.n_clusters * d + (1e9 if has_medoids else 3e8)


def uniform(n, d):
    return np.random.default_rng(0).random((n, d), np.float32)


# These run the default search. Only the sweeps after it are cut short, since each takes the same memory.


@every_class
@pytest.mark.parametrize(
    ("n", "d", "k"), [(600_000, 3, 200), (30_000, 200, 300), (250_000, 2, 2000), (200, 100_000, 10)]
)
def test_memory_is_bounded(name, n, d, k):
    assert_memory_is_bounded(make(name, k, max_iter=2), uniform(n, d))


@pytest.mark.parametrize(
    ("metric", "dtype"), [("euclidean", "f8"), pytest.param("cosine", "f4", marks=pytest.mark.slow)]
)
def test_memory_is_bounded_on_sparse_rows(metric, dtype):
    X = random_array((1000, 200_000), density=1e-4, format="csr", dtype=dtype, rng=0)
    assert_memory_is_bounded(make("KMeans", 150, metric=metric, max_iter=2), X)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n", "d", "k", "options"),
    [
        ("KMeans", 2_000_000, 2, 10_000, {}),
        ("KMeans", 4000, 3000, 10, {"metric": "mahalanobis"}),
        ("KMeans", 2000, 20_000, 1000, {}),
        ("KMeans", 1100, 30_000, 1000, {"metric": "cosine", "n_init": 2}),
        ("SoftKMeans", 1100, 30_000, 1000, {}),
        ("SoftKMeans", 1100, 8300, 1000, {}),
        ("KMedoids", 1500, 50_000, 5, {}),
        ("SoftKMeans", 40_000, 2, 4000, {"medoids": True}),
        ("SoftKMeans", 40_000, 2, 3000, {"metric": "manhattan"}),
    ],
)
def test_memory_is_bounded_at_the_extremes(name, n, d, k, options):
    assert_memory_is_bounded(make(name, k, max_iter=2, **options), uniform(n, d))


@every_class
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_saving_on_copies_of_the_centers_changes_no_result(name, metric, dtype, monkeypatch):
    """With `tol=0` there is no momentum, which is given up to save copies."""
    X = blobs(1200, 300, 40, 0.2)[0].astype(dtype)
    expected = make(name, 80, metric=metric, tol=0, max_iter=5).fit(X)
    monkeypatch.setattr("centroidal.blocks.room._FREE_VALUES", 0)
    monkeypatch.setattr("centroidal.slabs.slabs.__defaults__", (20_000,))
    model = make(name, 80, metric=metric, tol=0, max_iter=5).fit(X)
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-5)


@every_class
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_fork_and_joblib(name):
    here = centers_of(name)
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(centers_of, [name] * 3)) == {here}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(centers_of, (name, 2)).get(120) == here
    assert set(joblib.Parallel(2, backend="multiprocessing")([joblib.delayed(centers_of)(name)] * 2)) == {
        here
    }


def test_thread_limits(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert count_threads(None) == count_threads(-1) == joblib.cpu_count()
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(count_threads)(None)]) == [1]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (count_threads(None), count_threads(3)) == (1, 3)


INTERRUPTED = """
import contextlib, os, signal, threading, time, numpy as np, scipy.sparse, centroidal
from centroidal.estimators import base
from centroidal.metrics import whitening

rng = np.random.default_rng(0)
narrow = rng.random((1_500_000, 12))
wide = rng.random((6000, 3000), np.float32)
sparse = scipy.sparse.random_array((100_000, 20_000), density=2e-3, format="csr", rng=0)

def interrupt():
    global sent
    sent = time.process_time()
    os.kill(os.getpid(), signal.SIGINT)

def progress(reached, done=0, total=0):
    if reached == stage and timer.ident is None:
        timer.start()

def announced(function):
    return lambda *args, **options: progress(function.__name__) or function(*args, **options)

base.progress_bar = lambda verbose: contextlib.nullcontext(progress)
whitening.covariance = announced(whitening.covariance)
whitening.cholesky = announced(whitening.cholesky)
signal.signal(signal.SIGINT, signal.default_int_handler)
stage = None
centroidal.KMeans(4000, max_iter=2).fit(narrow[:20_000])  # compiles the kernels for many clusters
for X, k, options, stages in {jobs}:
    stage = None
    few = X[: 60_000 if X is narrow else 3000, :300]
    centroidal.{name}(k // 10, max_iter=2, **options).fit(few)  # compiles the kernels
    for stage in stages:
        init = X[:k] if stage == "Sweeping" else "k-means++"
        model = centroidal.{name}(k, init=init, tol=0, n_jobs=2, **options)
        timer = threading.Timer(0.05, interrupt)
        try:
            model.fit(X)
        except KeyboardInterrupt:
            print(stage, time.process_time() - sent, hasattr(model, "labels_"))
"""

# The rows, k, the options, and the stages in which to interrupt.
JOBS = {
    "KMeans": """[
        (narrow, 4000, {}, ["Sampling", "Seeding", "Searching", "Sweeping"]),
        (wide, 300, {}, ["Seeding", "Refining"]),
        (sparse, 500, {}, ["Seeding", "Searching", "Sweeping"]),
        (wide[:1500], 20, {"metric": "mahalanobis"}, ["covariance", "cholesky"]),
    ]""",
    "SoftKMeans": """[(narrow, 4000, {}, ["Seeding", "Sweeping"]), (wide, 300, {}, ["Sweeping"])]""",
    "KMedoids": """[(narrow, 2000, {}, ["Refining"]), (wide, 100, {}, ["Refining"])]""",
}


@every_class
def test_ctrl_c_stops_a_fit(name):
    """Processor time on two threads, unlike the clock, does not grow on a busy machine."""
    printed = run_python(INTERRUPTED.format(name=name, jobs=JOBS[name]))
    stops = [line.split() for line in printed.splitlines()]
    assert [stage for stage, _, _ in stops] == re.findall(r'"([A-Z]\w+ing|covariance|cholesky)"', JOBS[name])
    assert [stop for stop in stops if float(stop[1]) > 2 or stop[2] != "False"] == []
