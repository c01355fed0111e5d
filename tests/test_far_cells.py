"""A far cell, such as a sentinel for a missing value, takes one cluster and changes nothing else."""

import dask.array as da
import numpy as np
import pytest
import reference
from hypothesis import example, given, settings
from hypothesis import strategies as st
from samples import B, blobs, y
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score as ari

import centroidal
from centroidal import KMeans, KMedoids, SoftKMeans, choose_k

K = 6
D = 4
X = blobs(180, D, K, 8.0, seed=3)[0]
LIMIT = 1e307


def taxi(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2]) + abs(a[3] - b[3])


# Every metric that does not learn its scale from the rows. Haversine has no far values.
WITH_CENTERS = {
    "euclidean": {},
    "manhattan": {"metric": "manhattan"},
    "cosine": {"metric": "cosine"},
    "mahalanobis": {"metric": "mahalanobis", "metric_params": {"VI": (np.eye(D) + 0.2) / 2}},
    "function": {"metric": taxi},
}
MODELS = {
    f"{name} {metric}": (name, options)
    for name in ("KMeans", "SoftKMeans", "KMedoids")
    for metric, options in WITH_CENTERS.items()
} | {
    "KMeans fast": ("KMeans", {"effort": "fast"}),
    "KMeans sparse": ("KMeans", {}),
    "SoftKMeans fuzzy": ("SoftKMeans", {"responsibility": "fuzzy"}),
    "SoftKMeans medoids": ("SoftKMeans", {"medoids": True}),
    "KMeans singular VI": ("KMeans", {"metric": "mahalanobis", "metric_params": {"VI": np.eye(D) - 1 / D}}),
    "KMedoids given V": ("KMedoids", {"metric": "seuclidean", "metric_params": {"V": np.arange(1.0, 1 + D)}}),
    "KMedoids chebyshev": ("KMedoids", {"metric": "chebyshev"}),
    "KMedoids minkowski": ("KMedoids", {"metric": "minkowski", "metric_params": {"p": 3}}),
    "KMedoids precomputed": ("KMedoids", {"metric": "precomputed"}),
}


def fit(case, rows, k, weights=None):
    name, options = MODELS[case]
    if "sparse" in case:
        rows = csr_array(rows)
    if "precomputed" in case:
        rows = cdist(rows, rows, "cityblock")
    return getattr(centroidal, name)(k, random_state=0, **options).fit(rows, sample_weight=weights), rows


@pytest.fixture(scope="module", params=MODELS)
def case_and_cost(request):
    return request.param, fit(request.param, X, K)[0].inertia_


# Between these two, float32 and then float64 each run out of digits, so sizes there are drawn more often.
exponents = st.floats(3, 16) | st.floats(16, 307)


@settings(max_examples=8)
@given(
    exponent=exponents,
    sign=st.sampled_from([-1, 1]),
    row=st.integers(0, len(X)),
    column=st.integers(0, D - 1),
)
@example(exponent=307, sign=-1, row=0, column=0)
def test_the_other_rows_are_clustered_as_without_it(case_and_cost, exponent, sign, row, column):
    case, own_cost = case_and_cost
    rows = np.insert(X, row, X[0], axis=0)
    rows[row, column] = sign * min(10**exponent, LIMIT)
    model, rows = fit(case, rows, K + 1)
    assert model.inertia_ < 1.01 * own_cost
    if "cosine" not in case:  # to which it is just another direction
        assert model.labels_[row] == K and model.cluster_sizes_[K] == 1
        assert model.inertia_ > 0.99 * own_cost
    assert model.score(rows) == pytest.approx(-model.inertia_, rel=1e-6)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)
    np.testing.assert_array_equal(model.transform(rows).argmin(axis=1), model.labels_)
    if hasattr(model, "predict_proba"):
        np.testing.assert_array_equal(model.predict_proba(rows).argmax(axis=1), model.labels_)


def with_light_row(far, weight):
    return np.vstack([X, [0, far, 0, 0]]), np.append(np.ones(len(X)), weight)


@pytest.mark.parametrize(("far", "weight"), [(1e37, 1e-12), (1e200, 1e-30), (-1e300, 1e-250)])
def test_a_light_row_that_is_far_enough_takes_one_cluster(case_and_cost, far, weight):
    case, own_cost = case_and_cost
    rows, weights = with_light_row(far, weight)
    model, rows = fit(case, rows, K + 1, weights)
    assert model.inertia_ < 1.01 * own_cost
    assert model.cluster_sizes_.sum() == pytest.approx(len(X))
    if "cosine" not in case:
        assert model.labels_[-1] == K and model.cluster_sizes_[K] == weight


