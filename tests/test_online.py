"""OnlineKMeans beside River, and what both online classes promise."""

import copy
import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, cluster, metrics, preprocessing, stream
from samples import B, blobs, run_python, y
from saved_models import FOLDER, FRAME
from sklearn.metrics import adjusted_rand_score as ari

from centroidal import KMeans, OnlineKMeans, StreamKMeans, load

MODELS = {
    "online": lambda: OnlineKMeans(3, seed=1),
    "means": lambda: OnlineKMeans(3, None, seed=1),
    "stream": lambda: StreamKMeans(3, summary_size=12, random_state=1),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]()


def dicts(X, names=None):
    return [dict(zip(names or range(len(row)), row, strict=True)) for row in np.asarray(X).tolist()]


def test_river_s_example():
    model, seen = OnlineKMeans(n_clusters=2, halflife=0.1, sigma=3, seed=42), []
    for x, _ in stream.iter_array([[1, 2], [1, 4], [1, 0], [-4, 2], [-4, 4], [-4, 0]]):
        assert model.learn_one(x) is None
        seen.append(model.predict_one(x))
    assert seen == [1, 1, 0, 1, 1, 0]
    assert [model.predict_one({0: 0, 1: 0}), model.predict_one({0: 4, 1: 4})] == [0, 1]
    assert model.centers == {
        0: {0: -0.660139500874366, 1: -0.4201557488055919},
        1: {0: -0.82520301032363, 1: 2.4315145661120923},
    }


@pytest.mark.parametrize("p", [1, 2, 3, 1.5])
@pytest.mark.parametrize("k", [4, 19])
def test_river_s_rule_with_features_that_come_and_go(p, k):
    options, rng, d = (
        {"n_clusters": k, "halflife": 0.3, "mu": 0.5, "sigma": 2, "p": p, "seed": 7},
        random.Random(0),
        3,
    )
    ours, theirs = OnlineKMeans(**options, revive=False), cluster.KMeans(**options)
    for i in range(2000):
        x = {f: rng.gauss(f % 3, 2) for f in range(d) if i == 0 or rng.random() < 0.9}
        if i % 200 == 199:
            x[d], d = 1.0, d + 1
        assert ours.learn_predict_one(x) == theirs.learn_predict_one(x)
        assert ours.predict_one(x) == theirs.predict_one(x)
    for j in range(k):
        assert ours.centers[j] == pytest.approx(dict(theirs.centers[j]), abs=1e-12)


@pytest.mark.parametrize("halflife", [0.5, None])
@pytest.mark.parametrize("X", [B + 1000, B * 1e-3], ids=["far", "small"])
def test_unscaled_data_uses_every_center(X, halflife):
    for seed in range(200):
        model = OnlineKMeans(3, halflife, seed=seed)
        model.learn_many(X[np.random.default_rng(seed).permutation(300)] if seed % 2 else X)
        assert ari(y, model.predict_many(X)) > 0.95
    stuck = OnlineKMeans(3, seed=0, revive=False)
    stuck.learn_many(X)
    assert len(set(stuck.predict_many(X))) == 1


