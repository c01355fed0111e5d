"""Each metric beside a plain version, in every batch class; and a user's own distance."""

import math

import numpy as np
import pytest
from samples import B, U, blobs, column, y
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics.pairwise import haversine_distances

from centroidal import KMeans, KMedoids, SoftKMeans
from centroidal.metrics import function

CLASSES = [KMeans, SoftKMeans, KMedoids]
X = blobs(2500, 5, 4, 2.0)[0] * [1, 3, 0.2, 1, 5]
PLACES = U(2500) * [170, 720] - [85, 360]


def unit(points):
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def on_sphere(points):
    latitude, longitude = np.radians(points).T
    return np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


def sphere_mean(points):
    x, y, z = unit(on_sphere(points).mean(axis=0))
    return np.degrees([math.asin(z), math.atan2(y, x)])


# name: (rows, distances, the center of some rows, the cost of a distance)
PLAIN = {
    "cosine": (X, lambda a, b: cdist(a, b, "cosine"), lambda a: unit(unit(a).mean(axis=0)), lambda d: d),
    "manhattan": (X, lambda a, b: cdist(a, b, "cityblock"), lambda a: np.median(a, axis=0), lambda d: d),
    "mahalanobis": (
        X,
        lambda a, b: cdist(a, b, "mahalanobis", VI=np.linalg.inv(np.cov(X.T))),
        lambda a: a.mean(axis=0),
        np.square,
    ),
    "haversine": (
        PLACES,
        lambda a, b: haversine_distances(np.radians(a), np.radians(b)) * 6371.0088,
        sphere_mean,
        lambda d: (2 * 6371.0088 * np.sin(d / 2 / 6371.0088)) ** 2,
    ),
}


@pytest.mark.parametrize("metric", PLAIN)
def test_iterations_match_the_plain_version(metric):
    rows, distances, center, cost = PLAIN[metric]
    centers = rows[:19]
    model = KMeans(19, metric=metric, init=centers, max_iter=5, tol=0).fit(rows)
    for _ in range(5):
        labels = distances(rows, centers).argmin(axis=1)
        centers = np.array([center(rows[labels == j]) for j in range(19)])
    np.testing.assert_allclose(model.cluster_centers_, centers, atol=1e-9)
    assert model.inertia_ == pytest.approx(cost(distances(rows, centers).min(axis=1)).sum())


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("metric", PLAIN)
@pytest.mark.filterwarnings("ignore:Some centers have merged")
def test_every_class_labels_by_the_metric(kind, metric):
    rows, distances = PLAIN[metric][:2]
    model = kind(6, metric=metric, random_state=0).fit(rows)
    table = distances(rows, model.cluster_centers_)
    np.testing.assert_allclose(model.transform(rows), table, atol=1e-7)
    np.testing.assert_array_equal(model.labels_, table.argmin(axis=1))
    np.testing.assert_array_equal(model.predict(rows), model.labels_)
    assert model.score(rows) == pytest.approx(-model.inertia_)
    assert kind is not KMedoids or model.inertia_ == pytest.approx(table.min(axis=1).sum())


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("metric", PLAIN)
def test_too_few_distinct_rows(kind, metric):
    rows = np.array([[10.3, 20.1], [-5.7, 33.3], [41.9, -7.7]]).repeat(7, axis=0)
    with pytest.warns(ConvergenceWarning, match="only 3 distinct"):
        model = kind(5, metric=metric, random_state=0).fit(rows)
    assert model.cluster_sizes_.tolist() == [7, 7, 7, 0, 0]


@pytest.mark.parametrize("metric", PLAIN)
def test_weights_are_repeated_rows(metric):
    rows, weights = PLAIN[metric][0][:300], np.arange(300) % 4
    model = KMeans(5, metric=metric, init=rows[1:6], tol=0)
    weighted = model.fit(rows, sample_weight=weights).cluster_centers_, model.inertia_
    model.fit(rows.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted[0], model.cluster_centers_, atol=1e-9)
    assert weighted[1] == pytest.approx(model.inertia_)


@pytest.mark.parametrize("metric", PLAIN)
def test_a_nan_is_located(metric):
    rows = PLAIN[metric][0].copy()
    model = KMeans(3, metric=metric).fit(rows)
    rows[77, 1] = np.nan
    for call in model.fit, model.predict:
        with pytest.raises(ValueError, match="NaN at row 77, column 1"):
            call(rows)


@pytest.mark.parametrize("kind", CLASSES)
def test_a_group_astride_longitude_180(kind):
    rows = np.column_stack([U(40)[:, 0], np.where(np.arange(40) % 2, 179.5, -179.5)])
    assert abs(kind(1, metric="haversine").fit(rows).cluster_centers_[0, 1]) >= 179.5


@pytest.mark.parametrize(
    ("rows", "message"), [([[0, 0], [120, 45]], "latitude at row 1"), (X, "two columns")]
)
def test_haversine_refuses_other_coordinates(rows, message):
    with pytest.raises(ValueError, match=message):
        KMeans(1, metric="haversine").fit(rows)


@pytest.mark.parametrize("kind", CLASSES)
def test_cosine_ignores_the_length_of_a_row(kind):
    model = kind(4, metric="cosine", random_state=0).fit(X)
    lengths = 10.0 ** np.random.default_rng(0).uniform(-250, 250, (len(X), 1))
    np.testing.assert_array_equal(model.predict(X * lengths), model.labels_)


