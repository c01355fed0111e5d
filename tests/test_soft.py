"""SoftKMeans beside plain NumPy and scikit-fuzzy, and its hard cases."""

import math
import tracemalloc
import warnings

import numpy as np
import pytest
from samples import B, blobs, column, y
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari

from centroidal import SoftKMeans

X = blobs(9001, 5, 6, 2.0)[0]
START = X[:9] + 0.1
RULES = {
    "gaussian": ({"beta": 0.7}, lambda d: np.exp(-0.7 * d**2), 1),
    "exponential": ({"beta": 3.0}, lambda d: np.exp(-3 * d), 1),
    "fuzzy": ({"m": 2}, lambda d: d**-2, 2),
    "fuzzy 1.3": ({"m": 1.3}, lambda d: d ** (-2 / 0.3), 1.3),
}


def shares(rule, distances):
    return rule(distances) / rule(distances).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("name", RULES)
def test_iterations_match_the_plain_version(name):
    (options, rule, power), weights, centers = RULES[name], np.arange(len(X)) % 3 + 0.5, START
    model = SoftKMeans(9, responsibility=name.split()[0], init=START, max_iter=4, tol=0, **options)
    model.fit(X, sample_weight=weights)
    for _ in range(4):
        pulls = shares(rule, cdist(X, centers)) ** power * weights[:, None]
        centers = pulls.T @ X / pulls.sum(axis=0)[:, None]
    np.testing.assert_allclose(model.cluster_centers_, centers, atol=1e-10)
    np.testing.assert_allclose(
        model.predict_proba(X), shares(rule, cdist(X, centers)), rtol=1e-8, atol=1e-200
    )


def test_fuzzy_matches_scikit_fuzzy():
    from skfuzzy import cmeans

    first = shares(lambda d: d**-2, cdist(X, START)).T
    centers, memberships = cmeans(X.T, 9, 2.0, error=0, maxiter=10, init=first)[:2]
    model = SoftKMeans(9, responsibility="fuzzy", init=START, max_iter=10, tol=0).fit(X)
    np.testing.assert_allclose(model.cluster_centers_, centers, atol=1e-9)
    np.testing.assert_allclose(model.predict_proba(X), memberships.T, atol=1e-9)


@pytest.mark.parametrize("metric", ["cosine", "cityblock"])
def test_other_metrics_pull_toward_their_own_centers(metric):
    rows = X[:501]
    model = SoftKMeans(9, metric=metric, beta=2.0, responsibility="exponential", init=START, max_iter=1).fit(
        rows
    )
    pulls = shares(lambda d: np.exp(-2 * d), cdist(rows, START, metric)).T
    if metric == "cosine":
        expected = pulls @ (rows / np.linalg.norm(rows, axis=1, keepdims=True))
        expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    else:
        expected = [np.quantile(rows, 0.5, axis=0, weights=pull, method="inverted_cdf") for pull in pulls]
    np.testing.assert_allclose(model.cluster_centers_, expected, atol=1e-12)


def test_a_function_gives_what_its_rule_gives():
    rules = "exponential", lambda beta, d: math.exp(-beta * d)
    plain, model = (SoftKMeans(3, responsibility=rule, random_state=0).fit(B) for rule in rules)
    np.testing.assert_allclose(model.predict_proba(B), plain.predict_proba(B), atol=1e-9)


def test_a_row_that_a_function_leaves_out_goes_to_its_nearest_center():
    model = SoftKMeans(3, responsibility=lambda beta, d: 0, random_state=0).fit(B)
    np.testing.assert_array_equal(model.predict_proba(B), np.eye(3)[model.labels_])


@pytest.mark.parametrize("value", [-1, math.nan, math.inf])
def test_a_bad_responsibility_is_an_error(value):
    with pytest.raises(ValueError, match="responsibility must be finite and not negative"):
        SoftKMeans(3, responsibility=lambda beta, d: value).fit(B)


@pytest.mark.parametrize("rule", ["gaussian", "exponential"])
@pytest.mark.parametrize(
    ("rows", "beta"), [(B, 5000), (blobs(300, 100, 3)[0], 200), (B * 1e3, 200), (B * 1e160, 1e300)]
)
def test_memberships_cannot_underflow(rule, rows, beta):
    memberships = SoftKMeans(3, responsibility=rule, beta=beta, random_state=0).fit(rows).predict_proba(rows)
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    assert ari(y, memberships.argmax(axis=1)) == 1


