"""Rows on disk and on Dask give what rows in memory give."""

import os
import pickle
import signal
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
import reference
import zarr
from dask.sizeof import sizeof
from distributed import Client, LocalCluster
from samples import U, blobs
from sklearn.exceptions import ConvergenceWarning

from centroidal import KMeans, KMedoids, SoftKMeans, choose_k, load
from centroidal.blocks.dense import DenseBlock
from centroidal.data import dask as dask_source
from centroidal.data import files, source, stores
from centroidal.data.input_rows import InputRows
from centroidal.data.rows import MemoryRows
from centroidal.metrics.table import EUCLIDEAN

X = blobs(30_011, 6, 9, 2.0)[0]
NAMES = list("abcdef")
STORES = ["memmap", "fortran", "npy", "zarr", "hdf5", "parquet", "folder"]

pytestmark = pytest.mark.usefixtures("small_chunks")


@pytest.fixture
def client(workers):
    with Client(workers.scheduler.address) as client:
        yield client


@pytest.fixture(scope="module")
def workers():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as running,
        Client(running, set_as_default=False) as client,
    ):
        yield client


def store(kind, X, folder):
    if kind in ("memmap", "fortran", "npy"):
        np.save(folder / "X.npy", np.asfortranarray(X) if kind == "fortran" else X)
        return folder / "X.npy" if kind == "npy" else np.load(folder / "X.npy", mmap_mode="r")
    if kind == "zarr":
        return zarr.create_array(folder / "X.zarr", data=X, chunks=(1700, 2))
    if kind == "hdf5":
        h5py = pytest.importorskip("h5py", reason="h5py has no build for Python 3.15 yet")
        return h5py.File(folder / "X.h5", "w").create_dataset("X", data=X, chunks=(999, X.shape[1]))
    frame = pd.DataFrame(X, columns=NAMES[: X.shape[1]])
    if kind == "parquet":
        frame.to_parquet(folder / "X[1].parquet", row_group_size=7000)
        return str(folder / "X[1].parquet")
    (folder / "k=5").mkdir()
    for number, rows in enumerate(np.split(np.arange(len(X)), [0, *range(5, len(X), len(X) // 11)])):
        frame.iloc[rows].to_parquet(folder / f"k=5/part.{number}.parquet", index=True)
    return folder


def uneven(X):
    return da.from_array(X, ((0, 1, 9000, 0, 77, len(X) - 9078), (2, X.shape[1] - 2)))


def assert_same_fit(model, expected):
    np.testing.assert_array_equal(np.asarray(model.labels_), expected.labels_)
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-9, atol=1e-11)
    np.testing.assert_allclose(model.cluster_sizes_, expected.cluster_sizes_, rtol=1e-12)
    np.testing.assert_array_equal(model.exemplars_, expected.exemplars_)
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-10)


@pytest.mark.parametrize("kind", STORES)
def test_a_store_gives_the_fit_in_memory(kind, tmp_path):
    rows, options = store(kind, X, tmp_path), {"init": X[:12], "max_iter": 9}
    model, expected = KMeans(12, **options).fit(rows), KMeans(12, **options).fit(X)
    assert_same_fit(model, expected)
    np.testing.assert_array_equal(model.predict(rows), expected.labels_)
    np.testing.assert_allclose(model.transform(rows), expected.transform(X), rtol=1e-8)
    assert model.score(rows) == pytest.approx(-expected.inertia_)
    assert list(getattr(model, "feature_names_in_", [])) == (NAMES if kind in STORES[-2:] else [])


@pytest.mark.parametrize("kind", ["memmap", "zarr", "folder"])
def test_a_small_store_is_read_whole(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "HELD_BYTES", X.nbytes)
    model = KMeans(12, random_state=0).fit(store(kind, X, tmp_path))
    np.testing.assert_array_equal(model.cluster_centers_, KMeans(12, random_state=0).fit(X).cluster_centers_)


def test_a_joblib_worker_gives_the_bits_of_its_parent(tmp_path):
    """It is handed an array as a map, and a map or a view of one as whichever suits its strides."""
    rows = X[:9000]
    mapped = store("memmap", rows, tmp_path)
    in_memory = [rows, np.asfortranarray(rows), (9 * rows).astype(np.int32), mapped.copy()]
    on_disk = [mapped, np.asarray(mapped), mapped[:, :5]]

    def fit_each(inputs):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("centroidal.data.stores.HELD_BYTES", 1000)
            patch.setattr("centroidal.data.stores.CHUNK_VALUES", 24_000)
            models = [KMeans(12, random_state=0) for _ in inputs]
            sources = [model._read_training(X, None) for model, X in zip(models, inputs, strict=True)]
            centers = [model.fit(X).cluster_centers_ for model, X in zip(models, inputs, strict=True)]
        return [source.is_resident for source in sources], centers

    (inside,) = joblib.Parallel(2, max_nbytes=1000)([joblib.delayed(fit_each)(in_memory + on_disk)])
    np.testing.assert_equal(inside, fit_each(in_memory + on_disk))
    assert inside[0] == [True] * len(in_memory) + [False] * len(on_disk)


@pytest.mark.parametrize("budget", [1, 4e5, 1.5e6])
def test_the_cache_changes_nothing(budget, tmp_path, monkeypatch):
    rows = store("zarr", np.round(X), tmp_path)
    expected = KMeans(20, random_state=0).fit(rows)
    monkeypatch.setattr(files, "CACHE_BYTES", budget)
    monkeypatch.setattr(files, "spooled", lambda store: store)
    model = KMeans(20, random_state=0, n_jobs=1).fit(rows)
    assert_same_fit(model, expected)
    np.testing.assert_array_equal(model.labels_, reference.labels(np.round(X), model.cluster_centers_))
    np.testing.assert_array_equal(model.cluster_sizes_, np.sort(np.bincount(model.labels_))[::-1])


def test_memory_stays_within_the_budget(tmp_path, monkeypatch):
    wide = blobs(200_000, 60, 9)[0]
    rows = store("hdf5", wide, tmp_path)
    monkeypatch.setattr(stores, "CHUNK_VALUES", 300_000)
    monkeypatch.setattr(files, "CACHE_BYTES", 5e6)
    KMeans(5).fit(rows)
    tracemalloc.start()
    KMeans(5).fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < wide.nbytes / 3


def test_a_default_fit_takes_few_passes_and_decodes_once(tmp_path, monkeypatch):
    passes, reads, reduce, read = [], [], InputRows.reduce, stores.read_rows
    monkeypatch.setattr(InputRows, "reduce", lambda *args: passes.append(1) or reduce(*args))
    monkeypatch.setattr(stores, "read_rows", lambda rows: reads.append(len(rows)) or read(rows))
    model = KMeans(9, random_state=0).fit(store("zarr", X, tmp_path))
    assert len(passes) <= 6 + model.n_iter_ <= 11
    assert sum(reads) == len(X)


@pytest.mark.parametrize("kind", ["memmap", "hdf5", "folder"])
def test_a_nan_in_a_store_is_located(kind, tmp_path):
    bad = X.copy()
    bad[21_345, 4] = np.nan
    rows, place = store(kind, bad, tmp_path), "row 21345, column " + ("'e'" if kind == "folder" else "4")
    with pytest.raises(ValueError, match=place):
        KMeans(3).fit(rows, sample_weight=np.arange(len(X)) % 2)
    with pytest.raises(ValueError, match=place):
        KMeans.from_centers(X[:3]).predict(rows)


def test_an_unreadable_file_is_named(tmp_path):
    part = store("folder", X, tmp_path) / "k=5/part.7.parquet"
    data = part.read_bytes()
    for damaged in data[:-20], data[:4] + bytes(2000) + data[2004:]:
        part.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"Cannot read .*part\.7\.parquet"):
            KMeans(3).fit(tmp_path)
    rows = store("zarr", X, tmp_path)
    (tmp_path / "X.zarr/c/9/1").write_bytes(b"nonsense")
    with pytest.raises(OSError, match=r"Cannot read rows .*X\.zarr"):
        KMeans(3).fit(rows)


def test_a_path_of_another_kind_is_refused(tmp_path):
    (tmp_path / "X.csv").write_text("1,2\n3,4\n")
    with pytest.raises(ValueError, match="centroidal fit"):
        KMeans(2).fit(str(tmp_path / "X.csv"))


def test_parquet_columns_are_checked(tmp_path):
    model = KMeans(3).fit(store("parquet", X, tmp_path))
    pd.DataFrame(X, columns=NAMES[::-1]).to_parquet(tmp_path / "reversed.parquet")
    with pytest.raises(ValueError, match="in order"):
        model.predict(tmp_path / "reversed.parquet")
    pd.DataFrame({"a": [1, 2], 'b"': ["x", "y"]}).to_parquet(tmp_path / "text.parquet")
    with pytest.raises(ValueError, match="Column 'b\"'"):
        KMeans(2).fit(tmp_path / "text.parquet")


def test_rare_far_rows_are_found(tmp_path):
    rows = U(200_000)
    rows[[7, 90_000, 199_999]] += 1e4
    assert KMeans(2, random_state=0).fit(store("memmap", rows, tmp_path)).cluster_sizes_[1] == 3


def test_empty_clusters_are_repaired_across_chunks(tmp_path):
    rows = store("memmap", np.repeat([[0.0, 0], [5, 5], [9, 0]], [20_000, 20_000, 1], axis=0), tmp_path)
    assert KMeans(3, init=[[0, 0], [1, 1], [-9, -9]]).fit(rows).inertia_ == 0
    with pytest.warns(ConvergenceWarning, match="only 3 distinct"):
        assert KMeans(5).fit(rows).cluster_sizes_.tolist() == [20_000, 20_000, 1, 0, 0]


@pytest.mark.parametrize("kind", [KMeans, SoftKMeans])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_dask_gives_the_fit_in_memory(kind, metric, client):
    rows, weights = X.copy(), np.random.default_rng(0).integers(4, size=len(X))
    rows[[5, 20_000]], weights[:9001] = 0, 0
    options = {"init": X[:12], "max_iter": 9, "metric": metric}
    model = kind(12, **options).fit(uneven(rows), sample_weight=da.from_array(weights, 4000))
    expected = kind(12, **options).fit(rows, sample_weight=weights)
    assert isinstance(model.labels_, da.Array)
    assert_same_fit(model, expected)
    if kind is SoftKMeans:
        np.testing.assert_allclose(model.predict_proba(uneven(rows)), expected.predict_proba(rows), atol=1e-7)


@pytest.mark.parametrize("scheduler", ["threads", "synchronous", "distributed"])
def test_frames_and_unknown_sizes(scheduler, client):
    frame = pd.DataFrame(X, columns=NAMES).astype({"a": "float32"})
    frame.loc[:2000, "c"] = 9  # some partitions end up empty
    lazy = dd.from_pandas(frame, npartitions=40)
    lazy, frame = lazy[(lazy.b > 0) & (lazy.c < 9)], frame[(frame.b > 0) & (frame.c < 9)]
    with dask.config.set(scheduler=scheduler):
        model = KMeans(5, init=X[:5], max_iter=4).fit(lazy, sample_weight=lazy.b)
        assert_same_fit(model, KMeans(5, init=X[:5], max_iter=4).fit(frame, sample_weight=frame.b))
        np.testing.assert_array_equal(model.predict(lazy).compute(), model.predict(frame))
        np.testing.assert_array_equal(lazy.assign(z=model.labels_).compute().z, model.predict(frame))
        unknown = lazy.to_dask_array()
        assert np.isnan(unknown.shape[0])
        assert_same_fit(KMeans(5, init=X[:5]).fit(unknown), KMeans(5, init=X[:5]).fit(frame.to_numpy()))
        with pytest.raises(ValueError, match="same order"):
            model.predict(lazy[NAMES[::-1]])


def test_predict_computes_nothing():
    def fail(part):
        raise AssertionError

    rows = da.from_array(X, (1000, 6)).map_blocks(fail, meta=X[:0])
    labels = KMeans.from_centers(X[:3]).predict(rows[rows[:, 0] > 0])
    assert isinstance(labels, da.Array)
    with pytest.raises(AssertionError):
        labels.compute()


@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        (KMeans, "euclidean"),
        (KMeans, "manhattan"),
        (KMeans, "mahalanobis"),
        (SoftKMeans, "euclidean"),
        (KMedoids, "euclidean"),
    ],
)
def test_the_search_is_as_good_as_in_memory(kind, metric, client, tmp_path):
    model = kind(9, metric=metric, random_state=0).fit(uneven(X))
    assert model.inertia_ < 1.005 * kind(9, metric=metric, random_state=0).fit(X).inertia_
    assert model.inertia_ == pytest.approx(-model.score(X), rel=1e-9)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X), model.labels_.compute())