@pytest.mark.parametrize(("far", "weight"), [(1e20, 1e-50), (1e37, 1e-90), (1e125, 1e-284)])
def test_a_far_row_too_light_to_matter_takes_no_cluster(case_and_cost, far, weight):
    case, own_cost = case_and_cost
    rows, weights = with_light_row(far, weight)
    model, rows = fit(case, rows, K, weights)
    assert model.inertia_ == pytest.approx(own_cost, rel=0.01)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)


def test_a_light_row_that_takes_no_cluster_still_counts_at_its_true_distance():
    rows, weights = with_light_row(1e20, 2e-40)
    model = KMeans(K, random_state=0).fit(rows, sample_weight=weights)
    assert model.inertia_ == pytest.approx(KMeans(K, random_state=0).fit(X).inertia_ + 2, rel=1e-9)


@pytest.mark.parametrize("wrap", [np.asarray, csr_array, lambda rows: da.from_array(rows, (70, D))])
def test_light_islands_keep_their_own_means_and_sizes(wrap):
    far = [[1e200, 0, 0, 0], [0, -1e250, 1, 0], [0, -1e250, 5, 0]]
    weights = np.append(np.ones(len(X)), [1e-60, 3e-40, 1e-40])
    model = KMeans(K + 2, random_state=0).fit(wrap(np.vstack([X, far])), sample_weight=weights)
    np.testing.assert_allclose(model.cluster_sizes_, [30] * K + [4e-40, 1e-60])
    np.testing.assert_allclose(model.cluster_centers_[K:], [[0, -1e250, 2, 0], far[0]])


def test_light_medoids_are_numbered_by_their_true_weights():
    rows = np.vstack([X, [[1e200, 0, 0, 0], [0, 1e200, 0, 0], [0, 0, 1e200, 0]]])
    weights = np.append(np.ones(len(X)), [1e-40, 1e-60, 1e-20])
    model = KMedoids(K + 3, random_state=0).fit(rows, sample_weight=weights)
    assert (model.medoid_indices_[K:] - len(X)).tolist() == [2, 0, 1]
    np.testing.assert_array_equal(model.cluster_centers_, rows[model.medoid_indices_])


def test_a_light_far_row_in_a_stream():
    rows, weights = with_light_row(1e200, 1e-30)
    model = centroidal.StreamKMeans(K + 1, random_state=0).partial_fit(rows, sample_weight=weights)
    assert sorted(np.bincount(model.predict(rows))) == [1] + [30] * K


@pytest.mark.parametrize("kind", [KMeans, SoftKMeans, KMedoids])
@pytest.mark.parametrize(("far", "dtype"), [(9.97e36, "f4"), (-3.4e38, "f4"), (1e300, "f8")])
def test_a_sentinel_among_rows_that_are_sampled(kind, far, dtype):
    rows, truth = blobs(20_000, 20, 10)
    rows = rows.astype(dtype)
    own_cost = kind(10, random_state=0).fit(rows[1:]).inertia_
    rows[0, 7] = far
    model = kind(11, random_state=0).fit(rows)
    assert ari(truth[1:], model.labels_[1:]) == 1
    assert model.inertia_ == pytest.approx(own_cost, rel=0.01)
    np.testing.assert_allclose(model.cluster_centers_[10], rows[0], rtol=1e-6)


@pytest.mark.parametrize("wrap", [np.asarray, csr_array, lambda rows: da.from_array(rows, (70, D))])
@pytest.mark.parametrize("unit", [1, 1e-250])
def test_far_cells_of_several_sizes(wrap, unit):
    far = np.repeat(X[:1] * unit, 4, axis=0)
    np.fill_diagonal(far, [1e300, -1e150, 1e40, 1e12 * unit])
    rows = np.vstack([X * unit, far])
    model = KMeans(K + 4, random_state=0).fit(wrap(rows))
    assert model.cluster_sizes_.tolist() == [30] * K + [1] * 4
    np.testing.assert_array_equal(model.labels_, reference.labels(rows, model.cluster_centers_))
    assert sorted(model.cluster_centers_[K:].tolist()) == sorted(far.tolist())


@pytest.mark.parametrize("kind", [KMeans, SoftKMeans, KMedoids])
@pytest.mark.parametrize("share", [0.2, 0.8])
def test_rows_that_share_a_sentinel_are_clustered_by_their_other_cells(kind, share):
    is_marked = np.arange(len(B)) < share * len(B)
    rows = np.column_stack([B, np.where(is_marked, 9.97e36, 1.5)])
    model = kind(6, random_state=0).fit(rows, sample_weight=1 + np.arange(len(B)) % 7 / 10)
    assert ari(y + 3 * is_marked, model.labels_) == 1
    assert sorted(set(model.cluster_centers_[:, 2])) == [1.5, 9.97e36]


