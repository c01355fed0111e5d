"""Sparse rows give what their dense copy gives."""

import tracemalloc

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from test_labels import hard_inputs

from centroidal import KMeans, KMedoids, SoftKMeans

X = sparse.random_array((700, 90), density=0.06, format="csr", rng=np.random.default_rng(0))


@given(hard_inputs(), st.sampled_from([0.1, 0.5, 1]))
def test_labels_are_exact(case, density):
    rows, centers, rng = case
    rows, centers = (a * (rng.random(a.shape) < density) for a in (rows, centers))
    labels = KMeans.from_centers(centers).predict(sparse.csr_array(rows))
    np.testing.assert_array_equal(labels, reference.labels(rows, centers))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("k", [5, 41])
def test_a_fit_is_that_of_the_dense_copy(metric, k):
    init, weights = np.random.default_rng(0).random((k, 90)) / 30, np.arange(700) % 3
    model, plain = (
        KMeans(k, metric=metric, init=init, tol=0).fit(a, sample_weight=weights) for a in (X, X.toarray())
    )
    np.testing.assert_array_equal(model.labels_, plain.labels_)
    np.testing.assert_allclose(model.cluster_centers_, plain.cluster_centers_, atol=1e-12)
    np.testing.assert_allclose(model.transform(X), plain.transform(X.toarray()), atol=1e-12)
    assert model.inertia_ == pytest.approx(plain.inertia_, rel=1e-12)


@pytest.mark.parametrize("form", ["csc", "coo", "lil", "dok", "bsr"])
def test_every_format(form):
    model = KMeans(6, random_state=0)
    np.testing.assert_array_equal(
        model.fit_predict(sparse.csr_matrix(X).asformat(form)), model.fit_predict(X)
    )


def test_repeated_unsorted_integer_entries_are_summed_on_a_copy():
    rows = sparse.csr_matrix((np.array([200, 1, 200, 0], "u1"), [1, 0, 1, 0], [0, 3, 4]), (2, 2))
    assert KMeans(2, init=[[0, 0], [1, 300]]).fit(rows).cluster_centers_.tolist() == [[0, 0], [1, 400]]
    assert rows.indices.tolist() == [1, 0, 1, 0]


def test_an_offset_costs_no_precision():
    rows = np.column_stack([np.full(6, 1.7e9), [0, 1, 2, 10, 11, 12], np.zeros(6)])
    model = KMeans(2, init=rows[[0, 5]]).fit(sparse.csr_array(rows))
    assert model.inertia_ == pytest.approx(4)
    np.testing.assert_allclose(model.transform(sparse.csr_array(rows))[0], [1, 11])


def test_too_few_distinct_rows():
    with pytest.warns(ConvergenceWarning, match="only 3 distinct"):
        assert KMeans(5).fit(X[[1, 2, 3] * 7]).inertia_ == 0


def test_a_nan_is_located():
    rows = X.tolil()
    rows[70, 8] = np.nan
    with pytest.raises(ValueError, match="NaN at row 70, column 8"):
        KMeans().fit(rows)


def test_rows_are_never_made_dense():
    rows = sparse.random_array((20_000, 30_000), density=3e-4, format="csr", rng=np.random.default_rng(0))
    tracemalloc.start()
    KMeans(8, random_state=0).fit(rows).transform(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e8


@pytest.mark.parametrize("model", [KMeans(metric="manhattan"), SoftKMeans(), KMedoids()], ids=str)
def test_other_combinations_say_what_works(model):
    with pytest.raises(ValueError, match="Sparse rows work with KMeans"):
        model.fit(X)


def test_a_nan_written_into_wide_centers_is_refused():
    rows = sparse.random_array((200, 3000), density=0.01, format="csr", rng=0)
    model = KMeans(3, effort="fast").fit(rows)
    model.cluster_centers_[1, 7] = np.nan
    with pytest.raises(ValueError, match="cluster_centers_ is not usable"):
        model.predict(rows)


def test_shelving_the_centers_changes_no_bit(monkeypatch):
    rows = sparse.random_array((300, 5000), density=0.002, format="csr", rng=0)
    expected = KMeans(12, n_init=2, tol=0, random_state=0).fit(rows).cluster_centers_
    monkeypatch.setattr("centroidal.blocks.room._FREE_VALUES", 0)
    assert np.count_nonzero(expected) < expected.size / 10
    np.testing.assert_array_equal(
        KMeans(12, n_init=2, tol=0, random_state=0).fit(rows).cluster_centers_, expected
    )
