"""KMedoids on precomputed distances as users come by them, and on rows that are objects."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from samples import B, U, blobs, y
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics.pairwise import cosine_similarity

import centroidal
from centroidal import KMedoids
from centroidal.data.distances import read_distances

D = cdist(B, B)
D.flags.writeable = False


def fit(X, metric="precomputed", k=3):
    return KMedoids(k, metric=metric, random_state=0).fit(X)


def with_huge_pair(matrix):
    matrix = matrix.copy()
    matrix[0, 1] = matrix[1, 0] = np.finfo(float).max
    return matrix


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("noise", [1, 0])
def test_one_minus_the_cosine(dtype, noise):
    X, truth = blobs(90, 300, 3)
    X = X if noise else X[truth] * (1 + U(90)[:, :1])
    given = 1 - cosine_similarity(X.astype(dtype))
    given.flags.writeable = False
    assert given.min() < 0
    for matrix in given, given.astype(float), np.triu(given):
        model = fit(matrix)
        assert ari(truth, model.labels_) == 1
        assert_array_equal(model.predict(matrix), model.labels_)
    assert_array_equal(model.predict(given[:40]), model.labels_[:40])
    assert ari(truth, fit(squareform(given, checks=False)).labels_) == 1


@pytest.mark.parametrize("triangle", [np.triu, np.tril])
def test_a_triangle_is_mirrored(triangle):
    given = triangle(D)
    model, plain = fit(given), fit(D)
    assert model.inertia_ == plain.inertia_
    assert_array_equal(model.transform(given), plain.transform(D))
    assert_array_equal(given, triangle(D))
    with pytest.raises(ValueError, match="zeros on its diagonal"):
        fit(triangle(D + 1))


SIMILARITIES = {
    "exponential": np.exp(-D),
    "in tiny units": np.exp(-D) * 1e-200,
    "with a huge pair": with_huge_pair(np.exp(-D)),
    "a triangle": np.triu(np.exp(-D)),
    "cosine": cosine_similarity(B),
    "products": (B + 9) @ (B + 9).T,
    "negated": -D,
    "same cluster": y[:, None] == y,
}


@pytest.mark.parametrize("name", SIMILARITIES)
def test_a_similarity_is_refused(name):
    with pytest.raises(ValueError, match="similarity"):
        fit(SIMILARITIES[name])


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_a_huge_pair_hides_no_negative_distance(unit):
    matrix = with_huge_pair(D * unit)
    matrix[5, 7] = -0.1 * unit
    with pytest.raises(ValueError, match="row 5, column 7"):
        fit(matrix)


def test_asymmetric_dissimilarities_are_taken_as_they_are():
    noise = np.random.default_rng(0).random(D.shape)
    for matrix in D * (1 + noise), D + noise, noise, with_huge_pair(D + noise):
        assert read_distances(matrix).matrix is matrix


def test_mending_takes_one_copy():
    matrix = np.asfortranarray(np.triu(cdist(U(3500), U(3500)).astype("f4")))
    tracemalloc.start()
    read_distances(matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * matrix.nbytes


def test_a_frame_of_distances_must_keep_its_order():
    frame = pd.DataFrame(D).add_prefix("row")
    model = fit(frame)
    assert_array_equal(model.predict(frame[:9]), model.predict(D[:9]))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame.iloc[:9, ::-1])


def mixed(a, b):
    return abs(a[0] - b[0]) + 100 * (a[1] != b[1])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_the_rows_of_a_frame_with_text_are_objects(make, tmp_path):
    cells = {"age": [1, 2, 3, 1, 2, 3], "city": list("aaabbb")}
    fitted = fit(make(cells), mixed, 2)
    fitted.save(tmp_path / "model")
    for model in fitted, centroidal.load(tmp_path / "model", metric=mixed):
        assert sorted(map(list, model.cluster_centers_)) == [[2, "a"], [2, "b"]]
        assert_array_equal(model.predict(make(cells)), model.labels_)
        assert model.predict([(9, "b")]) == model.labels_[-1]
        with pytest.raises(ValueError, match="same order"):
            model.predict(make(dict(reversed(cells.items()))))


def level(a, b):
    return abs(a.mean() - b.mean())


@pytest.mark.parametrize("lengths", [[4] * 6, [2, 3, 4] * 2], ids=["equal", "ragged"])
def test_series_of_other_lengths(lengths):
    model = fit([np.full(n, 10.0 * (i % 2)) for i, n in enumerate(lengths)], level, 2)
    ragged = [np.full(7, 1.0), np.full(2, 9.0)]
    for new in ragged, pd.Series(ragged), pa.array(ragged), np.array([[1, 1, 1], [9, 9, 9]]):
        assert_array_equal(model.predict(new), model.labels_[:2])
        assert model.score(new) == -2


@pytest.mark.parametrize(("new", "message"), [(B[:, :1], "1 features"), (B[0], "Reshape")])
def test_what_numpy_would_broadcast_is_refused(new, message):
    with pytest.raises(ValueError, match=message):
        fit(B[:20], lambda a, b: np.abs(a - b).sum()).predict(new)
