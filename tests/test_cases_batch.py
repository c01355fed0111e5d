"""Inputs on which k-means tools are known to go wrong, each with its right result."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from samples import B, U, column, y
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari

from centroidal import KMeans

EFFORTS = ["fast", "normal", "best"]


def fit(X, k=3, weights=None, **options):
    return KMeans(k, **{"random_state": 0, **options}).fit(X, sample_weight=weights)


def test_map_coordinates_in_float32():
    X = (B * 10 + [5e5, 5e6]).astype("f4")
    model = fit(X)
    assert ari(y, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_transform_survives_an_offset():
    X = column([0, 1, 2, 10, 11, 12]) + 1.7e9
    assert sorted(fit(X, 2).transform(X)[0]) == [1, 11]


@pytest.mark.parametrize("constant", [7, 1e12, 1e300])
def test_constant_column(constant):
    X = np.column_stack([B, np.full(300, constant)])
    model, plain = fit(X), fit(B)
    np.testing.assert_array_equal(model.labels_, plain.labels_)
    np.testing.assert_allclose(model.transform(X), plain.transform(B))
    assert model.inertia_ == pytest.approx(plain.inertia_)


@pytest.mark.parametrize(("factor", "dtype"), [(1e30, "f4"), (1e-30, "f4"), (1e200, "f8"), (1e-200, "f8")])
def test_extreme_scales(factor, dtype):
    X = (B * factor).astype(dtype)
    model = fit(X)
    np.testing.assert_array_equal(model.labels_, fit(B).labels_)
    np.testing.assert_array_equal(model.predict(np.tile(X, (200, 1))), np.tile(model.labels_, 200))
    np.testing.assert_allclose(model.transform(X) / factor, fit(B).transform(B), rtol=1e-4)


def test_a_far_row_does_not_end_the_fit():
    X = np.vstack([U(3000), [1e4, 1e4]])
    init = X[[0, 1, 2, 3, 4, 5, -1]]
    assert fit(X, 7, init=init, tol=0).inertia_ == pytest.approx(89.82, abs=0.005)
    assert fit(X, 7, init=init).inertia_ < 1.01 * 89.82


def test_a_far_row_passing_through_a_cluster_leaves_no_trace():
    X = column([0.1, 0.2, 0.3, 1e15, 3e15])
    model = fit(X, 2, init=column([0, 4e15]), weights=[1, 1, 1, 1e-9, 1e-12], tol=0)
    np.testing.assert_allclose(
        model.cluster_centers_[0],
        np.average(
            X[model.labels_ == 0], axis=0, weights=np.array([1, 1, 1, 1e-9, 1e-12])[model.labels_ == 0]
        ),
    )
    X = column([1e15, 0.1, 0.2, 0.3, 1.2e15])
    model = fit(X, 2, init=column([0, 2.2e15]), tol=0)
    np.testing.assert_allclose(model.cluster_centers_, column([0.2, 1.1e15]), rtol=1e-14)


def test_a_row_of_weight_zero_is_as_if_absent():
    model, plain = fit(np.vstack([[1e6, 1e6], B]), weights=[0] + [1] * 300), fit(B)
    np.testing.assert_array_equal(model.cluster_centers_, plain.cluster_centers_)
    np.testing.assert_array_equal(model.labels_[1:], plain.labels_)
    np.testing.assert_array_equal(model.exemplars_, plain.exemplars_ + 1)
    assert model.inertia_ == plain.inertia_


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_integer_weights_are_repeated_rows(tol):
    X, weights = U(500), np.random.default_rng(2).integers(0, 5, 500)
    weighted = fit(X, 9, weights, init=X[:9], tol=tol)
    repeated = fit(X.repeat(weights, axis=0), 9, init=X[:9], tol=tol)
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    np.testing.assert_array_equal(weighted.cluster_sizes_, repeated.cluster_sizes_)
    assert (weighted.n_iter_, weighted.inertia_) == (repeated.n_iter_, pytest.approx(repeated.inertia_))


@pytest.mark.parametrize("unit", [1, 1e-300, 1e300])
def test_inertia_is_weighted(unit):
    weights = np.array([1, 1, 3, 3]) * unit
    model = fit(column([0, 2, 20, 22]), 2, weights)
    assert model.inertia_ / unit == pytest.approx(8)
    assert model.score(column([0, 2, 20, 22]), sample_weight=weights) / unit == pytest.approx(-8)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1], "negative at row 1"),
        ([1, 1, np.nan], "NaN at row 2"),
        ([0, 0, 0], "zero for every row"),
        ([1, 1], "3 rows"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        fit(column([1, 2, 3]), 2, weights)


@pytest.mark.parametrize("max_iter", [1, 300])
def test_labels_are_not_stale_after_a_repair(max_iter):
    X = column([2, 0, 3, 0, 0])
    model = fit(X, init=column([-1, 2, 1]), max_iter=max_iter)
    assert model.cluster_sizes_.all()
    assert max_iter == 1 or model.inertia_ == 0
    np.testing.assert_array_equal(model.labels_, model.predict(X))


@pytest.mark.parametrize("d", [1, 3])
@pytest.mark.parametrize("init", ["k-means++", "random", "array"])
def test_fewer_distinct_rows_than_clusters(d, init):
    X = np.tile(column([0.1] * 10 + [5.3] * 10), d)
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        model = fit(X, 4, init=np.tile(column([1, 2, 3, 9]), d) if init == "array" else init)
    assert set(model.cluster_centers_.ravel()) == {0.1, 5.3}
    assert len(set(model.labels_[:10])) == len(set(model.labels_[10:])) == 1


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_no_cluster_is_empty(seed, init):
    rng = np.random.default_rng(seed)
    X = U(20).repeat(rng.integers(1, 400, 20), axis=0)
    assert len(set(fit(X, 15, random_state=seed, init=init).labels_)) == 15
    assert len(set(fit(X, 15, init=np.zeros((15, 2)), max_iter=1).labels_)) == 15


def test_rows_that_differ_far_below_the_largest_are_distinct():
    assert len(set(fit(np.tile(column([0, 1e-200, 1e200]), 2), 3).labels_)) == 3


@pytest.mark.parametrize("effort", EFFORTS)
def test_three_far_rows_among_many_are_a_cluster(effort):
    X, far = U(400_000), [17, 200_001, 399_990]
    X[far] += 1e4
    assert np.flatnonzero(fit(X, 2, effort=effort).labels_).tolist() == far


@pytest.mark.parametrize("effort", EFFORTS)
def test_all_25_blobs_are_found(effort):
    grid = 8.0 * np.indices((5, 5)).reshape(2, -1).T
    for seed in range(3 if effort == "best" else 30):
        X = grid.repeat(60, axis=0) + np.random.default_rng(seed).normal(size=(1500, 2))
        centers = fit(X, 25, effort=effort, random_state=seed).cluster_centers_
        assert len(set(reference.labels(centers, grid))) == 25


def test_predict_takes_any_type():
    model, X = fit(B.astype("f4")), np.round(B)
    for rows in X.tolist(), X, X.astype(int), X.astype("f4"):
        np.testing.assert_array_equal(model.predict(rows), reference.labels(X, model.cluster_centers_))


def read_only(X):
    X.flags.writeable = False
    return X


FORMS = {
    "uint8": lambda X: X.astype("u1"),
    "int8": lambda X: (X - 128).astype("i1"),
    "uint64": lambda X: X.astype("u8"),
    "bool": lambda X: X > 128,
    "float16": lambda X: X.astype("f2"),
    "big-endian": lambda X: X.astype(">f8"),
    "read-only": read_only,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[::-1, ::2],
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "nullable pandas": lambda X: pd.DataFrame(X).astype("Int64"),
    "polars": lambda X: pl.DataFrame(X.astype(int)),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_layout_is_as_a_clean_copy(form):
    X = FORMS[form](np.random.default_rng(0).integers(0, 256, (400, 5)).astype(float))
    clean = np.array(X, dtype=float, order="C")
    init = np.unique(clean, axis=0)[::7][:4]
    model, plain = fit(X, 4, init=init), fit(clean, 4, init=init)
    np.testing.assert_array_equal(model.labels_, plain.labels_)
    np.testing.assert_array_equal(model.cluster_centers_, plain.cluster_centers_)


@pytest.mark.parametrize("n", [10, 60_000])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1.7e308, "limit")])
def test_a_bad_value_is_located(n, value, word):
    X, model = U(n), fit(B)
    X[n - 3, 1] = value
    weights = np.arange(n) % 2
    for call in fit, lambda X: fit(X, 3, weights), model.predict, model.transform, model.score:
        with pytest.raises(ValueError, match=f"(?=.*{word}).*row {n - 3}, column 1"):
            call(X)


def test_a_missing_cell_is_named_by_its_column():
    cells = {"age": [1, 2, 3], "income": [1, None, 3]}
    for frame in pd.DataFrame(cells), pd.DataFrame(cells, dtype="Int64"), pl.DataFrame(cells):
        with pytest.raises(ValueError, match="NaN at row 1, column 'income'"):
            fit(frame, 2)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_text_column_is_named(library):
    with pytest.raises(ValueError, match="'city'"):
        fit(library.DataFrame({"x": [1, 2, 3], "city": ["a", "b", "c"]}), 2)


@pytest.mark.parametrize("library", [pd, pl])
def test_reordered_columns_are_refused(library):
    frame = library.DataFrame({"a": B[:, 0], "b": B[:, 1]})
    with pytest.raises(ValueError, match="same order"):
        fit(frame).predict(frame[["b", "a"]])


@pytest.mark.parametrize(
    ("X", "message"),
    [(B[:3], "fewer clusters"), (B[:0], "minimum of 1 is required"), (B[:, 0], "Reshape your data")],
)
def test_unusable_shapes(X, message):
    with pytest.raises(ValueError, match=message):
        fit(X, 5)


def test_a_fit_that_was_cut_off_says_so():
    X = U(3000)
    assert not fit(X, 7, init=X[:7], max_iter=1).converged_
    assert fit(X, 7, init=X[:7]).converged_
