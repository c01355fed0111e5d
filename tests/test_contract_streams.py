"""The promises, over both online classes."""

import _thread
import copy
import multiprocessing
import pickle
import random
import re
import sys
import threading
import time
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import reference
from samples import B, blobs, run_python, y
from sklearn.metrics import adjusted_rand_score as ari

from centroidal import OnlineKMeans, StreamKMeans, load
from centroidal.algorithms.stream import stream

CLASSES = ["OnlineKMeans", "StreamKMeans"]
every_class = pytest.mark.parametrize("name", CLASSES)


def make(name, k=3, unit=1.0, halflife=0.05, summary_size=20):
    if name == "OnlineKMeans":
        return OnlineKMeans(k, halflife, mu=50 * unit, sigma=unit, seed=0)
    return StreamKMeans(k, summary_size=summary_size, random_state=0)


def learned(model, X, w=None):
    model.learn_many(X, w)
    return model


def table_of(model):
    return np.array([list(center.values()) for center in model.centers.values()])


def with_gaps(X):
    X = X.copy()
    X[5::7, 0] = np.nan
    return X


def dicts(X):
    return [dict(enumerate(row)) for row in X.tolist()]


# 1. Exact labels


@every_class
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_a_label_is_the_nearest_center_and_the_lowest_on_a_tie(name, unit):
    rng = np.random.default_rng(0)
    corners = 2.0 * rng.permutation(np.indices((2, 2, 3)).reshape(3, -1).T)
    model = learned(make(name, 12, unit, summary_size=24), np.tile(corners, (40, 1)) * unit)
    X = rng.integers(-1, 6, (130, 3)) * unit
    expected = reference.labels(X, table_of(model))
    assert [model.predict_one(x) for x in dicts(X)] == expected.tolist()
    for predict in model.predict_many, getattr(model, "predict", model.predict_many):
        for size in 1, 64, 65:  # small batches take another path than large ones
            np.testing.assert_array_equal(predict(X[:size]), expected[:size])
    np.testing.assert_array_equal(model.predict_many(pd.DataFrame(X)[[2, 0, 1]]), expected)


# 2. Repeatable


def centers_of(name):
    model = make(name, 9, summary_size=1000)
    return table_of(learned(model, blobs(16_000, 30, 5)[0])).tobytes().hex()


def test_a_seed_repeats_in_any_process_and_on_any_threads(monkeypatch):
    monkeypatch.setattr("centroidal.threads._cores", lambda: 5)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    code = "import test_contract_streams as t; print(*map(t.centers_of, t.CLASSES))"
    assert run_python(code, OMP_NUM_THREADS="1").split() == [centers_of(name) for name in CLASSES]


NUMPY_OPTIONS = {
    "OnlineKMeans": {
        "n_clusters": np.int8(100),
        "halflife": np.float32(0.1),
        "mu": np.float16(3),
        "sigma": np.float32(2),
        "p": np.uint8(2),
        "seed": np.int64(5),
        "revive": np.True_,
    },
    "StreamKMeans": {"n_clusters": np.int8(70), "summary_size": np.uint8(140), "random_state": np.int64(5)},
}


@every_class
def test_numpy_scalars_as_options(name, tmp_path):
    options = NUMPY_OPTIONS[name]
    kind, X = type(make(name)), blobs(1100, 2, 50)[0]
    plain = learned(kind(**{key: value.item() for key, value in options.items()}), X)
    learned(kind(**options), X).save(tmp_path / "model")
    assert load(tmp_path / "model").centers == plain.centers


@every_class
def test_narrow_numpy_scalars_as_weights(name):
    plain, narrow = make(name), make(name)
    for x, kind in zip(dicts(B[:12]), [np.float32, np.float16, np.int8] * 4, strict=True):
        plain.learn_one(x, 2)
        with warnings.catch_warnings(action="error"):
            narrow.learn_one(x, kind(2))
    assert narrow.centers == plain.centers


def test_a_narrow_k_does_not_overflow_the_automatic_summary_size():
    models = [StreamKMeans(k, random_state=0).partial_fit(B) for k in (np.int16(400), 400)]
    assert pickle.dumps(models[0]) == pickle.dumps(models[1])


# 3. No dependence on units


def labels_along(model, X):
    return [learned(model, part).predict_many(part).tolist() for part in np.array_split(X, 12)]


@pytest.mark.parametrize(
    ("name", "halflife"), [("OnlineKMeans", 0.5), ("OnlineKMeans", 0.05), ("StreamKMeans", None)]
)
def test_a_power_of_two_changes_no_label(name, halflife):
    X = with_gaps(blobs(620, 4, 6, 2.0)[0])
    X[530:] += 9  # a surprise
    plain = make(name, 7, 1.0, halflife)
    expected = labels_along(plain, X)
    for power in -600, 3, 600:
        scaled = make(name, 7, 2.0**power, halflife)
        assert labels_along(scaled, np.ldexp(X, power)) == expected
        np.testing.assert_array_equal(table_of(scaled), np.ldexp(table_of(plain), power))


