"""KMeans: Lloyd's laws, its options, and its results beside the plain version."""

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from samples import B, U, blobs, column
from sklearn import cluster

from centroidal import KMeans


def test_four_points_by_hand():
    X = column([0, 1, 9, 13])
    model = KMeans(2, init=column([13, 0])).fit(X)
    assert model.cluster_centers_.tolist() == [[11], [0.5]]
    assert model.labels_.tolist() == [1, 1, 0, 0]
    assert (model.inertia_, model.n_iter_, model.score([[12]])) == (8.5, 2, -1)
    assert model.exemplars_.tolist() == [2, 0]
    assert model.transform([[3]]).tolist() == [[8, 2.5]]


@pytest.mark.parametrize(("n", "d", "k"), [(101, 3, 4), (20_003, 2, 37), (9001, 13, 21), (3001, 67, 130)])
def test_iterations_match_the_plain_version(n, d, k):
    X, weights = blobs(n, d, k // 2, 1.0)[0], np.random.default_rng(0).uniform(0.1, 3, n)
    model = KMeans(k, init=X[:k], max_iter=6, tol=0).fit(X, sample_weight=weights)
    np.testing.assert_allclose(model.cluster_centers_, reference.lloyd(X, X[:k], 6, weights), atol=1e-12)
    np.testing.assert_array_equal(model.labels_, reference.labels(X, model.cluster_centers_))
    assert model.inertia_ == pytest.approx(reference.inertia(X, model.cluster_centers_, weights), rel=1e-12)


def test_the_same_work_as_scikit_learn():
    X = U(2000)
    ours, theirs = (kind(12, init=X[:12], n_init=1, tol=0).fit(X) for kind in (KMeans, cluster.KMeans))
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-9)
    assert ours.n_iter_ == theirs.n_iter_


@given(st.integers(0, 2**32), st.integers(2, 12), st.booleans())
def test_the_cost_never_rises(seed, k, lattice):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 3)) * 3
    X, init = np.round(X) if lattice else X, rng.normal(size=(k, 3)) * 6
    costs = [KMeans(k, init=init, max_iter=i, tol=0).fit(X).inertia_ for i in range(1, 10)]
    assert (np.diff([reference.inertia(X, init), *costs]) <= 1e-9).all()


@given(st.integers(0, 2**32), st.integers(1, 9), st.sampled_from([1, 300]))
def test_ties_go_to_the_lowest_number_after_renumbering(seed, k, max_iter):
    X = np.random.default_rng(seed).integers(0, 5, (60, 2)).astype(float)
    model = KMeans(k, random_state=seed, init="random", effort="fast", max_iter=max_iter).fit(X)
    np.testing.assert_array_equal(model.labels_, reference.labels(X, model.cluster_centers_))
    np.testing.assert_array_equal(model.cluster_sizes_, np.sort(np.bincount(model.labels_))[::-1])


def test_a_function_gives_each_start():
    calls = []

    def init(X, n_clusters, random_state):
        calls.append(random_state.permutation(len(X))[:n_clusters])
        return X[calls[-1]]

    model = KMeans(3, init=init, n_init=4, random_state=0).fit(B)
    assert len({tuple(call) for call in calls}) == 4
    assert model.cluster_sizes_.tolist() == [100] * 3


def test_restarts_keep_the_lowest_cost():
    X = blobs(2000, 20, 30, 0.5)[0]
    one, many = (
        [KMeans(40, effort="fast", n_init=n, random_state=s).fit(X).inertia_ for s in range(4)]
        for n in (1, 6)
    )
    assert all(b <= a for a, b in zip(one, many, strict=True))
    assert sum(many) < sum(one)


def test_from_centers_copies_and_predicts():
    centers = np.array([[0.0, 0], [10, 0], [0, 10]])
    model, labels = KMeans.from_centers(centers), reference.labels(B, centers)
    cost = reference.inertia(B, centers)
    centers[:] = 0
    np.testing.assert_array_equal(model.predict(B), labels)
    assert model.score(B) == pytest.approx(-cost)


def test_progress_goes_to_standard_error_on_request(capsys):
    KMeans(3).fit(B)
    assert capsys.readouterr() == ("", "")
    KMeans(3, verbose=1).fit(B)
    out, err = capsys.readouterr()
    assert not out
    assert "Sweeping" in err


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 0},
        {"n_clusters": 2.5},
        {"effort": "max"},
        {"init": "forgy"},
        {"init": B[:2]},
        {"init": np.full((8, 2), np.nan)},
        {"n_init": 0},
        {"max_iter": 0},
        {"tol": -1},
        {"tol": np.nan},
        {"n_jobs": 0},
        {"random_state": "x"},
        {"metric": "nonsense"},
        {"device": "tpu"},
        {"algorithm": "quick"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        KMeans(**options).fit(B)
