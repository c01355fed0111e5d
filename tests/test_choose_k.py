"""Choosing k: the scores, the range, the model that comes back, and far rows."""

import dask.array as da
import numpy as np
import pytest
from samples import B, U, blobs
from scipy import sparse
from sklearn import metrics

from centroidal import KMeans, choose_k

KS = range(2, 10)
INDICES = "silhouette", "calinski_harabasz", "davies_bouldin"


def seven_blobs(n=700):
    """One in the middle of a ring of six."""
    truth = np.arange(n) % 7
    angles = np.pi / 3 * truth
    centers = 15 * (truth > 0)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return centers + np.random.default_rng(0).normal(size=(n, 2)), truth


def best_row(choice):
    assert choice.scores["k"][np.nanargmax(choice.scores["silhouette"])] == choice.best_k
    return {
        name: values[choice.scores["k"] == choice.best_k].item() for name, values in choice.scores.items()
    }


def check_model(choice, X):
    model = choice.model
    assert model.n_clusters == len(model.cluster_centers_) == choice.best_k
    assert np.array_equal(np.asarray(model.labels_), np.asarray(model.predict(X)))
    assert (np.diff(model.cluster_sizes_) <= 0).all()
    assert best_row(choice)["cost"] == model.inertia_


def check_blobs(choice, X, truth, far):
    check_model(choice, X)
    assert (choice.far_rows.tolist(), choice.clear) == (list(far), True)
    labels = np.asarray(choice.model.labels_)
    assert metrics.adjusted_rand_score(np.delete(truth, far), np.delete(labels, far)) == 1


def test_the_scores_are_scikit_learn_s():
    choice = choose_k(B, [1, 3, 2], random_state=0)
    assert (choice.best_k, choice.scores["k"].tolist(), choice.clear) == (3, [1, 2, 3], True)
    assert "last that was tried" in choice.notes[0]
    assert choice.scores["cost"][-1] == pytest.approx(choice.model.inertia_)
    for name in "silhouette", "calinski_harabasz", "davies_bouldin":
        assert choice.scores[name][-1] == pytest.approx(
            getattr(metrics, f"{name}_score")(B, choice.model.labels_)
        )


def test_a_function_measures_the_gaps_between_centers_too():
    choice = choose_k(B[:90], [3], metric=lambda a, b: np.hypot(*(a - b)), random_state=0)
    expected = metrics.davies_bouldin_score(B[:90], choice.model.labels_)
    assert choice.scores["davies_bouldin"][0] == pytest.approx(expected)


def test_the_range_widens_to_find_many_clusters():
    X = 12.0 * np.indices((7, 7)).reshape(2, -1).T.repeat(60, axis=0) + np.random.default_rng(0).normal(
        size=(2940, 2)
    )
    choice = choose_k(X, random_state=0)
    assert (choice.best_k, choice.notes) == (49, [])


@pytest.mark.parametrize(
    "X", [U(2000), blobs(1000, 8, 1)[0], blobs(500, 1, 1)[0], U(3000) * [1, 9]], ids=lambda X: str(X.shape)
)
def test_it_says_when_there_are_no_clear_clusters(X):
    choice = choose_k(X, random_state=0)
    assert not choice.clear
    assert "no clear clusters" in repr(choice)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_choosing_on_large_weighted_or_sparse_rows(metric):
    X = blobs(9000, 10, 5)[0]
    assert (
        choose_k(X, range(2, 9), metric=metric, sample_weight=np.arange(9000) % 3, random_state=0).best_k == 5
    )
    assert (
        metric == "manhattan" or choose_k(sparse.csr_array(X[:500]), range(2, 9), metric=metric).best_k == 5
    )


@pytest.mark.parametrize("ks", [[], [1], [0, 3], 5, [2.5]], ids=str)
def test_a_bad_range_is_refused(ks):
    with pytest.raises(ValueError, match="ks must"):
        choose_k(B, ks)


