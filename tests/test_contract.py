"""The promises, over every batch class."""

import multiprocessing
import pickle
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import reference
from samples import B, U, blobs, column, run_python, y
from scipy.spatial.distance import pdist
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score as ari

import centroidal
from centroidal.threads import count_threads

CLASSES = ["KMeans", "SoftKMeans", "KMedoids"]
every_class = pytest.mark.parametrize("name", CLASSES)


def make(name, k=3, **options):
    return getattr(centroidal, name)(k, **{"random_state": 0, **options})


def centers_of(name, n_jobs=None):
    return make(name, 9, n_jobs=n_jobs).fit(blobs(30_000, 6, 5)[0]).cluster_centers_.tobytes().hex()


@every_class
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_results_agree_with_each_other(name, dtype):
    X = (blobs(5003, 7, 6, 1.5)[0] + 100).astype(dtype)
    model = make(name, 11).fit(X)
    labels, distances = model.labels_, model.transform(X)
    assert model.cluster_centers_.dtype == distances.dtype == dtype
    np.testing.assert_array_equal(labels, reference.labels(X, model.cluster_centers_))
    np.testing.assert_array_equal(labels, model.predict(X))
    np.testing.assert_array_equal(model.cluster_sizes_, np.sort(np.bincount(labels, minlength=11))[::-1])
    own = np.linalg.norm(X - model.cluster_centers_[labels].astype(float), axis=1)
    assert model.inertia_ == pytest.approx((own ** (1 if name == "KMedoids" else 2)).sum(), rel=1e-10)
    assert model.score(X) == pytest.approx(-model.inertia_, rel=1e-10)
    np.testing.assert_allclose(distances.min(axis=1), own, rtol=1e-6)
    assert model.exemplars_.tolist() == [np.where(labels == j, own, np.inf).argmin() for j in range(11)]


@every_class
def test_a_seed_repeats_in_any_process_and_on_any_threads(name):
    here = centers_of(name, 1)
    assert centers_of(name, 2) == centers_of(name, 5) == here
    assert run_python(f"import test_contract; print(test_contract.centers_of({name!r}))").strip() == here


def manhattan(x, y):
    return abs(x[0] - y[0]) + abs(x[1] - y[1]) + abs(x[2] - y[2]) + abs(x[3] - y[3])


# Haversine's rows are degrees, which have no other unit.
UNIT_FREE = [
    (name, metric) for name in CLASSES for metric in ("euclidean", "cosine", "manhattan", "mahalanobis")
]
UNIT_FREE += [("KMedoids", "precomputed"), ("KMedoids", "seuclidean")]
PAIRWISE = [(name, manhattan) for name in CLASSES] + [("KMedoids", "chebyshev")]


def fit_in_units(name, metric, convert):
    n = 300 if callable(metric) or metric == "precomputed" else 3000
    X = convert(blobs(n, 4, 9, 1.5)[0])
    if metric == "precomputed":
        X = pdist(X, "cityblock")
    return make(name, 12, metric=metric).fit(X)


@pytest.mark.parametrize(("name", "metric"), UNIT_FREE + PAIRWISE)
@pytest.mark.filterwarnings("ignore:Some centers have merged")
def test_a_power_of_two_changes_no_label(name, metric):
    plain = fit_in_units(name, metric, lambda X: X)
    for power in -40, 3:
        scaled = fit_in_units(name, metric, lambda X, power=power: np.ldexp(X, power))
        np.testing.assert_array_equal(scaled.labels_, plain.labels_)


SQUARES_OVERFLOW = pytest.mark.xfail(
    strict=True, reason="these distances are squared in the user's own units"
)


@pytest.mark.parametrize(
    ("name", "metric"),
    [*UNIT_FREE[:-1], *(pytest.param(*case, marks=SQUARES_OVERFLOW) for case in [UNIT_FREE[-1], *PAIRWISE])],
)
@pytest.mark.filterwarnings("ignore:Some centers have merged", "ignore:There are only")
def test_an_extreme_power_of_two_changes_no_label(name, metric):
    plain = fit_in_units(name, metric, lambda X: X)
    for power in -600, 600:
        scaled = fit_in_units(name, metric, lambda X, power=power: np.ldexp(X, power))
        np.testing.assert_array_equal(scaled.labels_, plain.labels_)


