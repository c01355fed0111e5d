"""The metrics that learn their scale from the rows."""

import dask.array as da
import numpy as np
import pytest
from samples import B, blobs, run_python, y
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score as ari

import centroidal
from centroidal import KMeans, KMedoids

X = blobs(600, 4, 5)[0] @ np.random.default_rng(1).normal(size=(4, 4))


def mahalanobis(k, **options):
    return KMeans(k, metric="mahalanobis", random_state=0, **options)


def whitened_exactly(rows):
    """By the QR factors of the centered rows, which keep twice the digits that a covariance does."""
    return np.linalg.qr(rows - rows.mean(axis=0))[0] * (len(rows) - 1) ** 0.5


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_row_of_no_weight_teaches_nothing(metric):
    model = KMedoids(3, metric=metric, random_state=0)
    model.fit(np.vstack([B, [1e4, 0]]), sample_weight=np.arange(301) < 300)
    assert ari(y, model.labels_[:-1]) == 1
    assert model.inertia_ == pytest.approx(KMedoids(3, metric=metric, random_state=0).fit(B).inertia_)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_periodic_and_rare_columns_are_learned_on_dask_as_in_memory(metric, monkeypatch):
    monkeypatch.setattr("centroidal.data.source._GLIMPSE_VALUES", 1800)
    rows = np.column_stack([X, np.arange(600) % 2, np.arange(600) == 301])
    lazy = KMedoids(3, metric=metric, init=[0, 1, 2]).fit(da.from_array(rows, (200, 6)))
    np.testing.assert_allclose(
        lazy.transform(rows), cdist(rows, lazy.cluster_centers_, metric, **learned(metric, rows)), atol=1e-9
    )


def learned(metric, rows):
    return (
        {"V": rows.var(axis=0, ddof=1)} if metric == "seuclidean" else {"VI": np.linalg.inv(np.cov(rows.T))}
    )


def test_an_init_function_sees_every_phase_of_periodic_rows(monkeypatch):
    monkeypatch.setattr("centroidal.data.source._GLIMPSE_VALUES", 200)
    seen = []
    rows = da.from_array(np.column_stack([np.arange(600) % 2, np.arange(600) % 7]), (600, 2))
    KMeans(2, init=lambda X, k, random_state: seen.append(X) or X[:k]).fit(rows)
    assert len(seen[0]) == 100
    assert len(np.unique(seen[0], axis=0)) == 14


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("far", [[1e10] * 4, [1e10, -2e10, 0, 0], [0, 1e10, 0, 0]])
def test_a_far_row_flattens_no_direction_but_its_own(far, dtype):
    rows = np.vstack([X, far]).astype(dtype)
    model = KMedoids(5, metric="mahalanobis", random_state=0).fit(rows)
    white = whitened_exactly(rows.astype(float))
    np.testing.assert_allclose(model.transform(rows), cdist(white, white[model.medoid_indices_]), atol=1e-4)


@pytest.mark.parametrize(("far", "dtype"), [(9.97e36, "f4"), (1e300, "f8")])
def test_a_row_too_far_for_any_covariance_is_left_out_of_it(far, dtype, tmp_path):
    rows = np.vstack([X, [far] * 4]).astype(dtype)
    mahalanobis(6).fit(rows).save(tmp_path / "model")
    model = centroidal.load(tmp_path / "model")
    assert model.cluster_sizes_[5] == 1
    assert model.inertia_ == pytest.approx(mahalanobis(5).fit(X).inertia_, rel=0.01)
    assert model.score(rows) == pytest.approx(-model.inertia_)


def test_many_rows_of_a_fill_value_flatten_no_direction_but_their_own():
    rows = np.vstack([X, np.full((150, 4), 1e10)])
    assert mahalanobis(1).fit(rows).inertia_ == pytest.approx(4 * 749, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_smooth_curves(seed):
    """Their covariance is nearly singular, and an inverse of low rank is a usual remedy."""
    rows = np.random.default_rng(seed).normal(size=(300, 120)).cumsum(axis=1).cumsum(axis=1)
    _, lengths, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    forward = axes[:20].T / lengths[:20]
    model = mahalanobis(3, metric_params={"VI": forward @ forward.T}).fit(rows)
    np.testing.assert_allclose(
        model.transform(rows), cdist(rows @ forward, model.cluster_centers_ @ forward), rtol=1e-7
    )
    assert mahalanobis(1).fit(rows).inertia_ == pytest.approx(120 * 299)


def test_centers_are_means_where_columns_depend_on_others():
    one_hot = np.eye(5)[np.arange(600) % 7 % 5]
    rows = np.column_stack([X, one_hot, X[:, 0] + X[:, 1], np.ones(600)])
    model = mahalanobis(4, tol=0).fit(rows)
    means = [rows[model.labels_ == j].mean(axis=0) for j in range(4)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_probabilities_have_one_flat_direction(dtype):
    """Most cells are tiny, so nearly every row has far ones. Only the sum is rounding."""
    rows = softmax(30 * np.random.default_rng(0).normal(size=(900, 12)), axis=1).astype(dtype)
    assert mahalanobis(1).fit(rows).inertia_ == pytest.approx(11 * 899, rel=1e-4)


def test_more_columns_than_rows():
    rows = np.random.default_rng(0).normal(size=(40, 150))
    assert mahalanobis(1).fit(rows).inertia_ == pytest.approx(39 * 39)
    VI = np.linalg.pinv(np.cov(rows.T), rcond=1e-10)
    model = KMeans.from_centers(rows, metric="mahalanobis", metric_params={"VI": VI})
    np.testing.assert_allclose(model.transform(rows)[0, 1:], pdist(rows, "mahalanobis", VI=VI)[:39])


BITS = """
import hashlib, numpy as np, centroidal
rows = np.random.default_rng(0).random((1500, 300))
model = centroidal.KMeans(4, metric="mahalanobis", effort="fast", random_state=0).fit(rows)
print(hashlib.sha256(model.cluster_centers_.tobytes() + model.transform(rows).tobytes()).hexdigest())
"""


def test_the_threads_of_blas_change_no_bit():
    printed = {run_python(BITS, OMP_NUM_THREADS=count, OPENBLAS_NUM_THREADS=count) for count in "12"}
    assert len(printed) == 1
