"""Parquet files give what their frames give, and many files what one would."""

import decimal
import os
import re

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import blobs

from centroidal import KMeans, KMedoids, SoftKMeans, choose_k
from centroidal.data import npy_rows, stores

X = blobs(600, 4, 3, 30)[0]
X32 = X.astype(np.float32)
FRAME = pd.DataFrame(X, columns=list("abcd"))
ELEMENTS = [f"e[{j}]" for j in range(4)]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stores, "CHUNK_VALUES", 400)


def assert_reads_as(files, rows, names=None):
    store = stores.open_store(files)
    np.testing.assert_array_equal(stores.read_whole(store), rows, strict=True)
    assert (None if store.names is None else list(store.names)) == names


def write(name, columns, **options):
    pq.write_table(pa.table(columns), name, **options)
    return name


def save(name, rows):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    if name.endswith(".npy"):
        np.save(name, rows)
    else:
        pd.DataFrame(rows, columns=list("abcd")[: rows.shape[1]]).to_parquet(name)
    return name


def manhattan(x, y):
    return np.abs(x - y).sum()


# Columns of vectors


def write_with_duckdb(name):
    with duckdb.connect() as db:
        db.register("vectors", pa.table({"e": list(X32)}))
        db.execute(f"COPY (SELECT e::FLOAT[4] AS e FROM vectors) TO '{name}'")


WRITERS = {
    "pandas": lambda name: pd.DataFrame({"e": list(X32)}).to_parquet(name),
    "polars array": lambda name: pl.DataFrame({"e": X32}).write_parquet(name),
    "polars list": lambda name: pl.DataFrame({"e": X32}).cast(pl.List(pl.Float32)).write_parquet(name),
    "large list": lambda name: write(name, {"e": pa.array(list(X32), pa.large_list(pa.float32()))}),
    "fixed size": lambda name: write(name, {"e": pa.array(list(X32), pa.list_(pa.float32(), 4))}),
    "small groups": lambda name: write(name, {"e": list(X32)}, row_group_size=7),
    "duckdb": write_with_duckdb,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_column_of_vectors_is_a_matrix_in_pieces_of_bounded_size(writer):
    WRITERS[writer]("v.parquet")
    assert_reads_as("v.parquet", X32, ELEMENTS)
    assert 4 * np.diff(stores.open_store("v.parquet").cuts).max() <= 2 * stores.CHUNK_VALUES


def test_half_precision_vectors_give_float32():
    halves = X.astype(np.float16)
    write("v.parquet", {"e": pa.FixedSizeListArray.from_arrays(halves.ravel(), 4)})
    assert_reads_as("v.parquet", halves.astype(np.float32), ELEMENTS)


@pytest.mark.parametrize("name", ["n", "file_row_number"])
def test_vectors_stand_beside_other_columns(name):
    counts = np.arange(len(X))
    write("v.parquet", {"a": X[:, 0], "e": list(X32), name: counts, "on": list(X[:, :2] > 0)})
    rows = np.column_stack([X[:, 0], X32, counts, X[:, :2] > 0])
    assert_reads_as("v.parquet", rows, ["a", *ELEMENTS, name, "on[0]", "on[1]"])


def test_a_flag_does_not_widen_float32_vectors():
    write("v.parquet", {"e": list(X32), "on": X[:, 0] > 0})
    assert_reads_as("v.parquet", np.column_stack([X32, X[:, 0] > 0]), [*ELEMENTS, "on"])


def test_decimals_are_numbers():
    price = decimal.Decimal("19.99")
    write(
        "d.parquet", {"a": [price], "wide": pa.array([price], pa.decimal128(30, 10)), "e": [[price, -price]]}
    )
    assert_reads_as("d.parquet", np.array([[19.99, 19.99, 19.99, -19.99]]), ["a", "wide", "e[0]", "e[1]"])


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({450: None}, "no vector at row 450"),
        ({0: None}, "no vector at row 0"),
        ({0: []}, "a vector of length 0 at row 0"),
        ({450: [1, 2, 3], 451: [1, 2, 3, 4, 5]}, "a vector of length 3 at row 450"),
    ],
)
def test_a_bad_vector_is_located(changes, problem):
    write("bad.parquet", {"e": [changes.get(row, vector) for row, vector in enumerate(X.tolist())]})
    with pytest.raises(ValueError, match=f"Column 'e' of bad.parquet has {problem}"):
        KMeans(3).fit("bad.parquet")


