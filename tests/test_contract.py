"""Promises 1 to 5 and sharing among threads, over every case that the manual allows.

Memory, Ctrl-C and `fork` are in test_contract_resources.py, and the online classes in
test_contract_streams.py. test_contract_sizes.py has inputs that are large enough to be sampled.
"""

import functools
import itertools
import pickle
import random
import warnings
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pytest
import reference
from cases import CHUNK_ROWS, EFFORTS, SOURCES, every_case
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari

import centroidal

# Rows that are valid degrees, and whose groups differ in direction too. Two groups weigh the same.
TRUTH = np.arange(90) % 3
X = np.array([[60, 5], [5, 60], [-50, -50]])[TRUTH] + np.random.default_rng(0).normal(size=(90, 2))
WEIGHTS = np.array([1.0, 2.0, 1.0])[TRUTH]
K = 3

# A row of no weight must change nothing, though it would sway a learned metric.
X[:3] = [[-89, 170], [88, -160], [0.5, 179]]
WEIGHTS[:3] = 0
COUNTED = WEIGHTS > 0


class Bench:
    """One case, fitted once for all the promises."""

    def __init__(self, case, folder):
        self.case = case
        self._paths = (folder / str(number) for number in itertools.count())
        self.rows = self.input(X)

    def input(self, rows):
        return SOURCES[self.case.source](rows, next(self._paths))

    def fit(self, rows, k=K, weights=WEIGHTS, **options):
        return self.case.model(k, **options).fit(rows, sample_weight=weights)

    @functools.cached_property
    def model(self):
        return self.fit(self.rows, n_jobs=1)

    @functools.cached_property
    def labels(self):
        return np.asarray(self.model.labels_)

    def centers(self, model):
        return X[model.medoid_indices_] if hasattr(model, "medoid_indices_") else model.cluster_centers_


@pytest.fixture(scope="module", params=list(every_case()))
def bench(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="synchronous"):
        patch.setattr("centroidal.data.stores.HELD_BYTES", 0)
        patch.setattr("centroidal.data.stores.CHUNK_VALUES", 2 * CHUNK_ROWS)
        yield Bench(request.param, tmp_path_factory.mktemp("rows"))


def test_labels_are_exact_and_the_results_agree(bench):
    model, labels, case = bench.model, bench.labels, bench.case
    distances = reference.distances(case.metric, X, bench.centers(model), WEIGHTS)
    np.testing.assert_array_equal(labels, distances.argmin(axis=1))
    np.testing.assert_allclose(np.asarray(model.transform(bench.rows)), distances, rtol=1e-6, atol=1e-9)
    own = distances.min(axis=1)
    costs = own if case.name == "KMedoids" else reference.cost_at(case.metric, own)
    assert model.inertia_ == pytest.approx((costs * WEIGHTS).sum(), rel=1e-6)
    assert model.score(bench.rows, sample_weight=WEIGHTS) == pytest.approx(-model.inertia_, rel=1e-9)
    assert model.cluster_sizes_.tolist() == np.bincount(labels, WEIGHTS).tolist()
    assert model.exemplars_.tolist() == [
        np.where(COUNTED & (labels == j), own, np.inf).argmin() for j in range(K)
    ]
    assert ari(TRUTH[COUNTED], labels[COUNTED]) == 1


def test_the_nearest_centers_come_in_order(bench):
    distances = reference.distances(bench.case.metric, X, bench.centers(bench.model), WEIGHTS)
    for m in 1, 2, K:
        labels, found = map(np.asarray, bench.model.nearest(bench.rows, m))
        assert labels.dtype == np.int32
        np.testing.assert_array_equal(labels, distances.argsort(axis=1, kind="stable")[:, :m])
        np.testing.assert_allclose(found, np.sort(distances, axis=1)[:, :m], rtol=1e-6, atol=1e-9)
    with pytest.raises(ValueError, match=f"m must be .* {K}, not {K + 1}"):
        bench.model.nearest(bench.rows, K + 1)


def test_a_seed_repeats_and_a_fit_has_no_side_effects(bench):
    def state():
        held = bench.rows if bench.case.source in ("array", "pandas", "distances", "objects") else X
        return pickle.dumps((held, WEIGHTS, np.random.get_state(), random.getstate(), np.geterr()))

    before = state()
    again = bench.fit(bench.rows, n_jobs=3)
    assert state() == before
    assert bench.centers(again).tobytes() == bench.centers(bench.model).tobytes()
    assert again.inertia_ == bench.model.inertia_
    fitted = pickle.dumps(again)
    with pytest.raises(ValueError, match="negative"):
        again.fit(bench.rows, sample_weight=-WEIGHTS)
    assert pickle.dumps(again) == fitted


def test_clusters_are_numbered_by_size_and_then_by_center(bench):
    assert bench.model.cluster_sizes_.tolist() == [58, 29, 29]
    if bench.case.source in ("distances", "objects"):  # such rows have only their numbers
        assert bench.model.medoid_indices_[1] < bench.model.medoid_indices_[2]
    else:
        assert bench.labels[3:6].tolist() == [2, 0, 1]


def test_a_power_of_two_changes_no_label(bench):
    if bench.case.metric == "haversine":
        pytest.skip("degrees have no other unit")
    power = 600 if (list(SOURCES).index(bench.case.source) + EFFORTS.index(bench.case.effort)) % 2 else -600
    scaled = bench.fit(bench.input(np.ldexp(X, power)))
    np.testing.assert_array_equal(np.asarray(scaled.labels_), bench.labels)
    if bench.case.metric not in ("cosine", "mahalanobis"):
        unscaled = (
            scaled.medoid_indices_
            if bench.case.name == "KMedoids"
            else np.ldexp(scaled.cluster_centers_, -power)
        )
        np.testing.assert_array_equal(
            unscaled, getattr(bench.model, "medoid_indices_", bench.centers(bench.model))
        )


def test_no_cluster_is_empty_while_there_are_distinct_rows(bench):
    rows = X[3:6].repeat([58, 1, 1], axis=0)
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows"):
        model = bench.fit(bench.input(rows), 4, None)
    assert model.cluster_sizes_.tolist() == [58, 1, 1, 0]
    assert model.inertia_ < 1e-9


def test_a_model_is_shared_among_threads_and_saved_whole(bench, tmp_path):
    model = bench.model
    model.save(tmp_path / "model")
    loaded = centroidal.load(tmp_path / "model", **bench.case.functions)
    before = pickle.dumps(model)
    with ThreadPoolExecutor(2) as pool, warnings.catch_warnings(action="error"):
        for labels in pool.map(lambda each: np.asarray(each.predict(bench.rows)), [model, model, loaded]):
            np.testing.assert_array_equal(labels, bench.labels)
    assert pickle.dumps(model) == before