@pytest.mark.parametrize("options", [{}, {"n_init": 2}, {"effort": "fast"}], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_the_model_is_the_clustering_that_was_scored(seed, options):
    """Heavy tails have many local optima, of very different silhouettes."""
    X = np.random.default_rng(seed).standard_t(2, (600, 3))
    choice = choose_k(X, range(4, 9), random_state=seed, **options)
    check_model(choice, X)
    others = np.delete(np.arange(len(X)), choice.far_rows)
    rows, labels = X[others], choice.model.labels_[others]
    assert best_row(choice)["silhouette"] == pytest.approx(metrics.silhouette_score(rows, labels))
    within = -choice.model.score(rows)  # far rows may pull a center off the others' mean
    between = ((rows - rows.mean(axis=0)) ** 2).sum() - within
    k = len(set(labels))
    assert best_row(choice)["calinski_harabasz"] == pytest.approx(
        between / within * (len(rows) - k) / (k - 1)
    )


def test_the_model_has_converged_on_all_the_rows():
    X = U(20_000)
    model = choose_k(X, [5], tol=0, random_state=0).model
    means = [X[model.labels_ == label].mean(axis=0) for label in range(5)]
    assert model.converged_
    assert np.allclose(model.cluster_centers_, means, rtol=1e-12)


def test_a_single_column_gets_its_optimum():
    X = U(3000)[:, :1]
    assert choose_k(X, [17], random_state=0).model.inertia_ == pytest.approx(KMeans(17).fit(X).inertia_, 1e-9)


def test_one_far_cell_gets_a_cluster_and_a_note():
    X, truth = seven_blobs()
    X[3, 0] = 9999
    choice = choose_k(X, random_state=0)
    check_blobs(choice, X, truth, [3])
    assert choice.model.cluster_sizes_.tolist() == [100] * 6 + [99, 1]
    assert choice.notes == [
        "Far from all the others, and left out of the choice: row 3. "
        "Far rows form cluster 7, and the rest form 7 clusters."
    ]
    others = np.delete(X, 3, axis=0), np.delete(choice.model.labels_, 3)
    for name in INDICES:
        assert best_row(choice)[name] == pytest.approx(getattr(metrics, f"{name}_score")(*others))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "mahalanobis"])
@pytest.mark.parametrize("size", [300, 1e300])
@pytest.mark.parametrize("kind", ["together", "all around", "of many sizes"])
def test_far_rows_leave_the_blobs_whole(kind, size, metric):
    X, truth = seven_blobs(1200)
    angles = np.arange(12) * np.pi / 6
    if kind == "all around":
        X[:12] = size * np.column_stack([np.cos(angles), np.sin(angles)])
    else:
        X[:12, 0] = size if kind == "together" else np.geomspace(200, size, 12)
    check_blobs(choose_k(X, range(6, 22), metric=metric, random_state=0), X, truth, range(12))


@pytest.mark.parametrize(
    ("metric", "place", "far"),
    [
        ("haversine", lambda X: X / 300 + [41, -74], [0, 0]),
        ("cosine", lambda X: np.column_stack([X, np.full(len(X), 500)]), [1, 0, 0]),
        (lambda a, b: abs(a[0] - b[0]) + abs(a[1] - b[1]), lambda X: X, [9999, 0]),
    ],
    ids=["haversine", "cosine", "function"],
)
def test_far_is_by_the_metric(metric, place, far):
    X, truth = seven_blobs(70)
    X = place(X)
    X[3] = far
    check_blobs(choose_k(X, [7, 8], metric=metric, random_state=0), X, truth, [3])


@pytest.mark.parametrize("kind", ["sparse", "file", "dask"])
def test_far_rows_wherever_the_rows_are(kind, tmp_path, small_chunks):
    X, truth = seven_blobs(28_000)
    X[[5, 20_001], 1] = 1e6
    np.save(tmp_path / "rows.npy", X)
    rows = {"sparse": sparse.csr_array(X), "file": tmp_path / "rows.npy", "dask": da.from_array(X, (9000, 2))}
    choice = choose_k(rows[kind], [2, 8], sample_weight=np.arange(len(X)) % 4, random_state=0)
    check_blobs(choice, rows[kind], truth, [5, 20_001])


@pytest.mark.parametrize(("weight", "far", "k"), [(0, [], 7), (3, [3], 8), (300, [], 2)])
def test_rows_are_few_by_weight(weight, far, k):
    X, _ = seven_blobs()
    X[3, 0] = 9999
    choice = choose_k(X, KS, sample_weight=np.where(np.arange(700) == 3, weight, 1), random_state=0)
    assert (choice.far_rows.tolist(), choice.best_k) == (far, k)


