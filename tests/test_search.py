"""The search: known optima, heavy tails, and a single column."""

import csv
import itertools

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs, column, public
from sklearn import metrics
from sklearn.datasets import load_iris

from centroidal import KMeans, SoftKMeans
from centroidal.algorithms.search.descent import descend
from centroidal.blocks.dense import DenseBlock
from centroidal.data.rows import MemoryRows
from centroidal.metrics.table import EUCLIDEAN


def test_no_single_move_improves_on_hartigan_s_result():
    X, weights = blobs(200, 9, 3, 1.0)[0], np.random.default_rng(0).uniform(0.5, 2, 200)
    rows, centers = MemoryRows(DenseBlock(X, weights), EUCLIDEAN), X[:4]
    for _ in range(5):
        optimum = descend(rows, centers, 50)
        centers = optimum.centers
    own, sizes = optimum.labels, np.bincount(optimum.labels, weights)
    costs = ((X[:, None] - centers) ** 2).sum(axis=2)
    saving = costs[np.arange(200), own] * sizes[own] / (sizes[own] - weights)
    prices = np.where(np.eye(4)[own], np.inf, costs * sizes / (sizes + weights[:, None]))
    assert (prices.min(axis=1) > saving * (1 - 1e-4)).all()
    assert optimum.cost / rows.scale**2 == pytest.approx(reference.inertia(X, centers, weights), rel=1e-5)


def gaps_to(optima, X, seeds):
    return [KMeans(k, random_state=seed).fit(X).inertia_ / cost - 1 for k, cost in optima for seed in seeds]


def test_published_optima():
    """The problems, the seeds and the targets of the `optima` benchmark."""
    gaps = []
    for line in csv.DictReader(public("mssc/best_known.csv").open()):
        X = np.load(public(f"mssc/{line['dataset']}.npz"))["X"].astype(float)
        gaps += gaps_to([(int(line["k"]), float(line["objective"]))], X, range(5))
    assert np.mean(np.array(gaps) <= 2e-5) >= 0.85
    assert np.clip(gaps, 0, None).mean() < 0.0005


def test_the_optima_of_iris():
    """Proved by du Merle, Hansen, Jaumard and Mladenović (2000)."""
    optima = [(3, 78.85144), (5, 46.44618), (7, 34.29823), (9, 27.78609)]
    assert (np.array(gaps_to(optima, load_iris().data, range(10))) <= 2e-5).mean() >= 0.85


@pytest.mark.parametrize("effort", ["fast", "normal"])
def test_heavy_tails_are_sampled(effort):
    rng = np.random.default_rng(0)
    X, far = rng.normal(size=(100_000, 3)), rng.choice(100_000, 12, replace=False)
    X[far, 0] = 10.0 ** np.arange(4, 16)
    assert KMeans(13, effort=effort, random_state=0).fit(X).inertia_ < 3.1 * len(X)


@pytest.mark.parametrize("kind", [KMeans, SoftKMeans])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_many_wide_blobs_are_all_found(kind, metric):
    X, truth = blobs(6000, 96, 120, 1.2)
    assert metrics.adjusted_rand_score(truth, kind(120, metric=metric, random_state=0).fit_predict(X)) == 1


def brute_force(values, weights, k):
    order = values.argsort()
    values, weights = values[order], weights[order]

    def scatter(a, b):
        gaps = values[a:b] - values[a]
        return weights[a:b] @ (gaps - np.average(gaps, weights=weights[a:b])) ** 2

    splits = itertools.combinations(range(1, len(values)), k - 1)
    return min(
        sum(itertools.starmap(scatter, itertools.pairwise([0, *cuts, len(values)]))) for cuts in splits
    )


@pytest.mark.filterwarnings("ignore:There are only")
@given(
    st.integers(0, 2**32),
    st.integers(1, 7),
    st.sampled_from(["normal", "even", "whole", "offset", "islands"]),
    st.booleans(),
)
def test_a_single_column_is_optimal(seed, k, kind, weighted):
    rng = np.random.default_rng(seed)
    values = {"even": np.arange(12.0), "whole": rng.integers(0, 9, 12) * 1.0}.get(kind, rng.normal(size=12))
    values = values + {"offset": 1e10, "islands": rng.choice([0, 1e10], 12)}.get(kind, 0)
    weights = rng.uniform(0.01, 3, 12) if weighted else np.ones(12)
    model = KMeans(k).fit(column(values), sample_weight=weights if weighted else None)
    assert model.inertia_ == pytest.approx(brute_force(values, weights, k), rel=1e-7, abs=1e-9)


@pytest.mark.parametrize("k", [2, 7, 40])
def test_a_long_column_matches_the_plain_recurrence(k):
    values = np.sort(np.random.default_rng(k).lognormal(size=1500))
    sums, squares = (np.append(0, np.cumsum(values**p)) for p in (1, 2))
    counts = np.arange(1501) - np.arange(1501)[:, None]
    scatter = np.where(
        counts > 0, squares - squares[:, None] - (sums - sums[:, None]) ** 2 / np.maximum(counts, 1), np.inf
    )
    best = scatter[0]
    for _ in range(k - 1):
        best = (best[:, None] + scatter).min(axis=0)
    assert KMeans(k).fit(column(values)).inertia_ == pytest.approx(best[-1], rel=1e-9)


def test_even_values_where_many_k_tie_at_one_price():
    for k in 501, 640, 999:
        assert KMeans(k).fit(column(range(1000))).inertia_ == (1000 - k) / 2


def test_emptied_clusters_go_to_different_groups():
    """The costliest rows all lie in one group, which needs only one center."""
    rng = np.random.default_rng(0)
    groups = np.repeat([[0, 0], [9000, 0], [0, 3000], [-900, 0], [0, -300]], [3000, 40, 40, 40, 40], axis=0)
    model = KMeans(5, init=np.zeros((5, 2)), max_iter=2).fit(groups + rng.normal(size=groups.shape))
    assert sorted(model.cluster_sizes_) == [40, 40, 40, 40, 3000]


def test_the_default_follows_a_shallow_valley_to_its_end():
    X = np.random.default_rng(0).normal(size=(60_000, 10))
    model = KMeans(12, random_state=0).fit(X)
    assert model.inertia_ < 1.001 * KMeans(12, init=model.cluster_centers_, tol=0).fit(X).inertia_
    assert model.n_iter_ < 60
