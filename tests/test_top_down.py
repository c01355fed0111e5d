"""Fits of many clusters, which start from the top down, keep the promises and the flat search's cost."""

import dask.array as da
import numpy as np
import pytest
import reference
from samples import blobs, sheet
from sklearn.exceptions import ConvergenceWarning
from test_contract_resources import assert_memory_is_bounded

from centroidal import KMeans, SoftKMeans
from centroidal.algorithms.search import search
from centroidal.algorithms.search.partition import Partition
from centroidal.algorithms.search.top_down import share_clusters
from centroidal.blocks.dense import DenseBlock
from centroidal.data.rows import MemoryRows
from centroidal.metrics.table import EUCLIDEAN

K = 512
X = sheet(8000, 64).astype(np.float32)
X.flags.writeable = False
efforts = pytest.mark.parametrize("effort", ["fast", "normal"])


@pytest.fixture
def starts(monkeypatch):
    """The k of each top-down start that has been made."""
    made = []
    start = search.top_down_labels
    monkeypatch.setattr(search, "top_down_labels", lambda *args: made.append(args[2]) or start(*args))
    return made


def fit(rows, effort="fast", k=K, weights=None, **options):
    return KMeans(k, effort=effort, random_state=0, **options).fit(rows, sample_weight=weights)


def assert_exact(model, rows):
    labels = np.asarray(model.labels_)
    np.testing.assert_array_equal(labels[::31], reference.labels(rows[::31], model.cluster_centers_))
    assert (np.diff(model.cluster_sizes_) <= 0).all()
    assert model.cluster_sizes_.all()


@efforts
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_one_more_cluster_changes_the_plan_and_hardly_the_cost(effort, metric, starts):
    flat = fit(X, effort, K - 1, metric=metric)
    model = fit(X, effort, metric=metric)
    assert starts == [K]
    assert 0.95 < model.inertia_ / flat.inertia_ < 1.03  # 1.006 to 1.019, by the seed
    assert model.converged_ == (effort == "normal")
    np.testing.assert_array_equal(model.labels_, model.predict(X))


@efforts
def test_neither_threads_nor_units_change_a_bit(effort):
    model = fit(X, effort, n_jobs=1)
    assert_exact(model, X)
    np.testing.assert_array_equal(fit(X, effort, n_jobs=5).cluster_centers_, model.cluster_centers_)
    for factor in np.float32(2.0**-60), np.float32(2.0**70):
        np.testing.assert_array_equal(fit(X * factor, effort).labels_, model.labels_)


@efforts
def test_tol_0_runs_to_a_fixed_point(effort):
    model = fit(X, effort, tol=0)
    assert model.converged_
    means = [X[model.labels_ == j].mean(axis=0, dtype=float) for j in range(K)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-6)


@efforts
def test_clusters_that_the_groups_cut_are_all_found(effort, starts):
    rows, truth = blobs(12 * K, 64, K, 5.0)
    model = fit(rows.astype(np.float32), effort)
    assert starts == [K]
    assert len(set(zip(truth, model.labels_, strict=True))) == K


@efforts
def test_rare_columns_that_the_axes_miss_get_their_clusters(effort, starts):
    rows = np.hstack([X, np.zeros_like(X)])
    rare = np.arange(3 * 64)
    rows[rare, 64 + rare % 64] = 100 * X.std()
    model = fit(rows, effort)
    assert starts == [K]
    assert len(set(zip(rare % 64, model.labels_[rare], strict=True))) == len(set(model.labels_[rare]))
    assert not np.isin(model.labels_[len(rare) :], model.labels_[rare]).any()


def test_noise_is_searched_flat(starts):
    fit(np.random.default_rng(0).normal(size=(5000, 64)).astype(np.float32))
    assert starts == []


@efforts
def test_weights_count_as_repeats(effort, starts):
    weights = np.where(X[:, 0] > 0, 6, np.arange(len(X)) % 2)
    weighted = fit(X, effort, weights=weights)
    repeated = fit(X.repeat(weights, axis=0), effort)
    assert starts == [K, K]
    assert_exact(weighted, X)
    assert weighted.inertia_ < 1.03 * repeated.inertia_
    assert weighted.inertia_ < -0.9 * fit(X, effort).score(X, sample_weight=weights)


@efforts
@pytest.mark.parametrize("spread", [3, 10])
def test_a_few_heavy_rows_do_not_unsettle_the_sweeps(effort, spread, starts):
    weights = np.random.default_rng(0).lognormal(0, spread, len(X))
    assert fit(X, effort, weights=weights).inertia_ < 1.1 * fit(X, effort, K - 1, weights).inertia_