def unit_vectors(n, d, seed=0):
    """Like sentence embeddings: many weak topics about a common direction."""
    X = blobs(n, d, 60, 0.5)[0] + 0.3
    return np.random.default_rng(seed).permutation(X / np.linalg.norm(X, axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("k", "halflife", "d"), [(20, 0.01, 384), (20, 0.001, 200), (20, None, 200), (40, 0.1, 99), (8, 0.01, 99)]
)
def test_many_columns_do_not_all_go_to_one_center(k, halflife, d):
    for seed in range(2):
        X = unit_vectors(5000, d, seed)
        model = OnlineKMeans(k, halflife, seed=seed)
        model.learn_many(X)
        sizes = np.bincount(model.predict_many(X), minlength=k)
        assert sizes.min() > 0
        assert sizes.max() < 5 * len(X) / k


@pytest.mark.parametrize("halflife", [0.01, 0.001])
def test_the_first_center_to_win_is_not_left_halfway_to_the_rows(halflife):
    X = np.tile(B, (3, 1)) + 1000
    for seed in range(20):
        model = OnlineKMeans(3, halflife, seed=seed)
        model.learn_many(X)
        assert ari(y, model.predict_many(X[:300])) > 0.95


def test_resuming_in_the_middle_of_reviving_equals_an_unbroken_run(tmp_path):
    X = unit_vectors(600, 100)
    unbroken, resumed = OnlineKMeans(4, 0.01, seed=0), OnlineKMeans(4, 0.01, seed=0)
    unbroken.learn_many(X)
    for part in np.array_split(X, 17):
        resumed.learn_many(part)
        resumed.save(tmp_path / "model")
        resumed = load(tmp_path / "model")
    assert resumed.centers == unbroken.centers


def test_a_halflife_of_zero_holds_a_revived_center_still():
    model = OnlineKMeans(3, 0.001, seed=0)
    model.learn_many(B + 1000)
    centers, model.halflife = model.centers, 0
    model.learn_many(B + 1000)
    assert model.centers == centers


@pytest.mark.parametrize("p", [0.5, 2, 3])
@pytest.mark.parametrize("far", [1e200, -1e307])
def test_a_far_cell_does_not_spoil_the_watch_for_stranded_centers(far, p, tmp_path):
    model = OnlineKMeans(4, p=p, seed=0)
    for x in dicts([*B[:3] + 1000, [far, 0]]):
        model.learn_one(x)
    model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    model.learn_many(B + 1000)
    assert ari(y, model.predict_many(B + 1000)) > 0.8


def test_a_running_mean_counts_each_feature_s_own_rows():
    model = OnlineKMeans(1, None)
    for x, w in ({"a": 1, "b": 10}, 1), ({"a": 4, "b": None}, 2), ({"b": 20}, 1), ({"a": 99, "c": 1}, 0):
        model.learn_one(x, w)
    assert model.centers == {0: {"a": 3, "b": 15}}
    model.halflife = 0.5
    model.learn_one({"a": 7}, w=2)
    assert model.centers[0]["a"] == 6


def test_a_missing_value_is_left_out_but_an_absent_one_is_zero():
    model = OnlineKMeans(2)
    model.centers = {0: {"a": 0, "b": 0}, 1: {"a": 1, "b": 50}}
    assert [model.predict_one(x) for x in ({"a": 1, "b": np.nan}, {"a": 1, "b": None}, {"a": 1})] == [1, 1, 0]
    model.learn_one({"a": 3, "b": np.nan})
    assert model.centers[1] == {"a": 2, "b": 50}


def test_carrying_on_from_a_batch_fit():
    frame = pd.DataFrame(B, columns=["u", "v"])
    model = OnlineKMeans.from_model(KMeans(3, init=B[:3]).fit(frame[:150]))
    model.learn_many(frame[150:][["v", "u"]])
    np.testing.assert_allclose(
        [[c["u"], c["v"]] for c in model.centers.values()], KMeans(3, init=B[:3]).fit(B).cluster_centers_
    )
    with pytest.raises(ValueError, match="metric"):
        OnlineKMeans.from_model(KMeans(3, metric="cosine").fit(B))


@pytest.mark.parametrize("options", [{"halflife": 5}, {"p": 0}, {"n_clusters": 0}, {"sigma": -1}], ids=str)
def test_bad_options_fail_at_construction(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        OnlineKMeans(**options)


@pytest.mark.parametrize("value", [np.inf, -np.inf, "7", [1], 10**400], ids=lambda v: str(v)[:5])
def test_a_bad_value_names_its_feature_and_changes_nothing(model, value):
    for x in dicts(B[:40], "ab"):
        model.learn_one(x)
    before = pickle.dumps(model)
    for call in model.learn_one, model.predict_one:
        for x in {"a": 1.0, "b": value}, {"new": 1.0, "b": value}:
            with pytest.raises(ValueError, match="'b'"):
                call(x)
    with pytest.raises(ValueError, match="'b'"):
        model.learn_many(pd.DataFrame({"a": [1, 2], "b": pd.Series([1, value], dtype=object)}))
    with pytest.raises(ValueError, match="weight"):
        model.learn_one({"a": 1.0, "b": 1.0}, -1)
    assert pickle.dumps(model) == before


def test_predicting_changes_nothing(model):
    assert model.predict_one({0: 1}) == 0
    model.learn_many(B)
    before = pickle.dumps(model)
    assert model.predict_one({0: 10, 1: 0, "typo": 1e9}) == model.predict_one({0: 10, 1: 0})
    model.predict_many(B)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, lambda X: pl.DataFrame(X, ["a", "b", "c"])])
def test_a_batch_is_a_loop_over_its_rows(model, form):
    rng = np.random.default_rng(0)
    X, weights = np.column_stack([B, B[:, 0]]), rng.integers(0, 3, 300)
    X[rng.random(X.shape) < 0.05] = X[:50, 2] = np.nan
    batch, twin = form(X), copy.deepcopy(model)
    for part in slice(0), slice(2), slice(2, 300):
        model.learn_many(batch[part], weights[part])
    rows = dicts(X, list(getattr(batch, "columns", range(3))))
    for x, w in zip(rows, weights, strict=True):
        twin.learn_one(x, w)
    assert model.centers == twin.centers
    assert list(model.predict_many(batch)) == [twin.predict_one(x) for x in rows]


