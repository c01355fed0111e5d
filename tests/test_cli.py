"""`fit` and `predict`: what they use, what they write, and what they refuse."""

import csv
import gzip
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import B, blobs, public, run_python, y
from sklearn.metrics import adjusted_rand_score as ari

from centroidal import KMeans, load

PEOPLE = pd.DataFrame(
    {
        "CustomerID": [f"{i + 7:04d}" for i in range(300)],
        "city": np.array(["Zürich", "Köln", "Besançon"])[np.arange(300) // 100],
        "income": (B[:, 0] * 1000 + 52_000).round(2),
        "age": (B[:, 1] + 30).round(1),
        "version": 7,
    }
)


@pytest.fixture
def people(tmp_path):
    PEOPLE.to_csv(tmp_path / "in.csv", index=False)
    return "in.csv"


def cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def summary(cli, *args):
    return json.loads(cli("fit", *args, "--json").out)


def test_a_table_is_explained_with_no_options(cli, people):
    out, err = cli("fit", people, "-o", "out.csv")
    assert "Used: income, age." in err
    assert "Left out: CustomerID (an id), city (text), version (constant)." in err
    assert "Chose k=3" in err
    assert "high income" in out
    assert re.search(r"income +61,9\d\d", out)
    written = cells("out.csv")
    pd.testing.assert_frame_equal(written.drop(columns="cluster"), cells(people))
    assert ari(y, written.cluster) == 1
    assert cli("fit", people, "-o", "-").out == Path("out.csv").read_text()


def test_penguins_fall_into_their_species(cli):
    cli("fit", public("tables/penguins.csv"), "-k", 3, "-o", "out.csv")
    written = cells("out.csv")
    assert ari(written.species, written.cluster) >= 0.7


def text(sep=",", number=str, frame=PEOPLE, **options):
    return frame.assign(income=frame.income.map(number), age=frame.age.map(number)).to_csv(
        index=False, sep=sep, **options
    )


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "semicolons": lambda: text(";", german).encode(),
    "quoted decimal commas": lambda: text(",", german).encode(),
    "thousands": lambda: text(number="{:,.2f}".format).encode(),
    "spaces between thousands": lambda: text(";", lambda v: german(v).replace(".", "\u202f")).encode(),
    "currency": lambda: text(number="${:,.2f}".format).encode(),
    "tabs": lambda: text("\t").encode(),
    "title": lambda: ("Our customers, 2026\n\nsource: the shop\n" + text()).encode(),
    "padded title": lambda: ("Our customers;;;;\n;;;;\n" + text(";")).encode(),
    "separator hint": lambda: ("sep=;\n" + text(";")).encode(),
    "blank rows": lambda: (text().replace("\n0100", "\n\n0100") + "\n,,,,\n\n").encode(),
    "stray spaces": lambda: text().replace(",", " , ").encode(),
    "trailing separator": lambda: text().replace("\n", ",\n").encode(),
    "mark": lambda: text().encode("utf-8-sig"),
    "utf-16": lambda: text("\t", lineterminator="\r\n").encode("utf-16"),
    "big-endian": lambda: ("\ufeff" + text()).encode("utf-16-be"),
    "windows": lambda: text(";", german, lineterminator="\r\n").encode("cp1252"),
    "old mac": lambda: text(lineterminator="\r").encode(),
    "gzip": lambda: gzip.compress(text().encode()),
    "json lines": lambda: PEOPLE.to_json(orient="records", lines=True).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_file_changes_nothing(form, cli, people):
    Path("other").write_bytes(FORMS[form]())
    assert (
        summary(cli, "other", "-k", 4, "-o", "out.parquet")["clusters"]
        == summary(cli, people, "-k", 4)["clusters"]
    )
    assert pd.read_parquet("out.parquet").city.str.strip().tolist() == PEOPLE.city.tolist()


@pytest.mark.parametrize("name", ["a[1].parquet", "a.xlsx"])
def test_typed_formats(name, cli, people):
    (PEOPLE.to_parquet if "parquet" in name else PEOPLE.to_excel)(name, index=False)
    assert (
        summary(cli, name, "-k", 4, "-o", "out.csv")["clusters"] == summary(cli, people, "-k", 4)["clusters"]
    )
    assert cells("out.csv").CustomerID[0] == "0007"


@pytest.mark.parametrize("dtype", ["f8", ">f4", "f2", "u1", "i8"])
def test_an_array_is_not_scaled(dtype, cli):
    np.save("in.npy", rows := (B * [1, 5] + 30).astype(dtype))
    assert "Scaled: nothing" in cli("fit", "in.npy", "-k", 4, "-o", "out.csv", "--model", "m").err
    np.testing.assert_array_equal(pd.read_csv("out.csv").cluster, KMeans(4, random_state=0).fit_predict(rows))
    assert cli("predict", "m", "in.npy").out == Path("out.csv").read_text()


PLAIN_INSTALL = """
import sys

class Absent:
    def find_spec(name, *_):
        if name in ("pandas", "polars", "duckdb", "matplotlib", "dask", "river", "torch"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent)
import centroidal.__main__ as entry
entry.main()
"""


def test_standard_input_in_a_plain_install(people, tmp_path):
    command = [sys.executable, "-c", PLAIN_INSTALL, "fit", "-", "-k", "3", "-o", "-"]
    done = subprocess.run(command, input=(tmp_path / people).read_bytes(), capture_output=True, check=True)
    assert ari(y, cells(io.BytesIO(done.stdout)).cluster) == 1


def test_help_loads_no_heavy_library():
    code = (
        "import sys, centroidal.cli.main; print({'numpy', 'numba', 'sklearn', 'pyarrow'} & set(sys.modules))"
    )
    assert run_python(code) == "set()\n"


def test_missing_cells_are_filled_and_empty_rows_unlabeled(cli):
    frame = PEOPLE.astype(object)
    frame.loc[:5, "age"] = ["", "NA", "n/a", "null", "?", " - "]
    frame.loc[0, "income"] = "NaN"
    frame.to_csv("in.csv", index=False)
    found = summary(cli, "in.csv", "-k", 3, "-o", "out.csv", "--model", "m")
    assert (found["filled"], found["unlabeled"]) == ({"age": 5}, 1)
    written = cells("out.csv")
    assert written.age[:6].tolist() == frame.age[:6].tolist()
    assert (written.cluster == "").tolist() == [True] + [False] * 299
    Path("new.csv").write_text(f"age,income\n,52000\n{PEOPLE.age[6:].median()},52000\n")
    assert cells(io.StringIO(cli("predict", "m", "new.csv").out)).cluster.nunique() == 1


@pytest.mark.parametrize("method", ["hard", "soft", "medoids"])
@pytest.mark.parametrize("out", ["out.tsv", "out.parquet", "out.jsonl"])
def test_predict_repeats_the_fit_by_column_name(method, out, cli, people):
    cli(
        "fit",
        people,
        "-k",
        3,
        "--method",
        method,
        "--columns",
        "income,age,city",
        "--model",
        "m",
        "-o",
        "fit.csv",
    )
    PEOPLE.iloc[::-1, ::-1].rename(columns={"age": "Age "}).to_csv("new.csv", index=False)
    cli("predict", "m", "new.csv", "-o", out)
    readers = {
        "out.tsv": lambda: pd.read_csv(out, sep="\t", dtype={"CustomerID": str}),
        "out.parquet": lambda: pd.read_parquet(out),
    }
    written = readers.get(out, lambda: pd.read_json(out, lines=True, dtype=False))()
    assert written.cluster.tolist()[::-1] == pd.read_csv("fit.csv").cluster.tolist()
    assert written.CustomerID.iloc[-1] == "0007"
    assert np.allclose(written.filter(like="membership").sum(axis=1), method == "soft")
    assert load("m").model_.n_features_in_ == 5


def test_predict_with_a_model_from_python(cli, people):
    model = KMeans(3).fit(PEOPLE[["age", "income"]])
    model.save("m")
    assert (
        pd.read_csv(io.StringIO(cli("predict", "m", people).out)).cluster.tolist() == model.labels_.tolist()
    )


def test_weights_and_haversine(cli):
    Path("in.csv").write_text("lon,lat,people\n179,0,1\n-179,0,3\n10,50,1\n12,50,1\n")
    first = summary(cli, "in.csv", "-k", 2, "--metric", "haversine", "--weight", "people")["clusters"][0]
    assert (first["weight"], first["center"]["lon"]) == (4, pytest.approx(-179.5, abs=1e-3))


HOSTILE = [
    'a"; DROP TABLE raw; --',
    "<script>alert(1)</script>",
    "=cmd|' /C calc'!A0",
    "$x^{$",
    "\x1b[31m[/b]",
]


def test_names_and_cells_stay_text(cli):
    rows = [[*row, HOSTILE[i % 5], "-5"] for i, row in enumerate(blobs(60, 4, 3)[0].round(3).tolist())]
    with open("in.csv", "w", newline="") as file:
        csv.writer(file).writerows([[*HOSTILE, "'n'"], *rows])
    options = [word for name in HOSTILE for word in ("--columns", name)]
    out, err = cli("fit", "in.csv", "-k", 3, *options, "-o", "out.csv", "--report", "r.html", "--model", "m")
    assert "\x1b" not in out + err
    assert "apostrophe before 13 cells" in err
    written = cells("out.csv")
    assert written.iloc[:5, 4].tolist() == list(written)[:5] == [*HOSTILE[:2], "'" + HOSTILE[2], *HOSTILE[3:]]
    assert set(written["'n'"]) == {"-5"}
    assert "<script" not in (page := Path("r.html").read_text())
    assert "&lt;script&gt;" in page
    cli("predict", "m", "in.csv", "-o", "raw.csv", "--raw")
    pd.testing.assert_frame_equal(cells("raw.csv").drop(columns="cluster"), cells("in.csv"))


@pytest.mark.parametrize("options", [(), ("-k", 1), ("-k", 4, "--columns", "age")])
def test_the_report_is_one_page(options, cli, people):
    cli("fit", people, *options, "--report", "r.html")
    page = Path("r.html").read_text()
    assert page.count("<svg") == 4
    assert not re.search(r'(src|href)="(?!#|data:)', page)


BAD_FILES = {
    "": "empty",
    "a,b\n": "no rows",
    "a,b\nx,y\nz,w\n": "No column can be used",
    "a,b\n1,2\n\n3,4\n5,oops\n6,7\n": "column 'b', line 5 holds 'oops'",
    'a,t\n1,"two\nlines"\n3,x\ninf,y\n': "column 'a', line 5 holds 'inf'",
    "a,b\n1,2\n3,4,5\n6,7\n": "line 3 has 3 cells",
    "a;b\n1,234;5\n2,345;6\n3,456;9\n": "--decimal",
    "a,b\n1,2\n": "No column can be used",
    '{"a": 1}\n{"a": \n': "Cannot read",
    '{"a": 1}\n\n{"a": 2}\n{"a": "x"}\n': "line 4 holds 'x'",
}


@pytest.mark.parametrize("content", BAD_FILES)
def test_a_bad_file_gives_one_line(content, cli):
    Path("bad.csv").write_text(content)
    cli("fit", "bad.csv", "-k", 2, "-o", "out.csv", fails=BAD_FILES[content])
    assert os.listdir() == ["bad.csv"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k 0", "-k"),
        ("-k 301", "300 usable rows"),
        ("--columns agee", "no column 'agee'"),
        ("--metric chebyshev", "--method medoids"),
        ("--method best", "--method"),
        ("--weight city", "line 2"),
        ("--encoding klingon", "klingon"),
        ("-o out.txt", "format"),
        ("-o ./in.csv", "overwrite the input"),
        ("--model link.csv", "overwrite the input"),
        ("-o a.csv --model a.csv", "both named"),
        ("-o nowhere/a.csv", "folder"),
        ("--frobnicate", "frobnicate"),
    ],
)
def test_a_bad_option_gives_one_line(options, message, cli, people):
    os.link(people, "link.csv")
    cli("fit", people, *options.split(), fails=message)
    assert len(cells(people).columns) == 5


