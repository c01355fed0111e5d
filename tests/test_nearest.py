"""`nearest` gives the definition's order by every path, and so does the quick path for a few rows."""

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import sheet
from scipy.sparse import csr_array
from test_labels import hard_inputs, near_ties, rough_sketcher

from centroidal import KMeans, KMedoids
from centroidal.assign import dense_ranking, ranking, shortlist
from centroidal.assign.coded_centers import CodedCenters
from centroidal.assign.screens.codes import can_code
from centroidal.assign.sketch_index import SketchIndex
from centroidal.assign.sketch_plan import SketchPlan
from centroidal.assign.sketches import principal_sketcher
from centroidal.blocks.frame import frame_of


def by_sketches(centers, frame, is_boxed):
    return SketchPlan(rough_sketcher(centers, frame), is_boxed).lay_out(centers, 1)


INDEXES = {
    "boxes": lambda centers, frame: by_sketches(centers, frame, True),
    "table of sketches": lambda centers, frame: by_sketches(centers, frame, False),
    "int16": lambda centers, frame: CodedCenters(centers, frame.place(centers, np.float32), frame, np.int16),
    "int8": lambda centers, frame: CodedCenters(centers, frame.place(centers, np.float32), frame, np.int8),
}


def lengths(X, centers, labels, power=2):
    gaps = np.abs(X[:, None].astype(float) - centers[labels])
    return np.hypot.reduce(gaps, axis=2) if power == 2 else gaps.sum(axis=2)


@pytest.mark.parametrize("path", INDEXES)
@given(hard_inputs(), st.sampled_from([2, 3, 17]))
@settings(max_examples=40)
def test_an_index_gives_the_definition_s_order(path, case, m):
    X, centers, _ = case
    X, m, frame = X[:40], min(m, len(centers)), frame_of(centers)
    assert can_code(frame.place(centers, np.float32))
    found = dense_ranking.rank_by_index(X, centers, INDEXES[path](centers, frame), frame, m, 1)
    np.testing.assert_array_equal(found.labels, reference.ranked(X, centers, m))


@pytest.mark.parametrize("way", ["euclidean", "manhattan", "sparse", "table"])
@given(hard_inputs(), st.sampled_from([1, 2, 5]))
@settings(max_examples=40)
def test_labels_and_distances_at_any_scale(way, case, m):
    X, centers, _ = case
    X, m, power = X[:40], min(m, len(centers)), 1 if way == "manhattan" else 2
    model = KMeans.from_centers(centers, metric="manhattan" if power == 1 else "euclidean")
    with pytest.MonkeyPatch.context() as patch:
        if way == "table":
            patch.setattr(ranking, "MOST_INSERTED", 0)
        labels, distances = model.nearest(csr_array(X) if way == "sparse" else X, m)
    np.testing.assert_array_equal(labels, reference.ranked(X, centers, m, power))
    np.testing.assert_allclose(distances, lengths(X, centers, labels, power), rtol=1e-8)


@pytest.mark.parametrize(("kind", "index"), [("sheet", SketchIndex), ("noise", CodedCenters)])
def test_sketches_are_chosen_only_where_they_rule_out_much(kind, index, monkeypatch):
    X = sheet(12_000, 96) if kind == "sheet" else np.random.default_rng(0).normal(size=(12_000, 96))
    X = X.astype(np.float32)
    model = KMeans.from_centers(X[:3000] * 0.9)
    used = []
    search = index.search
    monkeypatch.setattr(index, "search", lambda self, X, *rest: used.append(len(X)) or search(self, X, *rest))
    labels, distances = model.nearest(X, 4)
    assert len(X) in used
    assert distances.dtype == np.float32
    some = slice(None, None, 200)
    np.testing.assert_array_equal(labels[some], reference.ranked(X[some], model.cluster_centers_, 4))
    np.testing.assert_allclose(distances, lengths(X, model.cluster_centers_, labels), rtol=1e-6)
    np.testing.assert_array_equal(labels[:, 0], model.predict(X))
    X[7777, 5] = np.nan
    for call in model.predict, lambda X: model.nearest(X, 4):
        with pytest.raises(ValueError, match=r"row 7777, column 5"):
            call(X)


def test_centers_whose_numbers_fall_in_step_with_the_table_s_classes():
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(1024, 16)) + np.tile(rng.normal(size=(32, 16)) * 10, (32, 1))
    X = centers[::7] + 0.01
    frame = frame_of(centers)
    index = INDEXES["int16"](centers, frame)
    expected = reference.ranked(X, centers, 8)
    np.testing.assert_array_equal(
        dense_ranking.rank_by_index(X, centers, index, frame, 8, 1).labels, expected
    )
    np.testing.assert_array_equal(index.list_nearest(X, 8, 1)[:, 0], expected[:, 0])


@pytest.mark.parametrize("decay", [0, 0.1, 0.7])
def test_axes_lose_no_length_however_steeply_the_spread_falls(decay):
    points = 5 + np.random.default_rng(0).normal(size=(600, 40)) * decay ** np.arange(40)
    sketcher = principal_sketcher(points, frame_of(points), 24, 1)
    squares = sketcher.sketch(points) ** 2
    assert squares[:, -1].sum() < 1e-3 * squares.sum()
    assert np.linalg.norm(sketcher.axes.astype(float), 2) < 1 + 1e-6