def test_a_missing_element_is_located():
    with pytest.raises(ValueError, match=re.escape("NaN at row 1, column 'e[0]'")):
        KMeans(2).fit(write("v.parquet", {"e": [[1, 2], [None, 3], [4, 5]]}))


@pytest.mark.parametrize("cells", [[["x"], ["y"]], [[[1.0]], [[2.0]]], [{"a": 1}, {"a": 2}], [None, None]])
def test_a_column_of_other_things_is_named(cells):
    with pytest.raises(ValueError, match=r"Column 'e' of v\.parquet"):
        KMeans(2).fit(write("v.parquet", {"a": [1, 2], "e": cells}))


# A saved index


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(len(X)) ** 2, name="customer"),
        pd.Index(np.arange(len(X)) ** 2, name="A"),  # beside a column "a"
        pd.date_range("2020-01-01", periods=len(X), name="day"),
        pd.MultiIndex.from_product([["x", "y"], range(len(X) // 2)], names=["shop", "week"]),
    ],
)
def test_a_saved_index_is_not_clustered(index):
    FRAME.set_index(index).to_parquet("x.parquet")
    assert_reads_as("x.parquet", X, list("abcd"))


def test_nor_is_one_that_dask_saved():
    dd.from_pandas(FRAME.rename_axis("customer"), npartitions=3).to_parquet("folder")
    assert_reads_as("folder", X, list("abcd"))


def test_the_command_line_keeps_the_index_but_clusters_on_it_only_if_asked(cli):
    visits = np.random.default_rng(0).normal(size=len(X))
    FRAME.set_index(pd.Index(visits, name="visit")).to_parquet("x.parquet")
    assert "visit (the index)" in cli("fit", "x.parquet", "-k", 3, "-o", "out.parquet").err
    np.testing.assert_array_equal(pd.read_parquet("out.parquet").index, visits)
    assert "the index" not in cli("fit", "x.parquet", "-k", 3, "--columns", "visit,a").err


# Many files


@pytest.mark.parametrize("suffix", ["npy", "parquet"])
def test_patterns_are_in_natural_order_and_lists_as_given(suffix, tmp_path):
    parts = np.split(X, [0, 1, 1, *range(50, 500, 50)])
    files = [save(f"d[1]/{n // 6}/part.{n}.{suffix}", rows) for n, rows in enumerate(parts)]
    save(f"d[1]/_temporary/part.0.{suffix}", X)
    names = list("abcd") if suffix == "parquet" else None
    for pattern in f"d[1]/*/part.*.{suffix}", tmp_path / f"d[1]/**/*.{suffix}", "d[1]/**", "d[1]/[0-2]/p*":
        assert_reads_as(pattern, X, names)
    assert_reads_as(files[::-1], np.concatenate(parts[::-1]), names)
    assert_reads_as((tmp_path / files[-1], "d[1]/0/*"), np.concatenate([parts[-1], *parts[:6]]), names)


@pytest.mark.parametrize("name", ["x[1].npy", "x[1].parquet"])
def test_a_name_that_looks_like_a_pattern_is_itself(name):
    save(name.replace("[1]", "1"), -X)
    assert_reads_as([save(name, X)], X, list("abcd") if "parquet" in name else None)


@pytest.mark.parametrize("kind", [KMeans, SoftKMeans, KMedoids])
def test_shards_give_the_bits_of_one_file(kind, monkeypatch):
    monkeypatch.setattr(stores, "HELD_BYTES", 1000)
    files = [save(f"part{n}.npy", rows) for n, rows in enumerate(np.split(X, [30, 340]))]
    model = kind(3, random_state=0).fit(files)
    expected = kind(3, random_state=0).fit(save("all.npy", X))
    np.testing.assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    np.testing.assert_array_equal(model.predict("part*.npy"), expected.labels_)


def test_choose_k_takes_shards_of_vectors():
    files = [write(f"{n}.parquet", {"e": list(rows)}) for n, rows in enumerate(np.split(X32, 2))]
    choice = choose_k(files, range(2, 5), random_state=0)
    assert choice.best_k == 3
    assert choice.model.cluster_centers_.dtype == np.float32


@pytest.mark.parametrize("suffix", ["npy", "parquet"])
def test_shards_of_other_types_lose_nothing(suffix):
    parts = [X32[:200], X[200:400], np.asfortranarray(X[400:].astype(np.int16))]
    files = [save(f"{n}.{suffix}", rows) for n, rows in enumerate(parts)]
    assert_reads_as(files, np.concatenate(parts), list("abcd") if suffix == "parquet" else None)


def test_parquet_shards_are_aligned_by_name():
    frame = FRAME.rename(columns={"b": "A"})
    frame[:100].to_parquet("0.parquet")
    frame[100:].iloc[:, ::-1].to_parquet("1.parquet", index=True)
    pd.DataFrame().to_parquet("2.parquet")
    pd.DataFrame(columns=frame.columns).to_parquet("3.parquet")
    assert_reads_as("*.parquet", X, list("aAcd"))


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts open files as Linux lists them")
@pytest.mark.parametrize("suffix", ["npy", "parquet"])
def test_many_small_shards_make_few_blocks_and_stay_closed(suffix, monkeypatch):
    monkeypatch.setattr(npy_rows, "_MOST_MAPS", 10)
    files = [save(f"{n}.{suffix}", rows) for n, rows in enumerate(np.split(X, 30))]
    before = len(os.listdir("/proc/self/fd"))
    store = stores.open_store(files)
    blocks = list(map(store.read, store.cuts[:-1], store.cuts[1:], strict=True))
    assert len(os.listdir("/proc/self/fd")) <= before
    np.testing.assert_array_equal(blocks, np.split(X, 6))


@pytest.mark.parametrize(
    ("files", "error", "message"),
    [
        ("z*.npy", FileNotFoundError, "No file matches z*.npy"),
        ("year=202[34]", FileNotFoundError, "No file matches"),
        (["x.npy", "gone.npy"], FileNotFoundError, "gone.npy"),
        (["x.npy", "x.parquet"], ValueError, "all .npy or all Parquet"),
        ("x.*", ValueError, "Cannot read x.csv"),
        (["x.npy", 3], ValueError, "item 1 is of type int"),
        (["x.npy", "narrow.npy"], ValueError, "narrow.npy has 3 columns, but x.npy has 4"),
        (["x.npy", "flat.npy"], ValueError, "flat.npy. Expected a 2D array"),
        (["x.npy", "cut.npy"], ValueError, "Cannot read cut.npy"),
        (["empty.npy", "empty.npy"], ValueError, "empty.npy has no rows"),
        (["x.parquet", "narrow.parquet"], ValueError, "differ in the columns ['d']"),
        (["v.parquet", "short.parquet"], ValueError, "short.parquet has a vector of length 1 at row 0"),
        (["v.parquet", "scalar.parquet"], ValueError, "Column 'e' of scalar.parquet holds double values"),
    ],
)
def test_shards_that_are_no_one_table_are_refused(files, error, message, tmp_path):
    arrays = {"x": X, "narrow": X[:, :3], "flat": X[0], "empty": np.array([])}
    for name, rows in arrays.items():
        save(f"{name}.npy", rows)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-9])
    (tmp_path / "x.csv").touch()
    save("x.parquet", X)
    save("narrow.parquet", X[:, :3])
    for name, cells in {"v": [[1.0, 2.0]], "short": [[1.0]], "scalar": [1.0]}.items():
        write(f"{name}.parquet", {"e": cells})
    with pytest.raises(error, match=re.escape(message)):
        KMeans(1).fit(files)


def test_names_of_files_are_objects_to_medoids_with_a_function():
    files = [save(name, X[:20]) for name in ("a.npy", "b.npy", "a_long_name.npy")]
    model = KMedoids(2, metric=lambda a, b: abs(len(a) - len(b)), random_state=0).fit(files)
    assert model.labels_.tolist() == model.predict(files).tolist() == [0, 0, 1]
    assert len(KMeans(2, metric=manhattan).fit(files).labels_) == 60