def test_integers_and_a_constant_column():
    rows = np.round(B * 3).astype(int)
    wider = np.column_stack([rows, np.full(300, 7)])
    before, plain = wider.copy(), SoftKMeans(3, random_state=0).fit(rows.astype(float))
    np.testing.assert_allclose(
        SoftKMeans(3, random_state=0).fit(wider).predict_proba(wider), plain.predict_proba(rows), atol=1e-12
    )
    np.testing.assert_array_equal(wider, before)


def test_the_default_beta_follows_the_units():
    small, large = (SoftKMeans(3, random_state=0).fit(B * unit) for unit in (1e-200, 1e3))
    assert large.beta_ == pytest.approx(0.5e-6, rel=0.2)
    np.testing.assert_allclose(small.predict_proba(B * 1e-200), large.predict_proba(B * 1e3), atol=1e-9)


@pytest.mark.parametrize("spread", [1, 4])
@pytest.mark.parametrize("rule", ["gaussian", "fuzzy"])
def test_20_blobs_in_40_columns(rule, spread):
    rows, truth = blobs(2000, 40, 20, spread + 0.5)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        labels = SoftKMeans(20, responsibility=rule, random_state=0).fit_predict(rows)
    assert ari(truth, labels) == 1 or (rule == "fuzzy" and "merged. Lower m" in str(caught[0].message))


def test_merged_centers_warn():
    with pytest.warns(ConvergenceWarning, match="merged. Raise beta"):
        SoftKMeans(3, beta=1e-4, random_state=0).fit(B)


def test_fuzzy_limits():
    with pytest.raises(ValueError, match="m must be a number above 1"):
        SoftKMeans(3, responsibility="fuzzy", m=1).fit(B)
    for m in 2, 1.001, 3:
        model = SoftKMeans(3, responsibility="fuzzy", m=m, random_state=0).fit(B)
        np.testing.assert_array_equal(model.predict_proba(model.cluster_centers_), np.eye(3))


def test_soft_medoids_have_the_least_weighted_distance():
    model = SoftKMeans(3, medoids=True, beta=0.05, random_state=0).fit(B)
    np.testing.assert_array_equal(model.cluster_centers_, B[model.medoid_indices_])
    np.testing.assert_array_equal(
        (cdist(B, B) @ model.predict_proba(B)).argmin(axis=0), model.medoid_indices_
    )
    assert SoftKMeans(1, medoids=True).fit(column(range(11))).medoid_indices_.tolist() == [5]


@pytest.mark.parametrize("options", [{}, {"medoids": True}, {"metric": "manhattan"}], ids=str)
def test_a_fit_holds_no_table_of_all_the_rows(options):
    rows = np.random.default_rng(0).random((200_000, 2))
    tracemalloc.start()
    SoftKMeans(200, init=rows[:200], beta=1e4, max_iter=2, **options).fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * 200 * 8 / 2


def test_a_row_of_zeros_belongs_to_every_direction_alike():
    model = SoftKMeans(2, metric="cosine", beta=1e30, init=[[3.0, 1], [1, 7]]).fit([[3, 1], [1, 7]])
    assert model.predict_proba([[0, 0]]).tolist() == [[0.5, 0.5]]


def test_medoids_found_with_no_table_are_those_found_with_one(monkeypatch):
    X = blobs(400, 3, 6, 2.0)[0]
    weights = 1 + np.arange(400) % 5
    expected = SoftKMeans(6, medoids=True, random_state=0).fit(X, sample_weight=weights).medoid_indices_
    monkeypatch.setattr("centroidal.algorithms.soft.medoids._MOST_TABLED_ROWS", 0)
    found = SoftKMeans(6, medoids=True, random_state=0).fit(X, sample_weight=weights).medoid_indices_
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("options", [{"medoids": True}, {"metric": "manhattan"}], ids=str)
def test_taking_the_centers_a_few_at_a_time_changes_nothing(options, monkeypatch):
    X = blobs(400, 3, 7, 2.0)[0]
    expected = SoftKMeans(7, random_state=0, **options).fit(X).cluster_centers_
    monkeypatch.setattr("centroidal.algorithms.soft.memberships._HELD_PULLS", 3 * 400)
    np.testing.assert_array_equal(SoftKMeans(7, random_state=0, **options).fit(X).cluster_centers_, expected)
