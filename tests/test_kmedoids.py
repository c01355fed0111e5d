"""KMedoids beside brute force and published optima, on every kind of input."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import B, blobs, column, public, y
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.model_selection import cross_val_score

from centroidal import KMedoids
from centroidal.algorithms.medoids import plan


def fit(X, k, weights=None, **options):
    return KMedoids(k, **{"random_state": 0, **options}).fit(X, sample_weight=weights)


@given(
    st.integers(0, 2**32),
    st.integers(1, 4),
    st.sampled_from(["euclidean", "cityblock", "cosine", "chebyshev"]),
)
def test_tiny_inputs_reach_the_optimum(seed, k, metric):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(11, 3)), rng.uniform(0.1, 3, 11)
    table = cdist(X, X, metric)
    best = min(
        weights @ table[:, list(chosen)].min(axis=1) for chosen in itertools.combinations(range(11), k)
    )
    assert fit(X, k, weights, metric=metric).inertia_ == pytest.approx(best, rel=1e-6)


def test_the_medoid_is_the_middle():
    assert fit(column(range(11)), 1).medoid_indices_.tolist() == [5]


def test_predict_gives_cluster_numbers():
    X = column([0, 1, 2, 10, 11, 12])
    model = fit(X, 2)
    assert sorted(model.medoid_indices_) == [1, 4]
    assert sorted(model.predict(X)) == [0, 0, 0, 1, 1, 1]
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_minkowski_takes_its_power():
    costs = {p: fit(B, 3, metric="minkowski", metric_params={"p": p}).inertia_ for p in (1, 5, np.inf)}
    assert costs[1] > costs[5] > costs[np.inf] == fit(B, 3, metric="chebyshev").inertia_


def test_standardized_distances_keep_the_fit_s_variances():
    model = fit(B * [1, 100], 3, metric="seuclidean")
    expected = cdist(
        B[:2] * [1, 100], model.cluster_centers_, "seuclidean", V=(B * [1, 100]).var(axis=0, ddof=1)
    )
    np.testing.assert_allclose(model.transform(B[:2] * [1, 100]), expected)


@pytest.mark.parametrize("condensed", [False, True])
@pytest.mark.parametrize("unit", [1, 1e200])
def test_precomputed(condensed, unit):
    distances = (pdist(B) if condensed else squareform(pdist(B))) * unit
    model, plain = fit(distances, 3, metric="precomputed"), fit(B, 3)
    assert sorted(model.medoid_indices_) == sorted(plain.medoid_indices_)
    assert model.inertia_ == pytest.approx(plain.inertia_ * unit)
    np.testing.assert_array_equal(model.predict(distances), model.labels_)
    new = cdist(B[:7] + 0.3, B) * unit
    np.testing.assert_array_equal(model.transform(new), new[:, model.medoid_indices_])
    with pytest.raises(ValueError, match="300 rows of the fit"):
        model.predict(new[:, :5])


def test_precomputed_in_cross_validation():
    scores = cross_val_score(KMedoids(3, metric="precomputed"), squareform(pdist(B)), cv=3)
    np.testing.assert_allclose(scores, cross_val_score(KMedoids(3), B, cv=3))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((3, 4)), "square"),
        (np.ones(4), "condensed"),
        (np.eye(3) - 1, "column 1 is -1"),
        (np.eye(3) * np.nan, "NaN"),
    ],
)
def test_a_bad_matrix_is_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        fit(matrix, 2, metric="precomputed")


def edit_distance(a, b):
    line = list(range(len(b) + 1))
    for i, x in enumerate(a):
        last, line = line, [i + 1]
        for j, z in enumerate(b):
            line.append(min(last[j] + (x != z), last[j + 1] + 1, line[j] + 1))
    return line[-1]


def test_objects():
    model = fit(["cat", "bat", "cap", "cot", "horse", "house", "mouse"], 2, metric=edit_distance)
    assert (model.cluster_centers_, model.inertia_) == (["cat", "house"], 5)
    assert model.predict(["louse", "hat"]).tolist() == [1, 0]
    assert model.transform(["hat"]).tolist() == [[1, 4]]
    sets = [{1, 2}, {1, 2, 3}, {1, 3}, {8}, {8, 9}]
    assert fit(sets, 2, metric=lambda a, b: len(a ^ b)).labels_.tolist() == [0, 0, 0, 1, 1]


def test_a_given_start_keeps_its_order():
    for init in [2, 0, 1], B[[2, 0, 1]] + 0.1:
        np.testing.assert_array_equal(fit(B, 3, init=init).labels_, (y + 1) % 3)
    with pytest.raises(ValueError, match="row numbers"):
        fit(B, 3, init=[0, 1, 300])


@pytest.mark.parametrize("effort", ["fast", "normal"])
@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_large_inputs_find_every_cluster(effort, metric):
    X, truth = blobs(70_003, 8, 12, 6.0)
    X[[5, 40_000, 70_000]], truth[[5, 40_000, 70_000]] = 1e6, 12
    model = fit(X, 13, effort=effort, metric=metric)
    assert ari(truth, model.labels_) > 0.999
    assert model.cluster_sizes_[-1] == 3
    np.testing.assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])


def test_with_no_room_for_a_table_medoids_still_improve(monkeypatch):
    monkeypatch.setattr(plan, "TABLE_VALUES", 20_000)
    X = blobs(3000, 2, 1)[0]
    assert fit(X, 60, init=np.arange(60)).inertia_ < 0.9 * cdist(X, X[:60]).min(axis=1).sum()


@pytest.mark.parametrize("number", [1, 5, 9, 14])
def test_published_p_median_optima(number):
    from scipy.sparse.csgraph import shortest_path

    problem = np.load(public(f"pmed/pmed{number}.npz"))
    (i, j, length), graph = problem["edges"].T, np.zeros((problem["n"],) * 2)
    graph[i, j] = length
    model = fit(shortest_path(graph, directed=False), int(problem["p"]), metric="precomputed", effort="best")
    assert model.inertia_ == problem["optimum"]
