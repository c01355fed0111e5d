"""StreamKMeans: one pass is as good as a batch, and nothing depends on who asked when."""

import pickle

import numpy as np
import pytest
import reference
from hypothesis import example, given, settings
from hypothesis import strategies as st
from samples import B, blobs, y
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score as ari

from centroidal import KMeans, StreamKMeans, load
from centroidal.algorithms.stream import stream
from centroidal.algorithms.stream.condense import Weighted, condense


def cost(X, centers):
    return -KMeans.from_centers(centers).score(X)


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
@pytest.mark.parametrize("d", [2, 30])
def test_one_pass_is_as_good_as_a_batch(order, d):
    X = blobs(50_001, d, 12, 40 / d)[0]
    X[-2:] += 1e4
    X = X[X[:, 0].argsort()] if order == "sorted" else X
    model = StreamKMeans(13, random_state=0)
    for part in np.array_split(X, 37):
        model.partial_fit(part)
    assert cost(X, model.cluster_centers_) < 1.02 * KMeans(13, random_state=0).fit(X).inertia_
    np.testing.assert_array_equal(model.predict(X[:999]), reference.labels(X[:999], model.cluster_centers_))


def test_condensing_keeps_weight_mean_and_cost():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(5000, 5)) + 1e6, rng.uniform(1, 9, 5000)
    small, mean = condense(Weighted(X, weights), 100), np.average(X, axis=0, weights=weights)
    assert (len(small.points), small.weights.sum()) == (100, pytest.approx(weights.sum()))
    np.testing.assert_allclose(np.average(small.points, axis=0, weights=small.weights), mean, rtol=1e-14)
    assert reference.inertia(small.points, [mean], small.weights) + small.lost**2 == pytest.approx(
        reference.inertia(X, [mean], weights)
    )
    few = condense(Weighted(X[rng.integers(7, size=5000)], weights), 100)
    np.testing.assert_allclose(np.unique(few.points, axis=0), np.unique(X[:7], axis=0), rtol=1e-14)


@pytest.mark.parametrize("place", [0, 1, 1999])
@pytest.mark.parametrize(
    "far", [[1e9], [9.97e36], [-1e300], [1e307, -1e307], [1e20, 1e100, 1e300], [1e300] * 3], ids=str
)
def test_far_cells_cost_the_other_rows_only_their_own_points(far, place):
    X = blobs(2000, 5, 6)[0]
    X[:, 2] = 0  # so that far cells of both signs leave the mean where it was
    far_rows = np.tile(X[:1], (len(far), 1))
    far_rows[:, 2] = far
    both = np.insert(X, place, far_rows, axis=0)
    alone = condense(Weighted(X, np.ones(len(X))), 200)
    small = condense(Weighted(both, np.ones(len(both))), 200 + len(set(far)))
    is_far = small.points[:, 2] != 0
    np.testing.assert_array_equal(np.unique(small.points[is_far], axis=0), np.unique(far_rows, axis=0))
    points, weights, mean = small.points[~is_far], small.weights[~is_far], X.mean(axis=0)
    assert (len(points), weights.sum()) == (200, 2000)
    assert small.lost < 1.03 * alone.lost
    np.testing.assert_allclose(np.average(points, axis=0, weights=weights), mean, atol=1e-10)
    total = reference.inertia(points, [mean], weights) + small.lost**2
    assert total == pytest.approx(reference.inertia(X, [mean]))


def test_rows_that_share_a_far_cell_are_told_apart_by_their_other_cells():
    X = np.column_stack([B, np.where(np.arange(300) % 2, 9.97e36, 0)])
    small = condense(Weighted(X, np.ones(300)), 40)
    assert set(small.points[:, 2]) == {0, 9.97e36}
    assert small.lost**2 < 300


def test_a_loss_past_the_largest_float_is_saved(tmp_path):
    X = np.random.default_rng(0).uniform(-1e307, 1e307, (500, 20))
    model = StreamKMeans(2, summary_size=4, random_state=0).partial_fit(X)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").centers == model.centers


@settings(max_examples=12)
@given(
    exponent=st.integers(4, 307),
    sign=st.sampled_from([-1, 1]),
    place=st.integers(0, 1499),
    summary_size=st.sampled_from([100, "auto"]),
)
@example(exponent=37, sign=1, place=0, summary_size=100)
@example(exponent=307, sign=-1, place=1499, summary_size="auto")
def test_a_far_cell_takes_one_cluster_and_leaves_the_others_alone(exponent, sign, place, summary_size):
    X = blobs(1500, 20, 10)[0]
    others = np.delete(X, place, axis=0)
    X[place, 1] = sign * float(f"1e{exponent}")
    alone = StreamKMeans(10, summary_size=summary_size, random_state=0).partial_fit(others)
    model = StreamKMeans(11, summary_size=summary_size, random_state=0).partial_fit(X)
    centers = np.delete(model.cluster_centers_, model.predict(X[[place]]), axis=0)
    assert reference.inertia(others, centers) < 1.01 * reference.inertia(others, alone.cluster_centers_)