@pytest.mark.parametrize("kind", [KMeans, KMedoids])
@pytest.mark.parametrize("column", range(D))
def test_results_agree_where_whitening_mixes_a_shared_sentinel_into_other_cells(kind, column):
    rows = X.copy()
    rows[:60, column] = 9.97e36
    model = kind(K + 3, random_state=0, **WITH_CENTERS["mahalanobis"]).fit(rows)
    assert model.cluster_sizes_.tolist() == np.bincount(model.predict(rows)).tolist()
    assert model.score(rows) == pytest.approx(-model.inertia_)
    assert set(model.labels_[:60]).isdisjoint(model.labels_[60:])


def test_a_sentinel_in_a_float32_column_that_is_otherwise_constant():
    rows = np.column_stack([X[:, :3], np.zeros(len(X))]).astype("f4")
    own_cost = fit("KMeans mahalanobis", rows, K)[0].inertia_
    model, _ = fit("KMeans mahalanobis", np.vstack([rows, np.float32([0, 0, 0, -3.4e38])]), K + 1)
    assert model.inertia_ == pytest.approx(own_cost, rel=0.01)


def test_a_sparse_mean_of_a_shared_sentinel_is_that_sentinel():
    rows = np.column_stack([B, np.where(np.arange(300) < 97, 1e300, 0)])
    model = KMeans(2, init=rows[[0, -1]], max_iter=1).fit(csr_array(rows))
    assert model.cluster_centers_[0, 2] == 1e300


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [KMeans, SoftKMeans, KMedoids])
def test_a_start_that_is_only_near_the_far_row(kind):
    model = kind(4, init=[*B[:3], [9e299, 0]]).fit(np.vstack([B, [1e300, 0]]))
    np.testing.assert_array_equal(model.labels_, [*y, 3])


def test_a_single_column_still_gets_its_optimum():
    column = X[:, :1]
    model = KMeans(K + 1).fit(np.vstack([column, [1e300]]))
    assert model.inertia_ == pytest.approx(KMeans(K).fit(column).inertia_, rel=1e-12)


def test_a_given_start_is_followed_to_its_end():
    rows = np.vstack([X, [1e300, 0, 0, 0]])
    model = KMeans(4, init=rows[[0, 6, 12, -1]], tol=0).fit(rows)
    np.testing.assert_array_equal(
        model.cluster_centers_[:3], KMeans(3, init=X[[0, 6, 12]], tol=0).fit(X).cluster_centers_
    )


def test_a_row_of_no_weight_between_the_far_one_and_the_others():
    rows = np.vstack([B, [[1e300, 0], [1e299, 0], [9e299, 0]]])
    model = KMeans(4, random_state=0).fit(rows, sample_weight=np.arange(303) <= 300)
    np.testing.assert_array_equal(model.labels_, reference.labels(rows, model.cluster_centers_))


def test_far_rows_that_must_share_a_center_get_their_true_mean():
    rows = np.vstack([B, [[1e300, 0], [1.5e300, 0]]])
    centers = KMeans(2, random_state=0).fit(rows).cluster_centers_
    np.testing.assert_allclose(centers, [B.mean(axis=0), [1.25e300, 0]])


@pytest.mark.parametrize("far", [1e50, np.finfo(float).max])
def test_one_far_pair_in_a_precomputed_matrix(far):
    distances = cdist(B, B)
    plain = KMedoids(3, metric="precomputed", random_state=0).fit(distances)
    distances[0, 1] = distances[1, 0] = far
    model = KMedoids(3, metric="precomputed", random_state=0).fit(distances)
    assert model.inertia_ == plain.inertia_
    np.testing.assert_array_equal(model.labels_, plain.labels_)


@pytest.mark.parametrize("responsibility", ["gaussian", "exponential", "fuzzy"])
def test_a_far_row_changes_nothing_for_the_rest_of_its_batch(responsibility):
    model = SoftKMeans(3, responsibility=responsibility, random_state=0).fit(B)
    rows = np.vstack([B, [0, 1e300]])
    np.testing.assert_allclose(model.transform(rows)[:-1], model.transform(B), rtol=1e-12)
    np.testing.assert_allclose(model.predict_proba(rows)[:-1], model.predict_proba(B), rtol=1e-9)
    assert model.predict_proba(rows)[-1].sum() == pytest.approx(1)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", taxi])
def test_the_cost_that_choose_k_reports(metric):
    choice = choose_k(np.vstack([X, [0, 1e300, 0, 0]]), range(5, 9), metric=metric, random_state=0)
    plain = choose_k(X, range(4, 8), metric=metric, random_state=0)
    assert choice.best_k == plain.best_k + 1
    assert choice.model.inertia_ == pytest.approx(plain.model.inertia_)


def test_a_cell_that_whitening_takes_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="so far out that the mahalanobis metric overflows"):
        KMeans(4, metric="mahalanobis", metric_params={"VI": 1e6 * np.eye(2)}).fit(np.vstack([B, [1e306, 0]]))
