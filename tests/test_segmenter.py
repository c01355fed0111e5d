"""A model from the command line takes raw tables in Python too, whichever release saved it."""

import io
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from saved_models import FOLDER

from centroidal import KMeans, archive, load

COMMANDS = FOLDER / "v1/commands"  # with the labels that release 0.1.0 gave
TABLE = COMMANDS / "table.csv"
FRAME = pd.read_csv(TABLE)
VERSIONS = range(1, archive.VERSION + 1)


def labels_in(text, separator=","):
    return pd.read_csv(io.StringIO(text), sep=separator).cluster.fillna(-1).tolist()


def saved_labels(name):
    return list(map(int, (COMMANDS / name).read_text().split()))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["hard", "categories", "medoids", "haversine", "array"])
def test_a_saved_model_gives_the_labels_that_it_gave(name, version, cli):
    table = COMMANDS / "array.npy" if name == "array" else TABLE
    path = FOLDER / f"v{version}/commands/{name}.model"
    load(path).save("again")
    for model in path, "again":
        assert labels_in(cli("predict", model, table).out) == saved_labels(f"{name}.labels")
        assert load(model).predict(table).tolist() == saved_labels(f"{name}.labels")


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["stream", "drift"])
def test_a_saved_checkpoint_goes_on_as_it_did(name, version, cli):
    more = COMMANDS / "more.csv"
    shutil.copy(FOLDER / f"v{version}/commands/{name}.model", "old")
    load("old").save("again")
    Path("bare.csv").write_text(more.read_text().partition("\n")[2])
    for model, rows in ("old", more), ("again", "bare.csv"):
        assert labels_in(cli("predict", model, more).out, ";") == saved_labels(f"{name}.predicted")
        out, err = cli("stream", "--model", model, stdin=rows)
        assert "Resumed after 150 rows" in err
        assert out == (COMMANDS / f"{name}.labels").read_text()


@pytest.mark.parametrize("options", [(), ("--columns", "city,income,age", "--method", "soft")])
def test_every_form_of_the_table_gives_the_labels_of_the_command(options, cli):
    expected = labels_in(cli("fit", TABLE, "-k", 4, "--model", "m", "-o", "-", *options).out)
    model = load("m")
    used = FRAME[model.feature_names_in_]
    as_typed = pd.read_csv(TABLE, dtype=str, keep_default_na=False)
    mixed = FRAME.astype(object)
    mixed.loc[0, "income"] = f"${FRAME.income[0]:,}"
    polars = pl.from_pandas(FRAME)
    for table in FRAME.iloc[:, ::-1], as_typed, mixed, polars, polars.lazy(), pa.table(FRAME), str(TABLE):
        assert model.predict(table).tolist() == expected
    for rows in FRAME.values, used.values, used.values.tolist():
        assert model.predict(rows).tolist() == expected
    assert model.transform(FRAME).argmin(axis=1).tolist() == expected
    assert pickle.loads(pickle.dumps(model)).predict(FRAME).tolist() == expected
    model.save("again")
    assert Path("again").read_bytes() == Path("m").read_bytes()


def test_odd_tables(cli):
    cli("fit", TABLE, "-k", 4, "--model", "m", "--columns", "income,age", "--method", "soft")
    model = load("m")
    rows = pd.DataFrame({"income": [None, 3e4], "age": [None, None]})
    assert (model.predict(rows) == -1).tolist() == [True, False]
    np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), [np.nan, 1])
    assert model.predict(FRAME[:0]).shape == (0,)
    assert model.cluster_centers_.shape == (model.n_clusters, 2)
    with pytest.raises(ValueError, match="no column 'age'"):
        model.predict(FRAME.drop(columns="age"))
    with pytest.raises(ValueError, match="needs all 6 of its table, or just income, age"):
        model.predict(np.ones((2, 3)))
    with pytest.raises(ValueError, match="row 2 holds 'old'"):
        model.predict(rows.assign(age=[1, "old"]))


def test_vectors_may_come_as_a_column_or_as_an_array(cli):
    X = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)
    frame = pd.DataFrame({"text": "a", "e": list(X)})
    frame.to_parquet("in.parquet")
    cli("fit", "in.parquet", "-k", 3, "--model", "m")
    expected = KMeans(3, random_state=0).fit(X).labels_.tolist()
    assert load("m").predict(frame).tolist() == load("m").predict(X).tolist() == expected
    for rows in X, frame[["e"]]:
        KMeans(3, random_state=0).fit(rows).save("plain")
        assert labels_in(cli("predict", "plain", "in.parquet").out) == expected


def test_new_rows_are_read_as_those_of_the_fit_were(cli):
    Path("in.tsv").write_text("x\ty\n20,5 kg\t80.760\n21,5 kg\t1.250\n")
    cli("fit", "in.tsv", "-k", 2, "--columns", "x,y", "--no-scale", "--model", "m")
    Path("new.tsv").write_text("x\ty\n21\t80.500\n")
    assert (
        load("m").predict("new.tsv") == load("m").predict([[21, 80_500]]) != load("m").predict([[21, 80.5]])
    )
    Path("new.tsv").write_text("x\ty\n900 g\t5\n")
    cli("predict", "m", "new.tsv", fails="another unit")


def test_a_model_knows_whether_to_expect_a_header(cli):
    Path("in.csv").write_text("land,2000,2001\nA,10,30\nB,30,10\n")
    expected = labels_in(cli("fit", "in.csv", "-k", 2, "--model", "m", "-o", "-").out)
    Path("new.csv").write_text("land,2001,2000\nA,30,10\n")
    assert labels_in(cli("predict", "m", "new.csv").out) == expected[:1]
    Path("bare.csv").write_text("1.5,7.5,2.5\n4.5,1.5,3.5\n")
    cli("fit", "bare.csv", "-k", 2, "--model", "m")
    Path("new.csv").write_text("10,20,30\n4.5,1.5,3.5\n")
    assert len(load("m").predict("new.csv")) == 2


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["twins", "years"])
def test_the_names_that_the_first_release_gave_still_find_their_columns(name, version):
    """It told `t` from `T` by a number. It took a header of years for a row, whose label is not listed."""
    model = load(FOLDER / f"v{version}/commands/{name}.model")
    assert model.predict(COMMANDS / f"{name}.csv").tolist() == saved_labels(f"{name}.labels")
