"""The one reader of arrays and frames, through every class."""

import decimal
import pickle
import tracemalloc

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from samples import B, U, run_python, y

import centroidal
from centroidal import KMeans, KMedoids, OnlineKMeans, SoftKMeans, StreamKMeans, k_means, plot
from centroidal.data.inputs import read_rows, read_table

BATCH = [KMeans, SoftKMeans, KMedoids]
ONLINE = [OnlineKMeans, StreamKMeans]
B32 = B.astype(np.float32)
FRAME = pd.DataFrame(B, columns=["a", "b"])
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
every_library = pytest.mark.parametrize("make", LIBRARIES.values(), ids=LIBRARIES)


def learned(kind, X, weights=None, **options):
    if kind in BATCH:
        return kind(3, random_state=0, **options).fit(X, sample_weight=weights)
    model = kind(3, **{"seed" if kind is OnlineKMeans else "random_state": 0})
    model.learn_many(X, weights)
    return model


def centers(model):
    if isinstance(model, OnlineKMeans):
        return np.array([list(center.values()) for center in model.centers.values()])
    return model.cluster_centers_


def labels(model, X):
    return np.asarray(model.predict(X) if type(model) in BATCH else model.predict_many(X))


def reloaded(model, folder):
    model.save(folder / "model")
    return centroidal.load(folder / "model")


# Kinds of frame