@every_class
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "mahalanobis"])
@pytest.mark.filterwarnings("ignore:Some centers have merged")
def test_shifted_and_rescaled_rows_are_clustered_as_well(name, metric):
    plain = fit_in_units(name, metric, lambda X: X)
    moved = fit_in_units(name, metric, lambda X: X * 37 + 1e9)
    power = 1 if name == "KMedoids" or metric == "manhattan" else 2
    unit = 1 if metric == "mahalanobis" else 37**power
    assert moved.inertia_ / unit < 1.02 * plain.inertia_


@every_class
def test_islands_far_apart_are_each_clustered(name):
    X, truth = blobs(2400, 12, 12)
    X[truth < 6] += 1e11
    assert ari(truth, make(name, 12).fit(X).labels_) == 1


@every_class
def test_too_few_distinct_rows(name):
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        model = make(name, 4).fit(column([0] * 10 + [5] * 10))
    assert set(model.cluster_centers_.ravel()) == {0, 5}
    assert model.cluster_sizes_.tolist() == [10, 10, 0, 0]


@every_class
def test_weights_count_and_zero_is_absence(name):
    X = np.vstack([[1e6, 1e6], B])
    model = make(name).fit(X, sample_weight=np.append(0, y + 1.0))
    assert model.cluster_sizes_.tolist() == [300, 200, 100]
    np.testing.assert_array_equal(model.labels_[1:], 2 - y)


@every_class
def test_no_side_effects(name):
    X, weights = U(500), np.arange(500.0)
    before = pickle.dumps((X, weights, np.random.get_state(), random.getstate(), np.geterr()))
    model = make(name, random_state=None).fit(X, sample_weight=weights)
    fitted = pickle.dumps(model)
    model.predict(X), model.transform(X), model.score(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((9, 5), np.nan))
    assert pickle.dumps(model) == fitted
    assert pickle.dumps((X, weights, np.random.get_state(), random.getstate(), np.geterr())) == before


@every_class
def test_predict_before_fit(name):
    with pytest.raises(NotFittedError):
        make(name).predict(B)


@every_class
@pytest.mark.parametrize(("n", "d", "k"), [(600_000, 3, 200), (30_000, 200, 300), (250_000, 2, 2000)])
def test_memory_is_bounded(name, n, d, k):
    """The default search. Only the sweeps that follow it are cut short, since each takes the same memory."""
    X = np.random.default_rng(0).random((n, d), np.float32)
    model = make(name, k, max_iter=2)
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * X.nbytes + 64 * n + (1e9 if name == "KMedoids" else 3e8)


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
import contextlib, os, signal, threading, time, numpy as np, centroidal
from centroidal.estimators import base
X = np.random.default_rng(0).random((1_500_000, 12))
init = X[:4000] if "{stage}" == "Sweeping" else "k-means++"
model = centroidal.{name}(4000, init=init, tol=0, n_jobs=2)
centroidal.{name}(400, max_iter=2).fit(X[:60_000])

def interrupt():
    global sent
    sent = time.process_time()
    os.kill(os.getpid(), signal.SIGINT)

timer = threading.Timer(0.1, interrupt)

def progress(stage, done, total):
    if stage == "{stage}" and timer.ident is None:
        timer.start()

base.progress_bar = lambda verbose: contextlib.nullcontext(progress)
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    model.fit(X)
except KeyboardInterrupt:
    print(time.process_time() - sent, hasattr(model, "labels_"))
"""


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        ("KMeans", "Sampling"),
        ("KMeans", "Seeding"),
        ("KMeans", "Searching"),
        ("KMeans", "Sweeping"),
        ("SoftKMeans", "Searching"),
        ("SoftKMeans", "Sweeping"),
        ("KMedoids", "Refining"),
    ],
)
def test_ctrl_c_stops_a_fit(name, stage):
    """Processor time on two threads, unlike the clock, does not grow on a busy machine."""
    seconds, fitted = run_python(INTERRUPTED.format(name=name, stage=stage)).split()
    assert float(seconds) < 2
    assert fitted == "False"