@pytest.mark.parametrize("unit", [2.0**-600, 1, 2.0**600])
def test_a_far_row_is_a_surprise_and_ordinary_rows_are_not(unit, monkeypatch):
    X, truth = blobs(1200, 3, 5, 30.0)
    X[1030, 0] = 1e5
    X *= unit
    model = StreamKMeans(6, random_state=0).partial_fit(X[:1025])
    model.predict(X[:1])
    np.testing.assert_array_equal(model.partial_fit(X[1025:1152]).cluster_centers_.max(), X.max())

    monkeypatch.delattr(stream, "recluster")
    before = model.cluster_centers_
    labels = model.partial_fit(X[1152:1170]).predict(X[:1000])
    assert ari(truth[:1000], labels) == 1
    assert (model.cluster_centers_ != before).any(axis=1).sum() == 5


def test_asking_changes_no_later_answer():
    X = blobs(9000, 3, 5, 2.0)[0]
    X[4000:] += np.linspace(0, 9, 5000)[:, None]
    asked, rng = StreamKMeans(5, summary_size=10, random_state=0), np.random.default_rng(0)
    stops = np.unique(np.append(rng.integers(1, 9000, 30), [1, 2, 5, 9, 69, 70, 71, 140]))
    for start, stop in zip([0, *stops], stops, strict=False):
        asked.learn_many(X[start:stop])
        quiet = StreamKMeans(5, summary_size=10, random_state=0).partial_fit(X[:stop])
        np.testing.assert_array_equal(asked.cluster_centers_, quiet.cluster_centers_)


def test_cluster_numbers_stay_steady():
    X, truth = blobs(40_000, 4, 7, 8.0)
    X = X[np.random.default_rng(0).permutation(len(X))]
    model, answers = StreamKMeans(7, random_state=0).partial_fit(X[:128]), set()
    for part in np.array_split(X[128:], 60):
        answers.add(model.partial_fit(part).predict(X[:200]).tobytes())
    assert (len(answers), len(set(truth))) == (1, 7)


def test_memory_stops_growing():
    model, sizes = StreamKMeans(3, summary_size=20, random_state=0), []
    for _ in range(12):
        model.learn_many(np.tile(B, (70, 1)))
        sizes.append(len(pickle.dumps(model)))
    assert max(sizes) < 1.1 * sizes[0]


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units(unit):
    X = B * unit
    model = StreamKMeans(3, summary_size=20, random_state=0).partial_fit(X[y.argsort()])
    centers, labels = model.cluster_centers_, model.predict(X)
    assert ari(y, labels) == 1
    for size in 1, 64, 65:  # small batches take another path than large ones
        parts = [model.predict(X[start : start + size]) for start in range(0, len(X), size)]
        np.testing.assert_array_equal(np.concatenate(parts), labels)
    assert [model.predict_one(dict(enumerate(row))) for row in X.tolist()] == labels.tolist()

    by_first_column = reference.labels(X[:, :1], centers[:, :1])
    X[:, 1] = np.nan
    np.testing.assert_array_equal(model.predict_many(X), by_first_column)
    assert [model.predict_one(dict(enumerate(row))) for row in X.tolist()] == by_first_column.tolist()


def test_merging_two_halves():
    a, b = (StreamKMeans(3, summary_size=10, random_state=0).partial_fit(B[rows]) for rows in (y == 0, y > 0))
    before = pickle.dumps(b)
    assert ari(y, a.merge(b).predict(B)) == 1
    assert pickle.dumps(b) == before


def test_fewer_rows_than_clusters():
    model = StreamKMeans(5).partial_fit(np.empty((0, 2)))
    with pytest.raises(NotFittedError):
        model.predict(B)
    assert len(set(model.partial_fit(B[:2]).predict(B[:2]))) == 2
    assert model.cluster_centers_.shape == (5, 2)


def test_scikit_learn_s_methods_refuse_other_columns():
    model = StreamKMeans(3).partial_fit(B)
    for call in model.partial_fit, model.predict:
        with pytest.raises(ValueError, match="2 features"):
            call(B[:, :1])