def test_a_model_outlives_its_client(workers, tmp_path):
    with Client(workers.scheduler.address):
        rows = uneven(X).persist()
        model = KMeans(3, init=rows[:3], max_iter=2).fit(rows)
    with pytest.warns(UserWarning, match="without its lazy init"):
        restored = pickle.loads(pickle.dumps(model))
    with pytest.warns(UserWarning, match="without its lazy (init|labels_)"):
        model.save(tmp_path / "model")
    for copy in restored, load(tmp_path / "model"):
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))
        assert not hasattr(copy, "labels_")


def test_choose_k_on_dask():
    assert choose_k(uneven(blobs(30_000, 6, 4)[0]), range(2, 7), random_state=0).best_k == 4


def test_bad_input_on_dask_is_located(client):
    bad = X.copy()
    bad[21_345, 4] = np.nan
    with pytest.raises(ValueError, match="NaN at row 21345, column 4"):
        KMeans(3).fit(uneven(bad))
    with pytest.raises(ValueError, match="NaN at row 21345, column 'e'"):
        KMeans(3).fit(dd.from_pandas(pd.DataFrame(bad, columns=NAMES), npartitions=5))
    with pytest.raises(ValueError, match="NaN at row 21345"):
        KMeans(3).fit(uneven(X), sample_weight=da.from_array(np.abs(bad[:, 4])))
    with pytest.raises(ValueError, match="Column 'name'"):
        KMeans(3).fit(dd.from_pandas(pd.DataFrame({"a": [1, 2, 3], "name": ["x", "y", "z"]})))