@every_class
def test_shifted_and_rescaled_rows_are_clustered_as_well(name):
    for X in B * 37 + 1e9, B * 1e-9 - 5:
        assert ari(y, learned(make(name), np.tile(X, (3, 1))).predict_many(X)) == 1


# 5. No side effects


@every_class
def test_input_and_global_state_are_left_alone(name):
    X, weights = with_gaps(B), np.arange(300.0)
    before = pickle.dumps((X, weights, np.random.get_state(), random.getstate(), np.geterr()))
    model = learned(type(make(name))(3), X, weights)
    model.predict_many(X)
    assert pickle.dumps((X, weights, np.random.get_state(), random.getstate(), np.geterr())) == before


def interrupted(call, model, line):
    """Raise KeyboardInterrupt at the given line of those that the online classes run. Returns their count."""
    count = 0

    def trace(frame, event, _):
        nonlocal count
        if not re.fullmatch(r"centroidal\..*(online|stream|features).*", frame.f_globals.get("__name__", "")):
            return None
        count += event == "line"
        if count == line:
            raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        call(model)
    except KeyboardInterrupt:
        assert count == line
    finally:
        sys.settrace(previous)
    return count


def some_lines(call, model, most):
    """But for the last two, in which the call has done its work and only returns."""
    count = interrupted(call, copy.deepcopy(model), None)
    return np.unique(np.linspace(1, count - 2, most).astype(int)).tolist()


