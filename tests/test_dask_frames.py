"""Lazy frames give what their rows give in memory, and a model holds on to neither."""

import copy
import decimal
import pickle

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import blobs

from centroidal import KMeans, KMedoids, SoftKMeans, choose_k, load

X = blobs(1200, 2, 3)[0]
CLASSES = [KMeans, SoftKMeans, KMedoids]


@pytest.fixture(autouse=True)
def on_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Dask joins its partitions when few of the columns are read."""
    folder = tmp_path_factory.mktemp("table")
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(w=np.arange(len(X)) % 4, name="x", c=0, d=0, e=0, f=0)
    frame.loc[::50, "a"] = np.nan
    for number, rows in enumerate(np.array_split(np.arange(len(X)), 7)):
        frame.iloc[rows].to_parquet(folder / f"part.{number}.parquet", index=False)
    return folder


TABLES = {
    "plain": dd.read_parquet,
    "filtered": lambda folder: dd.read_parquet(folder).pipe(lambda table: table[table.w > 0]),
    "repartitioned": lambda folder: dd.read_parquet(folder).repartition(npartitions=3),
    "nullable": lambda folder: dd.read_parquet(folder, dtype_backend="numpy_nullable"),
    "arrow": lambda folder: dd.read_parquet(folder, dtype_backend="pyarrow"),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_frame_of_joined_partitions(kind, folder):
    table = TABLES[kind](folder)
    rows = table[["a", "b"]].fillna(0)
    options = {"init": X[1:4], "max_iter": 2}
    model = KMeans(3, **options).fit(rows, sample_weight=table.w)
    expected = KMeans(3, **options).fit(rows.compute(), sample_weight=table.w.compute())
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_)
    assert isinstance(model.labels_, da.Array)
    np.testing.assert_array_equal(model.predict(rows).compute(), expected.labels_)
    np.testing.assert_allclose(model.transform(rows).compute(), expected.transform(rows.compute()))
    predicted = model.predict(rows)
    rows["cluster"] = model.labels_
    table["cluster"] = predicted
    for labeled in rows, table, table[["name", "cluster"]]:
        np.testing.assert_array_equal(labeled.compute().cluster, expected.labels_)


@pytest.mark.parametrize("kind", [SoftKMeans, KMedoids])
def test_the_other_classes_label_such_a_frame(kind, folder):
    table = dd.read_parquet(folder)
    rows = table[["a", "b"]].fillna(0)
    model = kind(3, init=X[1:4], max_iter=2).fit(rows, sample_weight=table.w)
    labeled = rows.assign(cluster=model.labels_).compute()
    np.testing.assert_array_equal(labeled.cluster, model.predict(labeled[["a", "b"]]))


def test_weights_stay_with_their_rows_through_a_shuffle(folder):
    table = dd.read_parquet(folder).merge(dd.read_parquet(folder)[["b"]], on="b", shuffle_method="tasks")
    mean = KMeans(1).fit(table[["b", "c", "d", "e", "f"]], sample_weight=table.w).cluster_centers_[0, 0]
    assert mean == pytest.approx(np.average(X[:, 1], weights=np.arange(len(X)) % 4))


def test_weights_from_elsewhere_go_by_position(folder):
    weights = dd.read_parquet(folder).w + 1
    model = KMeans(1).fit(da.from_array(X, (500, 2)), sample_weight=weights)
    np.testing.assert_allclose(model.cluster_centers_[0], np.average(X, 0, weights.compute()))


def test_labels_go_by_position(folder):
    table = dd.read_parquet(folder).query("w > 0")
    model = KMeans.from_centers(pd.DataFrame({"b": X[:3, 1]}))
    expected = model.predict(table[["b"]].compute())
    renumbered = model.predict(table[["b"]].reset_index(drop=True))
    np.testing.assert_array_equal(table.assign(cluster=renumbered).compute().cluster, expected)
    persisted = table.persist()
    np.testing.assert_array_equal(persisted.assign(c=model.predict(persisted[["b"]])).compute().c, expected)
    with pytest.raises(ValueError, match="after it is filtered"):
        dd.read_parquet(folder).assign(cluster=renumbered).compute()
    with pytest.raises(ValueError, match="not cut as the frame is"):
        table.repartition(npartitions=1).assign(cluster=renumbered)


def test_labels_are_assigned_as_they_were_edited(folder):
    rows = dd.read_parquet(folder, columns=["b"])
    labels = KMeans(3, init=X[:3, 1:], max_iter=1).fit(rows).labels_
    labels[:5] = -1
    np.testing.assert_array_equal(rows.assign(cluster=labels).compute().cluster, labels.compute())


def test_a_series_is_a_column(folder):
    assert KMeans(1).fit(dd.read_parquet(folder).w).cluster_centers_.tolist() == [[1.5]]


@pytest.mark.parametrize("options", [{}, {"dtype_backend": "pyarrow"}])
def test_vectors_and_decimals_are_read_as_from_the_files(options, tmp_path):
    prices = [decimal.Decimal(row % 9) / 4 for row in range(len(X))]
    table = pa.table({"e": list(X.astype(np.float32)), "price": prices})
    for number, part in enumerate([table[:0], table[:500], table[500:]]):
        pq.write_table(part, tmp_path / f"part.{number}.parquet")
    rows = dd.read_parquet(tmp_path, **options)
    model = KMeans(3, random_state=0).fit(tmp_path)
    np.testing.assert_array_equal(model.predict(table), model.labels_)
    np.testing.assert_array_equal(rows.assign(cluster=model.predict(rows)).compute().cluster, model.labels_)
    assert KMeans(3, max_iter=1).fit(rows.e).cluster_centers_.dtype == np.float32
    pq.write_table(table[:1].set_column(0, "e", [[np.ones(3, np.float32)]]), tmp_path / "part.3.parquet")
    with pytest.raises(ValueError, match="equally long"):
        KMeans(3).fit(dd.read_parquet(tmp_path, **options))


def test_a_missing_small_integer_is_not_read_as_a_number(tmp_path):
    pq.write_table(pa.table({"a": pa.array([1, None, 3], pa.int8())}), tmp_path / "x.parquet")
    with pytest.raises(ValueError, match="NaN at row 1"):
        KMeans(2).fit(dd.read_parquet(tmp_path / "x.parquet"))


def test_what_is_not_numbers_is_named(folder):
    table = dd.read_parquet(folder, dtype_backend="numpy_nullable")
    with pytest.raises(ValueError, match="Column 'name'"):
        KMeans(3).fit(table[["b", "name"]])
    for weights, message in [
        (table.name, "sample_weight holds string values, not numbers"),
        (table.a.abs(), r"sample_weight is NaN at row \d*0"),
        (table.w[table.w > 0], "Take both from the frame after it is filtered"),
        (table[["w"]], "sample_weight is a frame"),
    ]:
        with pytest.raises(ValueError, match=message):
            KMeans(3).fit(table[["b"]], sample_weight=weights)


# What a model keeps

LAZY = {"array": lambda: da.from_array(X, (600, 2)), "frame": lambda: dd.from_array(X, 600)}


def holds_a_training_row(data):
    return X[-1, 0].tobytes() in data


@pytest.mark.parametrize("lazy", LAZY)
@pytest.mark.parametrize("kind", CLASSES)
def test_a_pickle_holds_no_graph_and_no_rows(kind, lazy, tmp_path):
    model = kind(3, init=LAZY["array"]()[:3], max_iter=2).fit(LAZY[lazy]())
    labels = model.labels_.compute()
    joblib.dump(model, tmp_path / "model")
    for data in pickle.dumps(model), cloudpickle.dumps(model), (tmp_path / "model").read_bytes():
        assert b"dask" not in data
        assert not holds_a_training_row(data)
    for restored in pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        np.testing.assert_array_equal(restored.predict(X), labels)
        np.testing.assert_array_equal(restored.init, X[:3])
        with pytest.raises(AttributeError, match=r"fit on Dask .* predict\(X\)"):
            _ = restored.labels_
    assert holds_a_training_row(cloudpickle.dumps(model.labels_))
    assert not holds_a_training_row(cloudpickle.dumps(model.predict(da.zeros((5, 2)))))
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").labels_, labels)


def test_nor_does_a_pickled_choice_of_k():
    assert b"dask" not in pickle.dumps(choose_k(LAZY["array"](), [2, 3], random_state=0))


@pytest.mark.parametrize("kind", CLASSES)
def test_lazy_results_are_of_the_centers_as_they_were(kind):
    rows = LAZY["array"]()
    model = kind(3, init=X[:3], max_iter=2).fit(rows)
    lazy = model.labels_, model.predict(rows), model.transform(rows)
    before = dask.compute(*lazy)
    model.cluster_centers_[:] = model.cluster_centers_[::-1].copy()
    np.testing.assert_equal(dask.compute(*lazy), before)


def test_labels_are_not_assigned_to_rows_in_another_order():
    table = dd.from_array(X, 600)
    labels = KMeans(3).fit(table).labels_
    with pytest.raises(ValueError, match="in another order"):
        table.sample(frac=1).assign(cluster=labels).compute()