FORMS = {
    "arrow": lambda: pa.table({"a": B[:, 0], "b": B[:, 1]}),
    "record batch": lambda: pa.record_batch({"a": B[:, 0], "b": B[:, 1]}),
    "arrow with an index": lambda: pa.Table.from_pandas(FRAME.set_axis(pd.Index(y * 99, name="id"))),
    "lazy": lambda: pl.from_pandas(FRAME).lazy(),
    "relation": lambda: duckdb.connect().from_df(FRAME),
    "objects": lambda: FRAME.astype({"b": object}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", BATCH + ONLINE)
def test_every_frame_is_as_a_pandas_frame(kind, form):
    model, plain = learned(kind, FORMS[form]()), learned(kind, FRAME)
    assert_array_equal(centers(model), centers(plain))
    assert list(model.feature_names_in_ if kind in BATCH else model.centers[0]) == ["a", "b"]
    assert_array_equal(labels(plain, FORMS[form]()), labels(plain, FRAME))


@every_library
def test_decimals_flags_and_nulls(make):
    cells = {
        "price": [decimal.Decimal("1.25"), None],
        "flag": [None, True],
        "none": [None, None],
        "n": [1, 2],
    }
    assert_array_equal(read_rows(make(cells)), [[1.25, np.nan, np.nan, 1], [np.nan, 1, np.nan, 2]])


def test_types_that_numpy_lacks():
    decimals = pd.Series([decimal.Decimal("1.5"), None], dtype=pd.ArrowDtype(pa.decimal128(3, 1)))
    assert_array_equal(read_rows(decimals.to_frame()), [[1.5], [np.nan]])
    assert_array_equal(read_rows(pl.DataFrame({"a": [2**100]}, {"a": pl.Int128})), [[2.0**100]])
    assert_array_equal(read_rows(pa.table({"a": pa.array([7, 9]).dictionary_encode()})), [[7], [9]])


@every_library
@pytest.mark.parametrize("kind", [KMeans, StreamKMeans])
@pytest.mark.parametrize("cell", ["7", np.datetime64("2020-01-01").item(), {"x": 1}, ["a"], [[1.0]]])
def test_a_column_that_is_not_numbers_is_named(make, kind, cell):
    with pytest.raises(ValueError, match="Column 'odd'"):
        learned(kind, make({"a": [1, 2, 3], "odd": [cell] * 3}))


def test_a_lazy_frame_that_fails_says_so():
    with pytest.raises(ValueError, match="LazyFrame could not be collected"):
        learned(KMeans, pl.LazyFrame({"a": [1]}).select("b"))


def test_rows_are_not_copied_where_they_need_not_be():
    vectors = pa.FixedSizeListArray.from_arrays(B32.ravel(), 2)
    for X in pd.DataFrame(B32, copy=False), vectors, pa.table({"v": vectors}), np.ma.array(B32):
        assert np.shares_memory(read_rows(X), B32)


def test_arrays_and_lists_do_not_import_narwhals():
    code = (
        "import sys, numpy, centroidal; X = numpy.eye(9); model = centroidal.KMeans(2); "
        "model.fit(X.tolist(), sample_weight=X[0] + 1).predict(X); print('narwhals' in sys.modules)"
    )
    assert run_python(code) == "False\n"


# Columns of vectors

VECTORS = {
    "pandas arrays": lambda: pd.Series(list(B32)),
    "pandas arrow": lambda: pd.Series(list(B32), dtype=pd.ArrowDtype(pa.list_(pa.float32()))),
    "polars list": lambda: pl.Series(B32).cast(pl.List(pl.Float32)),
    "polars array": lambda: pl.Series(B32),
    "arrow list": lambda: pa.array([B32[0], *B32])[1:],
    "arrow chunks": lambda: pa.chunked_array([list(B32[:7]), list(B32[7:])], pa.list_(pa.float32(), 2)),
    "arrow tensors": lambda: pa.FixedShapeTensorArray.from_numpy_ndarray(B32),
    "array of arrays": lambda: pd.Series(list(B32)).to_numpy(),
}


@pytest.mark.parametrize("form", VECTORS)
@pytest.mark.parametrize("kind", [KMeans, KMedoids, StreamKMeans])
def test_a_series_of_vectors_is_a_matrix(kind, form):
    model, plain = learned(kind, VECTORS[form]()), learned(kind, B32)
    assert_array_equal(centers(model), centers(plain), strict=True)
    assert_array_equal(labels(plain, VECTORS[form]()), labels(plain, B32))
    assert not hasattr(model, "feature_names_in_")


@every_library
@pytest.mark.parametrize("n", [3, 3000])
def test_vectors_lie_beside_other_columns(make, n):
    X = U(2 * n).reshape(n, 4)
    frame = make({"age": X[:, 0], "embedding": X[:, 1:3].tolist(), "size": X[:, 3]})
    assert_array_equal(read_rows(frame), X)
    assert list(learned(KMeans, frame).feature_names_in_) == ["age", "embedding[0]", "embedding[1]", "size"]


@every_library
@pytest.mark.parametrize("kind", [KMeans, OnlineKMeans])
@pytest.mark.parametrize("odd", [[1.0], [], None])
def test_an_odd_vector_is_located(make, kind, odd):
    with pytest.raises(ValueError, match=r"Column 'v' has .* at row 2"):
        learned(kind, make({"v": [[1.0, 2.0], [3.0, 4.0], odd, [5.0, 6.0]]}))


@every_library
def test_a_missing_element_is_located(make):
    with pytest.raises(ValueError, match=r"NaN at row 1, column 'v\[1\]'"):
        learned(KMeans, make({"v": [[1.0, 2.0], [3.0, None], [5.0, 6.0]]}))


def test_ragged_lists_are_located():
    with pytest.raises(ValueError, match="length 1 at row 2"):
        learned(KMeans, [[1, 2], [3, 4], [5]])


def test_plots_read_frames_as_fits_do():
    frame = pa.table({"v": B.tolist()})
    assert plot.scatter(learned(KMeans, frame), frame).axes[0].get_xlabel() == "v[0]"


# Names


@pytest.mark.parametrize("kind", BATCH)
def test_swapped_arrow_columns_are_refused(kind):
    table = FORMS["arrow"]()
    with pytest.raises(ValueError, match="same order"):
        learned(kind, table).predict(table.select(["b", "a"]))


@pytest.mark.parametrize("kind", ONLINE)
def test_the_online_classes_match_arrow_columns_by_name(kind):
    table = FORMS["arrow"]()
    model = learned(kind, table)
    assert_array_equal(labels(model, table.select(["b", "a"])), labels(model, table))


@pytest.mark.parametrize(
    "names",
    [
        ["a", 0],
        [0, 1],
        [1, 0],
        [2019, 2020],
        [("x", 1), ("x", 2)],
        pd.date_range("2020", periods=2),
        [1, np.nan],
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error")
def test_names_that_are_not_strings(names, tmp_path):
    frame = pd.DataFrame(B, columns=names)
    fitted = learned(KMeans, frame)
    for model in fitted, reloaded(fitted, tmp_path):
        assert not hasattr(model, "feature_names_in_")
        assert_array_equal(model.predict(frame), model.labels_)
        assert_array_equal(model.predict(B), model.labels_)
        with pytest.raises(ValueError, match="same order"):
            model.predict(frame.iloc[:, ::-1])


def test_numbers_that_show_no_swap_pass():
    model = learned(KMeans, pd.DataFrame(B, columns=[1, 2]))
    for names in [0, 1], [11, 12]:
        assert_array_equal(model.predict(pd.DataFrame(B, columns=names)), model.labels_)


def test_names_on_one_side_only_are_a_warning():
    with pytest.warns(UserWarning, match="fitted without feature names"):
        learned(KMeans, B).predict(FORMS["arrow"]())


@pytest.mark.parametrize("kind", BATCH)
def test_a_frame_as_init_goes_by_its_names(kind):
    model = learned(kind, FRAME, init=FRAME[["b", "a"]][:3])
    assert_array_equal(model.labels_, y)
    with pytest.raises(ValueError, match="columns of init"):
        learned(kind, FRAME, init=FRAME[:3].set_axis(["b", "c"], axis=1))


# Missing values


def with_gap(value, dtype):
    X = (B * 100).round().astype(np.int64).astype(dtype)
    X[200, 1] = value
    return X


GAPS = {
    "masked": lambda: np.ma.masked_equal(with_gap(-99999, int), -99999),
    "masked rows": lambda: list(np.ma.masked_equal(with_gap(1e20, float), 1e20)),
    "dates": lambda: with_gap("NaT", "M8[D]"),
    "durations": lambda: with_gap("NaT", "m8[ns]"),
    "NA": lambda: with_gap(pd.NA, object),
    "NA in lists": lambda: with_gap(pd.NA, object).tolist(),
    "NA in a frame": lambda: pd.DataFrame(with_gap(pd.NA, object)),
}


@pytest.mark.parametrize("form", GAPS)
def test_whatever_is_missing_is_as_nan(form):
    for kind in ONLINE:
        assert_array_equal(
            centers(learned(kind, GAPS[form]())), centers(learned(kind, with_gap(np.nan, float)))
        )
    with pytest.raises(ValueError, match="NaN at row 200, column 1"):
        learned(KMeans, GAPS[form]())


@pytest.mark.parametrize("kind", ONLINE)
@pytest.mark.parametrize("gap", [pd.NA, pd.NaT, np.ma.masked, np.datetime64("NaT", "ns")], ids=repr)
@pytest.mark.filterwarnings("ignore:Warning. converting a masked")
def test_a_missing_value_in_a_dict_is_as_nan(kind, gap):
    model, plain = learned(kind, B), learned(kind, B)
    model.learn_one({0: 1.0, 1: gap})
    plain.learn_one({0: 1.0, 1: np.nan})
    assert_array_equal(centers(model), centers(plain))


@pytest.mark.parametrize("kind", [KMeans, StreamKMeans])
def test_a_missing_weight_is_located(kind):
    cells = [1, 1, None, 1]
    masked = np.ma.masked_equal([1, 1, 9, 1], 9)
    for weights in masked, pd.Series([1, 1, pd.NA, 1]), pd.array(cells), pl.Series(cells), pa.array(cells):
        with pytest.raises(ValueError, match="is NaN at row 2"):
            learned(kind, B[:4], weights)


# Sparse frames


def dummies(n, d):
    return pd.get_dummies(np.random.default_rng(0).integers(d, size=n), prefix="c", sparse=True)


@pytest.fixture
def small_frames_stay_sparse(monkeypatch):
    monkeypatch.setattr("centroidal.data.sparse_frames._LEAST_CELLS", 1)


def test_a_sparse_frame_stays_sparse():
    frame = dummies(20_000, 500).assign(age=U(20_000)[:, 0])
    learned(KMeans, scipy.sparse.csr_array(B))  # loads the kernels
    tracemalloc.start()
    model = learned(KMeans, frame, effort="fast")
    predicted = model.predict(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * frame.size / 2
    assert_array_equal(predicted, model.labels_)
    assert list(model.feature_names_in_) == list(frame)


def test_a_sparse_frame_keeps_its_other_columns(small_frames_stay_sparse):
    frame = dummies(300, 20)
    frame.insert(3, "ones", pd.arrays.SparseArray(np.where(y, 1.0, 5.0), fill_value=1.0))
    frame.insert(0, "full", pd.arrays.SparseArray(B[:, 0]))
    frame["v"] = list(B)
    table = read_table(frame, keeps_sparse=True)
    assert_array_equal(table.values.toarray(), np.hstack([frame.iloc[:, :-1].to_numpy(float), B]))
    assert_array_equal(table.names, read_table(frame).names)


@pytest.mark.parametrize("fill", [np.nan, 0])
def test_a_missing_value_in_a_sparse_frame_is_located(fill, small_frames_stay_sparse):
    frame = dummies(300, 20).assign(gap=pd.arrays.SparseArray(np.where(y == 2, np.nan, 0), fill_value=fill))
    with pytest.raises(ValueError, match="NaN at row 2, column 'gap'"):
        learned(KMeans, frame)


@pytest.mark.parametrize(
    ("kind", "options"), [(KMeans, {"metric": "manhattan"}), (KMedoids, {}), (StreamKMeans, {})]
)
def test_what_takes_no_sparse_rows_takes_a_sparse_frame(kind, options, small_frames_stay_sparse):
    frame = dummies(300, 20).assign(a=B[:, 0], b=B[:, 1])
    assert_array_equal(
        centers(learned(kind, frame, **options)), centers(learned(kind, frame.to_numpy(float), **options))
    )


def test_an_alias_takes_sparse_rows():
    rows = scipy.sparse.csr_array(B)
    assert_array_equal(learned(KMeans, rows, metric="l2").predict(rows), learned(KMeans, rows).labels_)


# Options and attributes


@pytest.mark.parametrize("kind", BATCH)
def test_numpy_scalars_as_options(kind, tmp_path):
    options = {
        "n_clusters": np.int16(200) if kind is KMeans else np.int8(20),
        "max_iter": np.int8(127),
        "n_init": np.uint8(1),
        "n_jobs": np.int8(-1),
        "tol": np.float16(0.01),
        "random_state": np.uint8(3),
        "effort": np.str_("fast"),
    }
    options |= {"beta": np.float16(900), "m": np.longdouble(2)} if kind is SoftKMeans else {}
    model = kind(**options).fit(U(400))
    plain = kind(**{name: float(v) if v.dtype.kind == "f" else v.item() for name, v in options.items()})
    assert_array_equal(model.cluster_centers_, plain.fit(U(400)).cluster_centers_)
    assert all(model.get_params()[name] is value for name, value in options.items())
    assert_array_equal(model.predict(U(20_000)), reloaded(model, tmp_path).predict(U(20_000)))


def test_the_recipe_takes_numpy_scalars_and_any_frame():
    assert (
        k_means(FORMS["lazy"](), np.int8(3), np.int8(2), seed=0)["clusters"]
        == k_means(B, 3, 2, seed=0)["clusters"]
    )


def test_a_fit_replaces_only_its_own_attributes():
    class Centered(SoftKMeans):
        def fit(self, X):
            self.mean_ = np.asarray(X).mean(axis=0)
            return super().fit(X - self.mean_)

    model = Centered(3, medoids=True).fit(FRAME).set_params(medoids=False, responsibility="fuzzy").fit(B)
    assert_array_equal(model.mean_, B.mean(axis=0))
    assert not {"feature_names_in_", "medoid_indices_", "beta_"} & set(vars(model))


@pytest.mark.parametrize("kind", BATCH)
def test_centers_may_be_assigned_in_any_form(kind, tmp_path):
    model = learned(kind, FRAME)
    given = [[0, 0], [10, 0], [0, 10]]
    for form in given, np.array(given), pd.DataFrame(given, columns=["a", "b"])[["b", "a"]]:
        model.cluster_centers_ = form
        assert_array_equal(model.predict(FRAME), y)
        assert_array_equal(reloaded(model, tmp_path).cluster_centers_, given)
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(FRAME), y)


@pytest.mark.parametrize("kind", BATCH)
@pytest.mark.parametrize("value", [np.nan, np.inf, 1.7e308])
def test_unusable_centers_are_named(kind, value, tmp_path):
    model = learned(kind, B)
    model.cluster_centers_[1, 0] = value
    for call in model.predict, model.transform, model.score, lambda X: model.save(tmp_path / "model"):
        with pytest.raises(ValueError, match=r"cluster_centers_ .* row 1, column 0"):
            call(B)
    for odd in [1, 2], [[1, 2, 3]], [["a", "b"]], None:
        model.cluster_centers_ = odd
        with pytest.raises(ValueError, match="cluster_centers_"):
            model.predict(B)


def test_large_assigned_centers_are_checked_for_one_row():
    given = U(3000)
    model = KMeans.from_centers(given)
    model.cluster_centers_ *= np.where(np.arange(3000) == 77, np.nan, 1)[:, None]
    with pytest.raises(ValueError, match=r"cluster_centers_ .* row 77"):
        model.predict(given[:1])


@pytest.mark.parametrize("names", [[2020, 2021], ["a", 0], [1, 0]], ids=str)
def test_an_online_model_carries_on_under_names_of_any_type(names):
    frame = pd.DataFrame(B, columns=names)
    fitted = KMeans(3, random_state=0).fit(frame)
    assert_array_equal(OnlineKMeans.from_model(fitted).predict_many(frame), fitted.labels_)


def test_an_online_model_carries_on_from_assigned_centers():
    fitted = KMeans(3, random_state=0).fit(B)
    fitted.cluster_centers_ = [[0, 0], [10, 0]]
    assert OnlineKMeans.from_model(fitted).centers == {0: {0: 0, 1: 0}, 1: {0: 10, 1: 0}}
    fitted.cluster_centers_ = [[0, np.nan]]
    with pytest.raises(ValueError, match="cluster_centers_ is not usable"):
        OnlineKMeans.from_model(fitted)


def test_a_stream_of_vectors_takes_them_in_a_series_or_in_its_frame():
    frame = pd.DataFrame({"e": list(B)})
    for first, then in (frame.e, frame), (frame, frame.e):
        model = StreamKMeans(3, random_state=0)
        model.learn_many(first)
        model.learn_many(then)
        assert model.cluster_centers_.shape == (3, 2)
        assert_array_equal(model.predict_many(then), model.predict_many(first))


def test_a_column_of_vectors_in_a_column_transformer():
    from sklearn.compose import ColumnTransformer

    step = ColumnTransformer([("k", KMeans(2), ["e"])]).set_output(transform="pandas")
    assert list(step.fit_transform(pd.DataFrame({"e": list(B)}))) == ["k__kmeans0", "k__kmeans1"]