@pytest.mark.parametrize("count", [1, 10])
def test_noise_with_far_cells_is_not_clear(count):
    X = U(1000)
    X[:count, 0] = 9999
    choice = choose_k(X, KS, random_state=0)
    assert (choice.clear, len(choice.far_rows)) == (False, count)


@pytest.mark.parametrize("distance", [50, 65, 80, 100, 1000])
def test_a_small_cluster_stays_whole(distance):
    X, truth = seven_blobs(1400)
    X[:14] = [distance, 0] + 3 * np.random.default_rng(1).normal(size=(14, 2))
    truth[:14] = 7
    assert metrics.adjusted_rand_score(truth, choose_k(X, KS, random_state=0).model.labels_) == 1


@pytest.mark.parametrize("ks", [[3], range(2, 5), range(1, 12), [2, 8, 16]], ids=str)
@pytest.mark.parametrize("count", [1, 12])
def test_far_rows_take_their_clusters_out_of_the_given_ks(ks, count):
    X, _ = seven_blobs()
    X[:count] = np.random.default_rng(0).normal(size=(count, 2)) * 1e4
    choice = choose_k(X, ks, random_state=0)
    assert choice.scores["k"].tolist() == list(ks)
    assert choice.best_k == choice.model.n_clusters == len(choice.model.cluster_centers_)
    assert choice.scores["cost"][list(ks).index(choice.best_k)] == choice.model.inertia_
    assert ("got a single cluster" in " ".join(choice.notes)) == (count > 1 and max(ks) < 5)


@pytest.mark.parametrize(("n", "count"), [(70, 2), (140, 3), (7000, 200)])
def test_a_handful_of_far_rows_or_a_few_in_a_hundred(n, count):
    X, truth = seven_blobs(n)
    X[:count, 0] = 9999
    check_blobs(choose_k(X, KS, random_state=0), X, truth, range(count))


def test_a_choice_that_only_sets_a_small_share_apart_says_so():
    X, _ = seven_blobs()
    X[:56, 0] += 9999
    assert "only sets 8.0% of the rows apart" in choose_k(X, KS, random_state=0).notes[0]


def test_a_small_cluster_beside_a_single_large_one():
    X = blobs(1500, 2, 1)[0]
    X[:15] += 40
    choice = choose_k(X, KS, random_state=0)
    assert (choice.model.cluster_sizes_.tolist(), choice.clear) == ([1485, 15], True)
    X[20, 0] = 9999
    choice = choose_k(X, KS, random_state=0)
    assert (choice.model.cluster_sizes_[-2:].tolist(), choice.clear) == ([15, 1], False)


def test_a_heavy_tail_does_not_hide_the_clusters():
    X, truth = seven_blobs(2100)
    X += np.random.default_rng(0).standard_t(1.2, X.shape) / 4
    choice = choose_k(X, KS, random_state=0)
    assert metrics.adjusted_rand_score(truth, choice.model.labels_) > 0.95


def test_no_row_is_far_from_rows_that_are_all_the_same():
    X = np.zeros((500, 2))
    X[:4] = [[1, 0], [1, 0], [0, 1], [0, 1]]
    choice = choose_k(X, [2, 3], random_state=0)
    assert (choice.far_rows.tolist(), choice.model.cluster_sizes_.tolist()) == ([], [496, 2, 2])


def test_a_far_row_that_whitening_would_overflow():
    X = (seven_blobs()[0] / 100).astype(np.float32)
    X[3, 0] = np.finfo(np.float32).min
    assert choose_k(X, KS, metric="mahalanobis", random_state=0).far_rows.tolist() == [3]


def test_one_seed_gives_the_same_bits_on_any_threads():
    X, _ = seven_blobs(30_000)
    X[:40] *= 1000
    one, three = (choose_k(X, [6, 7], n_jobs=n_jobs, random_state=0).model for n_jobs in (1, 3))
    assert np.array_equal(one.cluster_centers_, three.cluster_centers_)


def test_the_command_counts_rows_as_its_summary_does(cli):
    X, _ = seven_blobs()
    X[3] = 9999
    np.savetxt("in.csv", X, delimiter=",", header="a,b", comments="")
    assert "choice: row 4." in " ".join(cli("fit", "in.csv").err.split())