@efforts
def test_too_few_distinct_rows(effort):
    rows = X[:300].repeat(15, axis=0)
    with pytest.warns(ConvergenceWarning, match="only 300 distinct"):
        model = fit(rows, effort)
    assert model.inertia_ == 0
    assert {center.tobytes() for center in model.cluster_centers_} == {row.tobytes() for row in rows}


@efforts
@pytest.mark.parametrize("far", [1e6, 1e30])
def test_a_far_cell_takes_one_cluster(effort, far):
    rows = X.copy()
    rows[77, 3] = far
    model = fit(rows, effort, K + 1)
    assert model.cluster_sizes_[model.labels_[77]] == 1
    assert model.inertia_ < 1.02 * fit(X, effort).inertia_


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["u1", "f2", "f8"])
def test_other_types_of_rows(dtype, starts):
    rows = (X * 100 + 128).astype(dtype)
    model = fit(rows, "normal")
    assert starts == [K]
    assert_exact(model, rows)
    assert model.inertia_ == pytest.approx(fit(rows.astype("f4"), "normal").inertia_, rel=0.02)


@pytest.mark.parametrize("kind", ["file", "dask"])
def test_rows_that_are_not_in_memory(kind, starts, small_chunks, tmp_path, monkeypatch):
    monkeypatch.setattr("centroidal.data.stores.CHUNK_VALUES", 3000 * 64)
    np.save(tmp_path / "X.npy", X)
    model = fit(tmp_path / "X.npy" if kind == "file" else da.from_array(X, (3000, 64)), "normal")
    assert starts == [K]
    assert_exact(model, X)
    assert model.inertia_ < 1.02 * fit(X, "normal").inertia_


def test_a_fast_fit_of_very_many_rows_searches_a_sample(monkeypatch):
    whole = fit(X)
    monkeypatch.setattr("centroidal.algorithms.search.top_down_plan._HURRIED_ROWS_A_CENTER", 6)
    model = fit(X)
    assert_exact(model, X)
    assert whole.inertia_ < model.inertia_ < 1.3 * whole.inertia_


def test_a_group_that_is_too_large_to_copy(monkeypatch):
    whole = fit(X)
    monkeypatch.setattr("centroidal.algorithms.search.top_down.most_copied_rows", lambda rows: 200)
    assert fit(X).inertia_ == pytest.approx(whole.inertia_, rel=0.03)


def test_a_soft_fit_starts_from_it(starts):
    model = SoftKMeans(K, effort="fast", max_iter=2, random_state=0).fit(X[:4200])
    assert starts == [K]
    assert_exact(model, X[:4200])


@pytest.mark.slow
def test_memory_is_bounded_with_few_rows_a_center(starts):
    assert_memory_is_bounded(KMeans(4000, metric="cosine", max_iter=2), sheet(5000, 2500))
    assert starts == [4000]


@pytest.mark.slow
def test_memory_is_bounded_with_most_rows_in_one_cluster(starts):
    rows = np.zeros((400_000, 256), np.float32)
    rows[:10_000] = sheet(10_000, 256)
    rows[10_000:10_300] = np.random.default_rng(0).normal(size=(300, 256)) * 0.05
    assert_memory_is_bounded(KMeans(K, max_iter=2, random_state=0), rows)
    assert starts == [K]


def test_a_center_for_every_row(starts):
    assert fit(X[:4100], k=4100).inertia_ == 0
    assert starts == [4100]


def test_clusters_are_shared_by_mass_within_the_groups_sizes():
    assert share_clusters(13, np.array([6.0, 3, 3, 0]), [99, 99, 99, 99]) == [6, 3, 3, 1]
    assert share_clusters(13, np.array([6.0, 3, 0, 0]), [2, 4, 0, 99]) == [2, 4, 0, 7]


def test_means_follow_any_moves_under_any_weights():
    rng = np.random.default_rng(0)
    weights = 10.0 ** rng.uniform(-30, 0, 400)
    rows = MemoryRows(DenseBlock(X[:400], weights), EUCLIDEAN)
    labels = (np.arange(400) % 40).astype(np.int32)
    partition = Partition(rows, labels, 40)
    for share in 0.01, 0.1, 0.5, 0.01, 0:
        labels = np.where(rng.random(400) < share, rng.integers(40, size=400), labels).astype(np.int32)
        partition.relabel(labels)
        for j in np.unique(labels):
            mean = np.average(X[:400][labels == j], axis=0, weights=weights[labels == j])
            np.testing.assert_allclose(partition.means[j], mean, atol=1e-5)