def with_a_late_feature(X):
    return np.column_stack([X, np.where(np.arange(len(X)) < len(X) // 2, np.nan, 1.0)])


CALLS = {
    "two rows": lambda model: model.learn_many(B[:2]),
    "a late feature": lambda model: model.learn_many(with_a_late_feature(B[:8])),
    "a batch": lambda model: model.learn_many(B * 3),
    "partial_fit": lambda model: model.partial_fit(with_gaps(B[:14])),
    "merge": lambda model: model.merge(learned(make("StreamKMeans"), np.tile(B, 2))),
    "learn_one": lambda model: model.learn_one({0: 1.0, 1: 2.0}),
}


@pytest.mark.parametrize(
    ("name", "call", "rows"),
    [
        *(("OnlineKMeans", call, rows) for call in list(CALLS)[:3] for rows in (0, 30)),
        ("StreamKMeans", "a late feature", 0),
        *(("StreamKMeans", call, 279) for call in CALLS),  # one row short of being condensed again
    ],
)
def test_an_interrupted_call_leaves_the_model_as_it_was(name, call, rows):
    call, start = CALLS[call], learned(make(name), B[:rows])
    call(unbroken := copy.deepcopy(start))
    for line in some_lines(call, start, 20):
        interrupted(call, model := copy.deepcopy(start), line)
        assert pickle.dumps(model) == pickle.dumps(start)
    call(model)
    assert pickle.dumps(model) == pickle.dumps(unbroken)


def test_an_interrupted_batch_gives_back_the_anchors_that_it_dropped():
    def call(model):
        model.learn_many(B)

    start = learned(make("StreamKMeans", summary_size=6), np.tile(B, (17, 1)))
    interrupted(call, model := copy.deepcopy(start), some_lines(call, start, 2)[-1])
    assert pickle.dumps(model) == pickle.dumps(start)


def test_an_interrupted_row_is_learned_whole_or_not_at_all():
    def call(model):
        model.learn_one({0: 1.0, "new": 2.0})

    start = learned(make("OnlineKMeans"), B)
    outcomes = []
    for line in some_lines(call, start, 1000):
        interrupted(call, model := copy.deepcopy(start), line)
        outcomes.append(pickle.dumps(model))
    before = pickle.dumps(start)
    call(start)
    assert set(outcomes) - {pickle.dumps(start)} == {before}


def test_an_interrupted_predict_changes_no_later_answer():
    def ask(model):
        return model.predict_many(B)

    def behind():
        model = learned(make("StreamKMeans"), B[:260])
        ask(model)
        return learned(model, B[260:275])

    expected = behind().centers
    for line in range(1, interrupted(ask, behind(), None), 3):
        interrupted(ask, model := behind(), line)
        assert model.centers == expected


# 6. Bounded memory


def peak_of(call, *args):
    tracemalloc.start()
    call(*args)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@every_class
def test_a_narrow_batch_for_a_wide_model_takes_bounded_memory(name):
    model = learned(make(name, 2), np.ones((1, 1000)))
    X = np.random.default_rng(0).random((40_000, 1))
    assert peak_of(model.learn_many, X) < 1.5 * X.nbytes + 64 * len(X) + 3e8


@every_class
def test_a_small_batch_copies_little_of_a_large_model(name):
    X = np.random.default_rng(0).random((2000, 100))
    model = learned(learned(make(name, 500, summary_size=1000), X), X[:1])
    assert peak_of(model.learn_many, X[:2]) < len(pickle.dumps(model)) / 20


# 7. A good guest


def readings(model, X, path):
    """All that can be asked of a model, each as a function."""
    rows = [*dicts(X[:20]), {0: 3.0}, {1: 9.0, "other": 1.0}]

    def saved():
        model.save(own := f"{path}{threading.get_ident()}")
        return load(own).centers

    asks = [
        lambda: model.predict_many(X).tolist(),
        lambda: model.predict_many(X[:5]).tolist(),
        lambda: model.predict_many(np.nan_to_num(X)).tolist(),
        lambda: [model.predict_one(x) for x in rows],
        lambda: model.centers,
        lambda: pickle.dumps(model),
        lambda: model.clone(include_attributes=True).centers,
        saved,
    ]
    if isinstance(model, StreamKMeans):
        asks.append(lambda: model.predict(X).tolist())
        asks.append(lambda: model.cluster_centers_.tolist())
        asks.append(lambda: pickle.dumps(make("StreamKMeans").merge(model)))
    return asks


@pytest.fixture
def eager_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@every_class
@pytest.mark.usefixtures("eager_threads")
def test_a_model_that_only_predicts_can_be_shared_among_threads(name, tmp_path):
    X, asked = blobs(700, 2, 5, 2.0)[0], with_gaps(B)
    alone, shared = make(name, 5), make(name, 5)
    start = threading.Barrier(4)

    def read(first):
        asks = readings(shared, asked, tmp_path / "shared")
        start.wait()
        answers = {at: asks[at]() for at in np.roll(range(len(asks)), -first).tolist()}
        return [answers[at] for at in range(len(asks))]

    with ThreadPoolExecutor(4) as pool:
        for part in np.split(X, [660, 680]):  # a first clustering, and then one that must catch up
            alone.learn_many(part), shared.learn_many(part)
            expected = [ask() for ask in readings(alone, asked, tmp_path / "alone")]
            assert list(pool.map(read, range(4))) == [expected] * 4
    assert pickle.dumps(shared) == pickle.dumps(alone)


def send_centers(model, pipe):
    pipe.send(model.centers)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_while_another_thread_clusters_a_stream(monkeypatch):
    model, expected = learned(make("StreamKMeans"), B), learned(make("StreamKMeans"), B).centers
    inside, forked, recluster = threading.Event(), threading.Event(), stream.recluster

    def held_up(*args):
        if not inside.is_set():
            inside.set()
            forked.wait()
        return recluster(*args)

    monkeypatch.setattr(stream, "recluster", held_up)
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=send_centers, args=(model, theirs), daemon=True)
    with ThreadPoolExecutor(1) as pool:
        here = pool.submit(lambda: model.centers)
        inside.wait()
        child.start()
        forked.set()
    assert ours.poll(60)
    assert ours.recv() == here.result() == expected
    child.join()


@every_class
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_model_travels_to_joblib_s_workers(name):
    model = learned(make(name), B)
    labels = model.predict_many(B)
    answers = joblib.Parallel(2, backend="multiprocessing")([joblib.delayed(model.predict_many)(B)] * 2)
    np.testing.assert_array_equal(answers, [labels] * 2)


@every_class
def test_ctrl_c_stops_learning(name):
    """Processor time, unlike the clock, does not grow on a busy machine."""
    X = with_gaps(np.random.default_rng(0).random((400_000, 4)))
    model = OnlineKMeans(2000, p=1.5, seed=0) if name == "OnlineKMeans" else make(name)
    before = pickle.dumps(learned(model, X[:200]))
    sent = []

    def interrupt():
        sent.append(time.process_time())
        _thread.interrupt_main()

    timer = threading.Timer(0.05, interrupt)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.learn_many(X)
        timer.join()
    assert time.process_time() - sent[0] < 1
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("kind", [OnlineKMeans, StreamKMeans])
@pytest.mark.parametrize("weight", [pd.NA, None, "2"], ids=repr)
def test_a_weight_that_is_no_number_is_named(kind, weight):
    model = kind(2)
    for _ in range(2):  # as the first row, and as one whose features are known
        with pytest.raises(TypeError, match="weight w must be a number"):
            model.learn_one({"a": 1.0}, weight)
        model.learn_one({"a": 1.0})
