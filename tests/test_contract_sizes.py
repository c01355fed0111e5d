"""The promises, on inputs that are large enough to be sampled, screened and shared among threads."""

import pickle
import random

import numpy as np
import pytest
import reference
from samples import B, U, blobs, run_python, y
from scipy.spatial.distance import pdist
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score as ari

import centroidal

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
    assert run_python(f"import test_contract_sizes as t; print(t.centers_of({name!r}))").strip() == here


def manhattan(x, y):
    return abs(x[0] - y[0]) + abs(x[1] - y[1]) + abs(x[2] - y[2]) + abs(x[3] - y[3])


# Haversine's rows are degrees, which have no other unit.
UNIT_FREE = [
    (name, metric) for name in CLASSES for metric in ("euclidean", "cosine", "manhattan", "mahalanobis")
]
UNIT_FREE += [("KMedoids", metric) for metric in ("precomputed", "seuclidean", "correlation", "minkowski")]
PAIRWISE = [(name, manhattan) for name in CLASSES] + [("KMedoids", "chebyshev")]


def fit_in_units(name, metric, convert):
    n = 3000 if metric in ("euclidean", "cosine", "manhattan", "mahalanobis") else 150
    X = convert(blobs(n, 4, 9, 1.5)[0])
    if metric == "precomputed":
        X = pdist(X, "cityblock")
    return make(name, 12, metric=metric, metric_params={"p": 3} if metric == "minkowski" else None).fit(X)


@pytest.mark.parametrize(("name", "metric"), UNIT_FREE + PAIRWISE)
@pytest.mark.filterwarnings("ignore:Some centers have merged")
def test_a_power_of_two_changes_no_label(name, metric):
    plain = fit_in_units(name, metric, lambda X: X)
    for power in -600, 200:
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
def test_one_partition_has_one_numbering(name):
    assert len({make(name, random_state=seed).fit(B).labels_.tobytes() for seed in range(20)}) == 1


def test_rounding_does_not_decide_the_numbering():
    """Every center is 0.1 in the first column, but for the rounding of its sum."""
    X = np.column_stack([0.1 + np.resize([-0.3, 0.1, 0.2, 0.7, -0.7], 300), 100.0 * y])
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(300)
        np.testing.assert_array_equal(make("KMeans").fit(X[order]).labels_, y[order])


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