def test_all_of_many_centers_with_a_far_one_last():
    X = sheet(620, 8)
    centers = X[20:].copy()
    centers[5, 0] = 1e200
    labels, distances = KMeans.from_centers(centers).nearest(X[:20], 600)
    np.testing.assert_array_equal(labels, reference.costs(X[:20], centers).argsort(axis=1, kind="stable"))
    np.testing.assert_allclose(distances, lengths(X[:20], centers, labels))


@pytest.mark.parametrize("m", [0, -1, 4, 1.0, True, "2", None])
def test_a_bad_m_is_named(m):
    with pytest.raises(ValueError, match="m must be an integer from 1 to the number of clusters, 3"):
        KMeans.from_centers(np.eye(3)).nearest(np.eye(3), m)


def test_a_blank_row_is_as_far_from_every_direction():
    labels, distances = KMeans.from_centers(np.eye(3), metric="cosine").nearest([[0, 0, 0], [0, 0, 2]], 2)
    assert labels.tolist() == [[0, 1], [2, 0]]
    np.testing.assert_allclose(distances, [[1, 1], [0, 1]], atol=1e-15)


def test_ties_among_medoids_go_to_the_lower_number():
    X = np.random.default_rng(0).integers(2, size=(200, 5))
    model = KMedoids(6, metric="hamming", random_state=0).fit(X)
    labels, _ = model.nearest(X, np.int8(4))
    np.testing.assert_array_equal(labels, model.transform(X).argsort(axis=1, kind="stable")[:, :4])


# A few rows


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("rows_type", "centers_type"), [("f4", "f4"), ("f8", "f4"), ("f4", "f8")])
def test_a_few_rows_get_the_answers_of_many(metric, rows_type, centers_type):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(130, 37))
    centers /= np.linalg.norm(centers, axis=1, keepdims=True)
    centers[100:] = centers[:30]
    X = np.concatenate([near_ties(rng, 150, centers[28:34]), rng.normal(size=(50, 37))]).astype(rows_type)
    X[-1] = 0
    model = KMeans.from_centers(centers.astype(centers_type), metric=metric)
    assert shortlist.repays(5, centers)
    assert not shortlist.repays(len(X), centers)
    labels, distances = model.nearest(X, 3)
    assert [model.predict(row[None]).item() for row in X] == labels[:, 0].tolist()
    for start in range(0, len(X), 5):
        few = slice(start, start + 5)
        np.testing.assert_array_equal(model.predict(X[few]), labels[few, 0])
        np.testing.assert_array_equal(model.nearest(X[few], 3)[0], labels[few])
        np.testing.assert_allclose(model.nearest(X[few], 3)[1], distances[few], rtol=1e-6)


def test_too_small_a_margin_for_a_few_rows_is_caught(monkeypatch):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(100, 40)).astype(np.float32)
    X = near_ties(rng, 300, centers[:4].astype(float)).astype(np.float32)
    model = KMeans.from_centers(centers)
    expected = reference.labels(X, centers).tolist()
    assert [model.predict(row[None]).item() for row in X] == expected
    monkeypatch.setattr(shortlist, "rounding", lambda d: 0.0)
    assert [model.predict(row[None]).item() for row in X] != expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_one_row_sees_changed_centers(metric):
    centers = np.random.default_rng(0).normal(size=(1001, 8)) / 8**0.5
    centers /= np.linalg.norm(centers, axis=1, keepdims=True)
    model = KMeans.from_centers(centers.copy(), metric=metric)
    row = centers[700:701]
    assert model.predict(row).tolist() == [700]
    model.cluster_centers_[[700, 1000]] = centers[[1000, 700]]
    assert model.predict(row).tolist() == [1000]
    model.cluster_centers_ = np.asfortranarray(centers[::-1])
    assert model.predict(row).tolist() == model.predict(row.tolist()).tolist() == [300]
    model.cluster_centers_ = centers[:, :7]
    with pytest.raises(ValueError, match="cluster_centers_"):
        model.predict(row)


def test_one_row_is_checked_like_many():
    centers = np.random.default_rng(0).normal(size=(1000, 3))
    model = KMeans.from_centers(centers)
    for bad in np.nan, np.inf:
        with pytest.raises(ValueError, match="row 0, column 1"):
            model.predict(np.array([[0, bad, 0]]))
    with pytest.raises(ValueError, match="4 features"):
        model.predict(np.zeros((1, 4)))
    for scale in 1e-200, 1e200:
        assert KMeans.from_centers(centers * scale).predict(centers[5:6] * 1.0001 * scale).tolist() == [5]
    named = KMeans.from_centers(pd.DataFrame(centers, columns=list("abc")))
    assert named.predict(pd.DataFrame(centers[5:6], columns=list("abc"))).tolist() == [5]
    for call in named.predict, named.nearest, named.transform:
        with pytest.warns(UserWarning, match="feature names") as caught:
            call(centers[5:6])
        assert caught[0].filename == __file__