def test_bad_models_and_missing_things(cli, people):
    cli("fit", "absent.csv", fails="absent.csv")
    cli("fit", people, "-k", 2, "--model", "m")
    Path("cut").write_bytes(Path("m").read_bytes()[:-40])
    cli("predict", "cut", people, fails="damaged")
    PEOPLE.drop(columns="age").to_csv("new.csv")
    cli("predict", "m", "new.csv", fails="no column 'age'")
    for name in "x.parquet", "x.xlsx", "x.npy":
        Path(name).write_bytes(bytes(range(256)))
        cli("fit", name, fails=f"Cannot read {name}")


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    ("source", "out"), [("in.csv", "out.parquet"), ("in.parquet", "out.csv"), ("in.npy", "out.csv")]
)
def test_a_large_file_goes_in_parts(source, out, cli, monkeypatch):
    monkeypatch.setattr("centroidal.data.stores.HELD_BYTES", 100_000)
    rows, truth = blobs(30_000, 3, 4, 90)
    rows[25_000] = np.nan
    frame = pd.DataFrame(rows).add_prefix("x").assign(n=range(len(rows)), note="é")
    (
        frame.to_csv("in.csv", index=False),
        frame.to_parquet("in.parquet", row_group_size=7000),
        np.save("in.npy", rows),
    )
    cli("fit", source, "-k", 4, "--method", "soft", "-o", out, "--model", "m")
    written = (pd.read_csv if "csv" in out else pd.read_parquet)(out)
    if source != "in.npy":
        np.testing.assert_allclose(written.iloc[:, :3], rows)
    assert written.cluster.isna().tolist() == (np.arange(len(rows)) == 25_000).tolist()
    assert ari(np.delete(truth, 25_000), written.cluster.dropna()) == 1
    again = pd.read_csv(io.StringIO(cli("predict", "m", source).out))
    np.testing.assert_array_equal(again.cluster, written.cluster)


@pytest.mark.parametrize("options", [("--report", "r.html"), ("-k", 3, "--method", "medoids")])
def test_rows_in_a_temporary_file_serve_every_option(options, cli, people, monkeypatch):
    monkeypatch.setattr("centroidal.data.stores.HELD_BYTES", 4000)
    assert "rows drawn at random" in cli("fit", people, "-o", "out.csv", *options).err
    assert ari(y, cells("out.csv").cluster) == 1


@pytest.mark.usefixtures("small_chunks")
def test_a_failure_late_in_a_file_leaves_the_old_output(cli, people):
    cli("fit", people, "-k", 3, "--model", "m", "-o", "out.csv")
    before = Path("out.csv").read_bytes()
    Path("long.csv").write_text("income,age\n" + "50000,30\n" * 40_000 + "50000,old\n")
    cli("predict", "m", "long.csv", "-o", "out.csv", fails="line 40002")
    assert Path("out.csv").read_bytes() == before
    assert sorted(os.listdir()) == ["in.csv", "long.csv", "m", "out.csv"]