def test_dask_sees_the_size_of_a_block():
    block = DenseBlock(X)
    assert X.nbytes <= sizeof(block) < sizeof(MemoryRows(block, EUCLIDEAN)) < 2 * X.nbytes


def test_a_bad_latitude_is_located():
    places = np.zeros((30_000, 2))
    places[21_345, 0] = 120
    with pytest.raises(ValueError, match="latitude at row 21345 is 120"):
        KMeans(3, metric="haversine").fit(da.from_array(places, (9000, 2)))


def test_what_a_sweep_sends_does_not_grow_with_the_rows(monkeypatch):
    sent, merge = [], source.merge_all

    def record(results):
        sent.append(max(len(pickle.dumps(result)) for result in results))
        return merge(results)

    monkeypatch.setattr(dask_source, "merge_all", record)
    for rows in 1000, 15_000:
        sent.clear()
        KMeans(9, init=X[:9], max_iter=3, tol=0).fit(da.from_array(X[: 2 * rows], (rows, 6)))
        assert len(sent) == 5
        assert max(sent) < 1000


def test_a_killed_worker_changes_nothing(client, monkeypatch):
    options, reduce, calls = {"init": X[:12], "max_iter": 6}, InputRows.reduce, []
    victim = next(iter(client.run(os.getpid).values()))

    def reduce_or_kill(*args):
        calls.append(1)
        if len(calls) == 3:
            os.kill(victim, signal.SIGKILL)
        return reduce(*args)

    monkeypatch.setattr(InputRows, "reduce", reduce_or_kill)
    assert_same_fit(KMeans(12, **options).fit(uneven(X)), KMeans(12, **options).fit(X))
    client.wait_for_workers(2, 60)
    assert victim not in client.run(os.getpid).values()


@pytest.mark.parametrize("shared", [True, False])
def test_the_command_line_on_a_cluster(shared, workers, cli, tmp_path, monkeypatch):
    rows, truth = blobs(9000, 3, 4, 90)
    pd.DataFrame(rows, columns=NAMES[:3]).to_csv(tmp_path / "in.csv", index=False)
    if not shared:
        monkeypatch.setattr(Client, "run", lambda *_: {"worker": False})
    before = workers.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    cli("fit", "in.csv", "-k", 4, "-o", "out.csv", "--scheduler", workers.scheduler.address)
    assert workers.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before
    assert len(set(zip(truth, pd.read_csv(tmp_path / "out.csv").cluster, strict=True))) == 4