def test_resuming_at_any_row_equals_an_unbroken_run(model):
    resumed = copy.deepcopy(model)
    for i, x in enumerate(dicts(B + 1000, "ab")):
        x |= {f"late{i // 100}": 1.0}
        model.learn_one(x)
        resumed = pickle.loads(pickle.dumps(resumed))
        resumed.learn_one(x)
    assert resumed.centers == model.centers


@pytest.mark.parametrize("name", ["OnlineKMeans", "StreamKMeans"])
def test_a_model_of_the_first_format_goes_on_learning(name):
    model = load(FOLDER / f"v1/{name}.model")
    labels, centers = model.predict_many(FRAME), model.centers
    model.learn_many(FRAME + 0.5)
    assert model.centers != centers
    assert ari(y, labels) == 1
    np.testing.assert_array_equal(model.predict_many(FRAME), labels)


def test_string_keys_do_not_depend_on_the_hash_seed():
    code = (
        "from centroidal import OnlineKMeans as K; m = K(seed=1); m.learn_one(dict.fromkeys('abcdefg', "
        "1)); print(m.centers)"
    )
    assert run_python(code, PYTHONHASHSEED="1") == run_python(code, PYTHONHASHSEED="2")


def test_they_work_without_river_or_scikit_learn():
    code = """
import sys; sys.modules["river"] = sys.modules["sklearn"] = None
from centroidal import OnlineKMeans, StreamKMeans
for model in OnlineKMeans(1, None), StreamKMeans(1):
    model.learn_many([[1], [3]])
    print(model.centers)
"""
    assert run_python(code) == "{0: {0: 2.0}}\n" * 2


DATA_CHECKS = [
    "learn_one",
    "pickling",
    "emerging_features",
    "disappearing_features",
    "radically_disappearing_features",
    "bounded_memory_growth",
    "clone_is_independent",
    "no_state_aliasing_with_input",
    "seeding_is_idempotent",
]


def placed(centers, **options):
    model = OnlineKMeans(len(centers), **options)
    model.centers = dict(enumerate(dicts(centers)))
    return model


@pytest.mark.parametrize("p", [1, 1.5, 2, 3, 2000])
@pytest.mark.parametrize("unit", [1e-300, 1e-200, 1e200, 1e300])
def test_extreme_units(unit, p):
    rng = np.random.default_rng(0)
    centers, X = rng.normal(size=(11, 3)), rng.normal(size=(65, 3))
    X[:11] = centers
    X[20::5, 1] = np.nan
    gaps = np.nan_to_num(np.abs(X[:, None] - centers))
    with np.errstate(divide="ignore"):
        expected = np.logaddexp.reduce(p * np.log(gaps), axis=2).argmin(axis=1)
    model = placed(centers * unit, p=p)
    for size in 1, 64, 65:
        np.testing.assert_array_equal(model.predict_many(X[-size:] * unit), expected[-size:])
    assert [model.predict_one(x) for x in dicts(X * unit)] == expected.tolist()


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_learning_in_extreme_units(unit):
    plain, scaled = placed(B[:5]), placed(B[:5] * unit)
    labels = [plain.learn_predict_one(x) for x in dicts(B)]
    assert [scaled.learn_predict_one(x) for x in dicts(B * unit)] == labels


def test_a_row_equal_to_a_center_is_not_lost_to_one_whose_gap_underflows():
    assert placed([[1.0, 5e-324], [1.0, 0.0], [1.0, 0.0]]).predict_one({0: 1.0, 1: 0.0}) == 1


def test_river_s_checks(model):
    checks.check_estimator(model)
    rows = dicts(np.tile(B[:200], 3), "abcdef")
    for name in [*DATA_CHECKS, "predict_many_matches_predict_one"]:
        getattr(checks.common, f"check_{name}")(model.clone(), iter([(x, None) for x in rows]))


def test_a_river_pipeline_and_metrics(model):
    pipeline, rand, silhouette = (
        preprocessing.StandardScaler() | model,
        metrics.AdjustedRand(),
        metrics.Silhouette(),
    )
    for i, (x, truth) in enumerate(zip(dicts(B, "ab"), y, strict=True)):
        pipeline.learn_one(x)
        if i > 150:
            rand.update(truth, pipeline.predict_one(x))
            silhouette.update(pipeline[0].transform_one(x), pipeline.predict_one(x), model.centers)
    assert rand.get() > 0.95
    assert 0 < silhouette.get() < 0.5