def test_a_row_of_zeros_lies_at_cosine_distance_one():
    rows = np.vstack([np.zeros(5), X])
    model, plain = (KMeans(4, metric="cosine", random_state=0).fit(a) for a in (rows, X))
    np.testing.assert_array_equal(model.cluster_centers_, plain.cluster_centers_)
    assert (model.labels_[0], model.transform(rows)[0].tolist()) == (0, [1] * 4)
    assert model.inertia_ == pytest.approx(plain.inertia_ + 1)
    np.testing.assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_))


def test_mahalanobis_ignores_units_and_redundant_columns():
    plain = KMeans(4, metric="mahalanobis", init=X[:4]).fit(X)
    rows = np.column_stack([X * [1e-150, 1, 1e150, 1, 1], X[:, 1] - X[:, 3], np.full(len(X), 7)])
    model = KMeans(4, metric="mahalanobis", init=rows[:4]).fit(rows)
    np.testing.assert_array_equal(model.labels_, plain.labels_)
    np.testing.assert_allclose(model.cluster_centers_[:, 2], plain.cluster_centers_[:, 2] * 1e150)


def test_a_given_inverse_covariance():
    VI = np.diag([1.0, 2, 3, 4, 5]) + 0.5
    model = KMeans.from_centers(X[:4], metric="mahalanobis", metric_params={"VI": VI})
    np.testing.assert_allclose(model.transform(X), cdist(X, X[:4], "mahalanobis", VI=VI), atol=1e-9)
    for bad in -VI, VI[:3]:
        with pytest.raises(ValueError, match="VI"):
            KMeans(metric="mahalanobis", metric_params={"VI": bad}).fit(X)


@pytest.mark.parametrize("kind", [KMeans, SoftKMeans])
@pytest.mark.parametrize(
    "options", [{"metric": "minkowski", "metric_params": {"p": 3}}, {"metric": "precomputed"}]
)
def test_a_metric_with_no_center_is_sent_to_medoids(kind, options):
    with pytest.raises(ValueError, match="Use KMedoids"):
        kind(2, **options).fit(X)


def euclidean(a, b):
    total = 0.0
    for f in range(len(a)):
        total += (a[f] - b[f]) ** 2
    return math.sqrt(total)


@pytest.mark.parametrize("kind", CLASSES)
def test_a_function_gives_what_its_metric_gives(kind):
    model, plain = (kind(3, metric=metric, init=B[3:6], tol=0).fit(B) for metric in (euclidean, "euclidean"))
    np.testing.assert_allclose(model.cluster_centers_, plain.cluster_centers_)
    assert model.inertia_ == pytest.approx(plain.inertia_)
    assert ari(y, kind(3, metric=euclidean, random_state=0).fit_predict(B)) == 1


def test_the_best_state_of_a_fit_that_gets_worse_is_kept():
    def lopsided(a, b):
        return a[0] - b[0] if a[0] >= b[0] else 50 * (b[0] - a[0])

    model = KMeans(1, metric=lopsided, init=[[0.0]]).fit(column(range(10)))
    assert (model.cluster_centers_.item(), model.inertia_) == (0, 285)


@pytest.fixture
def python_calls(monkeypatch):
    """Compiles at any size, and counts the distances that still went through Python."""
    calls, real = [], function._call_each
    monkeypatch.setattr(function, "_WORTH_COMPILING", 1)
    monkeypatch.setattr(
        function, "_call_each", lambda f, a, b: calls.append(len(a) * len(b)) or real(f, a, b)
    )
    return calls


STRETCH = 1.0


def stretched(a, b):
    return abs(a[0] - b[0]) * STRETCH


def test_a_function_is_compiled_afresh_for_each_fit(python_calls, monkeypatch):
    model = KMeans(3, metric=stretched, init=X[:3], max_iter=3)
    before = model.fit(X).inertia_
    monkeypatch.setitem(globals(), "STRETCH", 2.0)
    assert model.fit(X).inertia_ == pytest.approx(4 * before)
    assert sum(python_calls) < len(X)


def test_a_function_that_compiles_to_something_else_runs_plain(python_calls):
    def overflows(a, b):  # Python's integers grow; Numba's wrap
        return abs(a[0] - b[0]) * (1 if (len(a) << 62) > 0 else 3) * ((len(a) << 62) * 4 > 0)

    model = KMeans.from_centers(X[:1], metric=overflows)
    np.testing.assert_allclose(model.transform(X)[:, 0], np.abs(X[:, 0] - X[0, 0]))


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("error", [IndexError, ValueError])
def test_a_failing_function_reaches_the_caller_with_its_rows(kind, compiled, error, monkeypatch):
    monkeypatch.setattr(function, "_WORTH_COMPILING", 1 if compiled else np.inf)
    rows, raises = B.copy(), error is IndexError
    rows[211, 0] = 999

    def fragile(a, b):
        if a[0] == 999:
            return a[7] if raises else np.nan
        return abs(a[0] - b[0])

    with pytest.raises(error, match="between row 211 and row 1"):
        kind(2, metric=fragile, init=rows[1:3]).fit(rows, sample_weight=np.arange(300))
